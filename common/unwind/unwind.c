#include "common/unwind/unwind.h"

#include "common/unwind/frame_rules.h"
#include "common/unwind/rules.h"

/* Each step moves outwards or switches stacks, so this bound makes every walk end. */
enum { MAX_STACK_SWITCHES = 64 };

struct frame_position {
    uint64_t pc, sp, fp;
};

static struct frame_position position_of(const struct unwind_registers *registers)
{
    uint64_t fp = 0;
    unwind_get_register(registers, UNWIND_FP, &fp);
    return (struct frame_position){registers->values[UNWIND_PC], registers->values[UNWIND_SP], fp};
}

static void place(struct unwind_cursor *cursor, struct frame_position position, bool interrupted)
{
    cursor->pc = position.pc;
    cursor->sp = position.sp;
    cursor->fp = position.fp;
    cursor->interrupted = interrupted;
}

/* Puts `checkpoint` at the cursor's frame, where only pc, sp and fp are known. */
static void set_checkpoint(struct unwind_checkpoint *checkpoint, const struct unwind_cursor *cursor)
{
    struct unwind_registers *registers = &checkpoint->registers;
    registers->values[UNWIND_PC] = cursor->pc;
    registers->values[UNWIND_SP] = cursor->sp;
    registers->values[UNWIND_FP] = cursor->fp;
    registers->known = UNWIND_BIT(UNWIND_PC) | UNWIND_BIT(UNWIND_SP) | UNWIND_BIT(UNWIND_FP);
    checkpoint->depth = cursor->depth;
    checkpoint->interrupted = cursor->interrupted;
}

static void start(struct unwind_cursor *cursor, const struct unwind_space *space,
                  const struct unwind_memory *stack)
{
    cursor->rule = (struct unwind_rule){.kind = UNWIND_RULE_NONE};
    cursor->space = space;
    cursor->stack = *stack;
    cursor->depth = 0;
    cursor->stack_switches = 0;
}

/* Code that was interrupted in a probe is taken to be where the probe was entered. */
static void leave_probe(const struct unwind_space *space, struct unwind_registers *registers)
{
    uint64_t base;
    const struct probe_row *row =
        space->find_probe ? space->find_probe(space->context, registers->values[UNWIND_PC], &base)
                          : NULL;
    if (!row)
        return;
    registers->values[UNWIND_PC] = base + (uint64_t)(int64_t)row->origin;
    registers->values[UNWIND_SP] += row->stack_bytes;
}

void unwind_begin(struct unwind_cursor *cursor, const struct unwind_space *space,
                  const struct unwind_memory *stack, const struct unwind_registers *registers)
{
    start(cursor, space, stack);
    cursor->checkpoint.registers = *registers;
    leave_probe(space, &cursor->checkpoint.registers);
    place(cursor, position_of(&cursor->checkpoint.registers), true);
    cursor->checkpoint.depth = 0;
    cursor->checkpoint.interrupted = true;
}

void unwind_begin_at_return(struct unwind_cursor *cursor, const struct unwind_space *space,
                            const struct unwind_memory *stack, uint64_t pc, uint64_t sp,
                            uint64_t fp)
{
    start(cursor, space, stack);
    place(cursor, (struct frame_position){pc, sp, fp}, false);
    set_checkpoint(&cursor->checkpoint, cursor);
}

/* Moves to `caller`, unless that could make the walk go round in a circle. */
static inline enum unwind_status move_to(struct unwind_cursor *cursor, struct frame_position caller,
                                         bool across_signal)
{
    if (caller.pc == 0 && !across_signal)
        return UNWIND_COMPLETE;
    if (UNLIKELY(caller.sp <= cursor->sp)) {
        /* vfork pops its return address, and a function may run its callees on another stack. */
        bool plausible = across_signal || caller.sp == cursor->sp ||
                         cursor->rule.kind == UNWIND_RULE_GO_SWITCH ||
                         !unwind_memory_holds(&cursor->stack, cursor->sp, 1);
        if (!plausible || cursor->stack_switches == MAX_STACK_SWITCHES)
            return UNWIND_BAD_FRAME;
        cursor->stack_switches++;
    }
    place(cursor, caller, across_signal);
    cursor->depth++;
    return UNWIND_STEPPED;
}

static inline enum unwind_status step_by_reduced_rule(struct unwind_cursor *cursor,
                                                      struct unwind_rule rule)
{
    uint64_t base = rule.kind == UNWIND_RULE_SP ? cursor->sp : cursor->fp;
    struct frame_position caller = {.sp = base + (uint64_t)rule.cfa_offset, .fp = cursor->fp};
    if (!unwind_read_stack(cursor, caller.sp + (uint64_t)unwind_return_offset(rule.fp_offset),
                           &caller.pc))
        return UNWIND_OUTSIDE_STACK;
    if (rule.fp_offset != 0 &&
        !unwind_read_saved(cursor, cursor->sp, caller.sp + (uint64_t)rule.fp_offset, &caller.fp))
        return UNWIND_OUTSIDE_STACK;
    return move_to(cursor, caller, false);
}

/* Moves `checkpoint` to its caller by the whole row of rules. */
static enum unwind_status advance_checkpoint(struct unwind_cursor *cursor,
                                             struct unwind_checkpoint *checkpoint)
{
    const struct unwind_space *space = cursor->space;
    uint64_t address = checkpoint->registers.values[UNWIND_PC] - !checkpoint->interrupted;
    struct unwind_object object;
    if (!space->find_object(space->context, address, &object))
        return UNWIND_NO_RULE;
    struct unwind_row row;
    enum unwind_status status = unwind_find_row(&object, address, &row);
    if (status != UNWIND_STEPPED)
        return status;
    struct unwind_frame frame = {cursor, &object.frames, &checkpoint->registers};
    struct unwind_registers caller;
    status = unwind_apply_row(&frame, &row, &caller);
    if (status == UNWIND_STEPPED && row.is_signal_frame)
        leave_probe(space, &caller);
    if (status == UNWIND_STEPPED)
        *checkpoint =
            (struct unwind_checkpoint){caller, checkpoint->depth + 1, row.is_signal_frame};
    return status;
}

/* Retraces the frames since the checkpoint, to learn the registers that they saved. */
static enum unwind_status advance_with_every_register(struct unwind_cursor *cursor,
                                                      struct unwind_checkpoint *result)
{
    *result = cursor->checkpoint;
    while (result->depth <= cursor->depth) {
        enum unwind_status status = advance_checkpoint(cursor, result);
        if (status != UNWIND_STEPPED)
            return status;
    }
    return UNWIND_STEPPED;
}

static __attribute__((noinline)) enum unwind_status step_by_whole_row(struct unwind_cursor *cursor)
{
    struct unwind_checkpoint next;
    set_checkpoint(&next, cursor);
    enum unwind_status status = advance_checkpoint(cursor, &next);
    if (status == UNWIND_BAD_RULE)
        status = advance_with_every_register(cursor, &next);
    if (status != UNWIND_STEPPED)
        return status;
    status = move_to(cursor, position_of(&next.registers), next.interrupted);
    if (status == UNWIND_STEPPED && next.registers.known == UNWIND_ALL_REGISTERS)
        cursor->checkpoint = next;
    return status;
}

static bool is_described_call(const struct unwind_space *space, uint64_t return_address)
{
    return unwind_find_rule(space, return_address - 1).kind != UNWIND_RULE_GUESS;
}

/* Linkage stubs and short pieces of assembly have no table and push nothing, so the return address
 * is where the call left it. */
static bool guess_frameless_caller(struct unwind_cursor *cursor, struct frame_position *caller)
{
    *caller = (struct frame_position){.sp = cursor->sp + UNWIND_PUSHED_BY_CALL, .fp = cursor->fp};
    return UNWIND_PUSHED_BY_CALL > 0 && cursor->interrupted &&
           cursor->rule.cfa_offset == UNWIND_GUESS_IN_OBJECT &&
           unwind_read_stack(cursor, cursor->sp, &caller->pc) &&
           is_described_call(cursor->space, caller->pc);
}

/* Code may use the frame pointer's register for anything, so the record that it points to is
 * believed only if it returns to code with a table, or continues or ends a chain of records. */
static bool guess_chained_caller(struct unwind_cursor *cursor, struct frame_position *caller)
{
    typedef struct unwind_frame_record record;
    uint64_t fp = cursor->fp;
    caller->sp = fp + sizeof(record);
    if (fp < cursor->sp || fp % _Alignof(record) != 0 ||
        !unwind_memory_holds(&cursor->stack, fp, sizeof(record)) ||
        !unwind_read_stack(cursor, fp + offsetof(record, caller_fp), &caller->fp) ||
        !unwind_read_stack(cursor, fp + offsetof(record, return_address), &caller->pc) ||
        caller->pc == 0 || unwind_memory_holds(&cursor->stack, caller->pc, 1))
        return false;
    bool chains =
        caller->fp > fp && unwind_memory_holds(&cursor->stack, caller->fp, sizeof(record));
    bool ends_chain = caller->fp == 0 && cursor->depth > 0;
    return chains || ends_chain || is_described_call(cursor->space, caller->pc);
}

static __attribute__((noinline)) enum unwind_status step_by_guess(struct unwind_cursor *cursor,
                                                                  bool follows_guess)
{
    /* The psABI ends a chain of frame pointers with zero. */
    if (follows_guess && cursor->fp == 0 && cursor->depth > 1)
        return UNWIND_COMPLETE;
    struct frame_position caller;
    if (!guess_frameless_caller(cursor, &caller) && !guess_chained_caller(cursor, &caller))
        return UNWIND_NO_RULE;
    enum unwind_status status = move_to(cursor, caller, false);
    set_checkpoint(&cursor->checkpoint, cursor);
    return status;
}

/* Go saves the frame pointer next to the return address, but not in a function with no frame and
 * not at once. It has done so if the frame pointer points there, or is unknown at a call. */
static enum unwind_status step_by_go_rule(struct unwind_cursor *cursor)
{
    typedef struct unwind_frame_record record;
    struct frame_position caller = {.sp = cursor->sp + (uint64_t)cursor->rule.cfa_offset,
                                    .fp = cursor->fp};
    /* Where C has called Go and C's stack is not at hand, C's frames are passed over. */
    uint64_t word;
    bool follows_fp = cursor->rule.kind == UNWIND_RULE_GO_SWITCH &&
                      (!cursor->rule.cfa_offset || unwind_read_stack(cursor, cursor->fp, &word));
    if (follows_fp && cursor->fp == 0)
        return UNWIND_NO_RULE;
    caller.sp = follows_fp ? cursor->fp + sizeof(record) : caller.sp;
    uint64_t at = caller.sp - sizeof(record);
    bool has_record = cursor->fp == at || (!cursor->fp && !cursor->interrupted && at >= cursor->sp);
    if (!unwind_read_stack(cursor, at + offsetof(record, return_address), &caller.pc) ||
        (has_record && !unwind_read_stack(cursor, at + offsetof(record, caller_fp), &caller.fp)))
        return UNWIND_OUTSIDE_STACK;
    /* The address that Go makes up there is the start of a function, and follows no call. */
    caller.pc += cursor->rule.kind == UNWIND_RULE_GO_SWITCH && !follows_fp;
    if (follows_fp && !is_described_call(cursor->space, caller.pc))
        return UNWIND_NO_RULE;
    enum unwind_status status = move_to(cursor, caller, false);
    set_checkpoint(&cursor->checkpoint, cursor);
    return status;
}

static inline enum unwind_status step(struct unwind_cursor *cursor)
{
    struct unwind_rule rule = unwind_find_rule(cursor->space, unwind_address(cursor));
    bool follows_guess = cursor->rule.kind == UNWIND_RULE_GUESS;
    cursor->rule = rule;
    if (rule.kind == UNWIND_RULE_SP || rule.kind == UNWIND_RULE_FP)
        return step_by_reduced_rule(cursor, rule);
    if (rule.kind == UNWIND_RULE_OUTERMOST)
        return UNWIND_COMPLETE;
    if (rule.kind == UNWIND_RULE_GO || rule.kind == UNWIND_RULE_GO_SWITCH)
        return step_by_go_rule(cursor);
    return rule.kind == UNWIND_RULE_GUESS ? step_by_guess(cursor, follows_guess)
                                          : step_by_whole_row(cursor);
}

enum unwind_status unwind_step(struct unwind_cursor *cursor)
{
    return step(cursor);
}

enum unwind_status unwind_frames(struct unwind_cursor *cursor, uint64_t *addresses, uint64_t *sps,
                                 size_t capacity, size_t *count)
{
    size_t stored = 0;
    enum unwind_status status;
    do {
        uint64_t pc = cursor->pc;
        if (sps)
            sps[stored] = cursor->sp;
        addresses[stored++] = unwind_address(cursor);
        status = step(cursor);
        /* A signal handler returns to the first instruction of the signal trampoline, which no
         * call precedes, so that address must not have one subtracted. */
        if (cursor->interrupted && status == UNWIND_STEPPED)
            addresses[stored - 1] = pc;
    } while (status == UNWIND_STEPPED && stored < capacity);
    *count = stored;
    return status == UNWIND_STEPPED ? UNWIND_TOO_DEEP : status;
}

enum unwind_status unwind_go_chain(const struct unwind_cursor *cursor, uint64_t first_fp,
                                   const uint64_t *chain, size_t length, uint64_t *addresses,
                                   size_t capacity, size_t *count)
{
    struct unwind_cursor reader = *cursor;
    size_t next = 0;
    *count = 0;
    if (cursor->rule.kind != UNWIND_RULE_GO_SWITCH || length == 0)
        return UNWIND_OUTSIDE_STACK;
    for (uint64_t fp = first_fp; fp != cursor->fp; next++)
        if (next == length ||
            !unwind_read_stack(&reader, fp + offsetof(struct unwind_frame_record, caller_fp), &fp))
            return UNWIND_NO_RULE;
    /* Only Go's own code is sure to keep the frame pointer. */
    for (; next < length && *count < capacity; next++) {
        unsigned kind = unwind_find_rule(cursor->space, chain[next] - 1).kind;
        if (kind != UNWIND_RULE_GO && kind != UNWIND_RULE_GO_SWITCH &&
            kind != UNWIND_RULE_OUTERMOST)
            break;
        addresses[(*count)++] = chain[next] - 1;
        if (kind == UNWIND_RULE_OUTERMOST)
            return UNWIND_COMPLETE;
    }
    return UNWIND_NO_RULE;
}
