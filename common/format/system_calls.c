#include "common/format/system_calls.h"

#include "common/arch/arch.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

const struct call_row call_rows[CALL_COUNT] = {
#define IS(index, value) .arguments[index] = {true, value},
#define CALL(ID, call, need, fixed) {.name = #call, .number = SYS_##call, .use = USE_##need, fixed},
#include "common/format/system_calls.def"
#undef CALL
#undef IS
};

/* A filter that needs more work than this is taken to forbid the call. */
enum { MOST_STEPS = 50000, MOST_OPEN_BRANCHES = 16 };

/* What a filter does with a call, over all values of the arguments that are not fixed. */
enum { PASSES = 1, FAILS = 2, PUNISHES = 4 };

/* A 32-bit value of the filter's machine, or UNKNOWN. */
typedef int64_t filter_value;
enum { UNKNOWN = -1 };

struct filter_path {
    size_t next;
    filter_value accumulator, index, memory[BPF_MEMWORDS];
};

static filter_value load_data(const struct call_row *row, uint32_t offset)
{
    if (offset == offsetof(struct seccomp_data, nr))
        return row->number;
    if (offset == offsetof(struct seccomp_data, arch))
        return ARCH_AUDIT_NUMBER;
    size_t distance = offset - offsetof(struct seccomp_data, args);
    size_t argument = distance / sizeof(uint64_t);
    if (argument >= CALL_ARGUMENTS || !row->arguments[argument].is_fixed)
        return UNKNOWN;
    return distance % sizeof(uint64_t) == 0 ? row->arguments[argument].value : 0;
}

static filter_value load(const struct call_row *row, const struct filter_path *path,
                         struct sock_filter rule)
{
    switch (BPF_MODE(rule.code)) {
    case BPF_ABS:
        return load_data(row, rule.k);
    case BPF_IMM:
        return rule.k;
    case BPF_MEM:
        return path->memory[rule.k % BPF_MEMWORDS];
    case BPF_LEN:
        return sizeof(struct seccomp_data);
    default:
        return UNKNOWN;
    }
}

static filter_value calculate(unsigned operation, filter_value left, filter_value right)
{
    if (operation == BPF_AND && (left == 0 || right == 0))
        return 0;
    if (left == UNKNOWN || right == UNKNOWN)
        return UNKNOWN;
    uint32_t one = (uint32_t)left, other = (uint32_t)right;
    switch (operation) {
    case BPF_ADD:
        return one + other;
    case BPF_SUB:
        return one - other;
    case BPF_MUL:
        return (uint32_t)(one * other);
    case BPF_DIV:
        return other ? (filter_value)(one / other) : UNKNOWN;
    case BPF_OR:
        return one | other;
    case BPF_AND:
        return one & other;
    case BPF_XOR:
        return one ^ other;
    case BPF_LSH:
        return (uint32_t)(one << other % 32);
    case BPF_RSH:
        return one >> other % 32;
    case BPF_NEG:
        return -one;
    default:
        return UNKNOWN;
    }
}

static filter_value compare(unsigned operation, filter_value left, filter_value right)
{
    if (left == UNKNOWN || right == UNKNOWN)
        return UNKNOWN;
    return operation == BPF_JEQ   ? left == right
           : operation == BPF_JGT ? left > right
           : operation == BPF_JGE ? left >= right
                                  : (left & right) != 0;
}

/* A tracer or a supervisor that is asked about a call may kill the process for it. */
static unsigned effect_of(filter_value result)
{
    uint32_t action = (uint32_t)result & SECCOMP_RET_ACTION_FULL;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return PASSES;
    return action == SECCOMP_RET_ERRNO ? FAILS : PUNISHES;
}

/* Performs a rule that neither jumps nor returns. */
static void perform(const struct call_row *row, struct filter_path *path, struct sock_filter rule)
{
    unsigned class = BPF_CLASS(rule.code);
    if (class == BPF_LD)
        path->accumulator = load(row, path, rule);
    else if (class == BPF_LDX)
        path->index = load(row, path, rule);
    else if (class == BPF_ST || class == BPF_STX)
        path->memory[rule.k % BPF_MEMWORDS] = class == BPF_ST ? path->accumulator : path->index;
    else if (class == BPF_ALU)
        path->accumulator = calculate(BPF_OP(rule.code), path->accumulator,
                                      BPF_SRC(rule.code) == BPF_X ? path->index : rule.k);
    else if (BPF_MISCOP(rule.code) == BPF_TAX)
        path->index = path->accumulator;
    else
        path->accumulator = path->index;
}

/* Runs the filter along every path that the call can take. Where a comparison is unknown, one
 * branch waits in `paths` while the other is followed. */
static unsigned judge(const struct call_row *row, const struct sock_filter *program, size_t length)
{
    struct filter_path paths[MOST_OPEN_BRANCHES], *path = paths;
    unsigned effects = 0;
    *path = (struct filter_path){0};
    for (unsigned steps = 0; steps < MOST_STEPS && path->next < length; steps++) {
        struct sock_filter rule = program[path->next++];
        if (BPF_CLASS(rule.code) == BPF_RET) {
            effects |= effect_of(BPF_RVAL(rule.code) == BPF_A ? path->accumulator : rule.k);
            if (path == paths)
                return effects;
            path--;
        } else if (BPF_CLASS(rule.code) != BPF_JMP) {
            perform(row, path, rule);
        } else if (BPF_OP(rule.code) == BPF_JA) {
            path->next += rule.k;
        } else {
            filter_value holds = compare(BPF_OP(rule.code), path->accumulator,
                                         BPF_SRC(rule.code) == BPF_X ? path->index : rule.k);
            if (holds == UNKNOWN && path == &paths[MOST_OPEN_BRANCHES - 1])
                break;
            if (holds == UNKNOWN) {
                path[1] = path[0];
                path++->next += rule.jf;
            }
            path->next += holds ? rule.jt : rule.jf;
        }
    }
    return PUNISHES;
}

call_set calls_forbidden_by(const struct sock_filter *program, size_t length)
{
    call_set forbidden = 0;
    for (size_t call = 0; call < CALL_COUNT; call++) {
        unsigned effects = judge(&call_rows[call], program, length);
        if ((effects & PUNISHES) || !(effects & PASSES))
            forbidden |= CALL_BIT(call);
    }
    return forbidden;
}

call_set calls_used_for(unsigned uses)
{
    call_set calls = 0;
    for (size_t call = 0; call < CALL_COUNT; call++)
        if (call_rows[call].use & uses)
            calls |= CALL_BIT(call);
    return calls;
}

static bool has_arguments(const struct call_row *row, const long arguments[CALL_ARGUMENTS])
{
    for (size_t i = 0; i < CALL_ARGUMENTS; i++)
        if (row->arguments[i].is_fixed && row->arguments[i].value != arguments[i])
            return false;
    return true;
}

bool calls_permit(call_set forbidden, long number, const long arguments[CALL_ARGUMENTS])
{
    for (size_t call = 0; call < CALL_COUNT; call++)
        if (call_rows[call].number == number && !(forbidden & CALL_BIT(call)) &&
            has_arguments(&call_rows[call], arguments))
            return true;
    return false;
}
