#include "collector/sources/system_call_sites.h"

#include "common/probes/probe_machine.h"

#include <Zydis/Zydis.h>
#include <gelf.h>

enum { CALL_OPCODE = 0xe8, CALL_SIZE = 5 };

static const uint8_t system_call_bytes[] = {0x0f, 0x05};

struct site_search {
    struct symbols *symbols;
    struct probe_planner *planner;
    system_call_site_array *sites;
    struct symbols_range function;           /* the last one that was decoded */
    ARRAY(struct probe_instruction) listing; /* its instructions */
    uint64_t routine;                        /* the address of the cancellable one, or 0 */
};

static const uint8_t *bytes_at(const struct site_search *search, uint64_t address)
{
    return symbols_bytes(search->symbols, address, &(size_t){0});
}

static void decode_function(struct site_search *search)
{
    size_t available = 0;
    const uint8_t *bytes = symbols_bytes(search->symbols, search->function.start, &available);
    size_t size = bytes ? MIN(available, search->function.end - search->function.start) : 0;
    struct probe_instruction each;
    for (size_t done = 0; done < size && probe_machine_decode(bytes + done, size - done,
                                                              search->function.start + done, &each);
         done += each.size)
        ARRAY_PUSH(&search->listing, each);
}

/* The instruction that starts at `address`, or NULL if those bytes are part of something else. */
static const struct probe_instruction *find_instruction(struct site_search *search,
                                                        uint64_t address)
{
    if (address < search->function.start || address >= search->function.end) {
        search->listing.count = 0;
        if (probe_planner_function(search->planner, address, &search->function) != PROBE_ACCEPTED)
            search->function = (struct symbols_range){0};
        decode_function(search);
    }
    size_t count = search->listing.count;
    size_t place = PARTITION_POINT(i, count, search->listing.items[i].address < address);
    return place < count && search->listing.items[place].address == address
               ? &search->listing.items[place]
               : NULL;
}

static bool is_branch_target(const struct site_search *search, uint64_t address)
{
    ARRAY_FOREACH(each, &search->listing)
        if (each->target == address)
            return true;
    return false;
}

static ZydisRegister whole_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER
               ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value)
               : ZYDIS_REGISTER_NONE;
}

enum setting { SETS_NOTHING, SETS_CONSTANT, SETS_COPY, SETS_UNKNOWN };

/* What the instruction does to `*wanted`. A copy changes that to its source. */
static enum setting examine(const struct site_search *search, const struct probe_instruction *at,
                            ZydisRegister *wanted, long *constant)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    bool is_written = false;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes_at(search, at->address), at->size,
                                             &decoded, operands)) ||
        decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        return SETS_UNKNOWN;
    for (unsigned i = 0; i < decoded.operand_count; i++)
        is_written |= (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
                      whole_register(&operands[i]) == *wanted;
    if (!is_written)
        return SETS_NOTHING;
    bool is_move = decoded.mnemonic == ZYDIS_MNEMONIC_MOV;
    if ((!is_move && decoded.mnemonic != ZYDIS_MNEMONIC_XOR) || decoded.operand_width < 32)
        return SETS_UNKNOWN;
    if (!is_move) {
        *constant = 0;
        return whole_register(&operands[1]) == *wanted ? SETS_CONSTANT : SETS_UNKNOWN;
    }
    if (operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        *constant = operands[1].imm.value.s;
        return SETS_CONSTANT;
    }
    *wanted = whole_register(&operands[1]);
    return *wanted == ZYDIS_REGISTER_NONE ? SETS_UNKNOWN : SETS_COPY;
}

/* The unwind entry of `clone` ends just before its system call, since the child has another stack.
 */
static long find_number_outside(const struct site_search *search, uint64_t address)
{
    enum { MOVE_OPCODE = 0xb8, MOVE_SIZE = 5 }; /* mov $NUMBER, %eax */
    const uint8_t *bytes = bytes_at(search, address - MOVE_SIZE);
    int32_t number = SYSTEM_CALL_UNKNOWN;
    if (bytes && *bytes == MOVE_OPCODE)
        memcpy(&number, bytes + 1, sizeof number);
    return number;
}

/* Looks back for as long as there is only one way to come. */
static long find_number(const struct site_search *search, const struct probe_instruction *site)
{
    ZydisRegister wanted = ZYDIS_REGISTER_RAX;
    long number;
    if (site == search->listing.items)
        return find_number_outside(search, site->address);
    for (const struct probe_instruction *at = site;
         at > search->listing.items && !is_branch_target(search, at->address);) {
        at--;
        if (at->flow != FLOW_NEXT && at->flow != FLOW_PADDING && at->flow != FLOW_BRANCH)
            break;
        enum setting setting = examine(search, at, &wanted, &number);
        if (setting == SETS_CONSTANT)
            return number;
        if (setting == SETS_UNKNOWN)
            break;
    }
    return SYSTEM_CALL_UNKNOWN;
}

/* The routine is written in assembly, and starts by testing the bit that says "cancelled". */
static bool is_cancellable_routine(const struct site_search *search)
{
    enum { LEADING_INSTRUCTIONS = 3 };
    static const uint8_t test[] = {0xf6, 0x07, 0x08}; /* testb $8, (%rdi) */
    for (size_t i = 0; i < MIN(search->listing.count, LEADING_INSTRUCTIONS); i++)
        if (search->listing.items[i].size == sizeof test &&
            memcmp(bytes_at(search, search->listing.items[i].address), test, sizeof test) == 0)
            return true;
    return false;
}

static void add_way(struct system_call_site *site, uint64_t address, enum probe_moment moment)
{
    if (site->way_count++ < SYSTEM_CALL_MOST_WAYS)
        site->ways[site->way_count - 1] = (struct probe_point){address, .moment = moment};
}

static bool falls_through(const struct site_search *search, const struct probe_instruction *at)
{
    while (at > search->listing.items && at->flow == FLOW_PADDING &&
           !is_branch_target(search, at->address))
        at--;
    return at->flow != FLOW_JUMP && at->flow != FLOW_RETURN && at->flow != FLOW_HALT;
}

static void add_site(struct site_search *search, const struct probe_instruction *at, long number,
                     bool is_routine)
{
    struct system_call_site site = {at->address, number, is_routine,
                                    .after = {at->address + at->size, .moment = PROBE_BEFORE}};
    if (at > search->listing.items && falls_through(search, at - 1))
        add_way(&site, at[-1].address, PROBE_AFTER);
    ARRAY_FOREACH(each, &search->listing)
        if (each->target == at->address && each->flow != FLOW_CALL)
            add_way(&site, each->address, PROBE_TAKING);
    if (site.way_count > SYSTEM_CALL_MOST_WAYS)
        site.way_count = 0;
    ARRAY_PUSH(search->sites, site);
}

static void find_instructions(struct site_search *search, const uint8_t *code, size_t size,
                              uint64_t start)
{
    for (const uint8_t *next = code; (next = memmem(next, size - (size_t)(next - code),
                                                    system_call_bytes, sizeof system_call_bytes));
         next++) {
        const struct probe_instruction *site =
            find_instruction(search, start + (size_t)(next - code));
        if (!site)
            continue;
        long number = find_number(search, site);
        if (number == SYSTEM_CALL_UNKNOWN && is_cancellable_routine(search))
            search->routine = search->function.start;
        else
            add_site(search, site, number, false);
    }
}

static void find_routine_calls(struct site_search *search, const uint8_t *code, size_t size,
                               uint64_t start)
{
    for (size_t offset = 0; search->routine && offset + CALL_SIZE <= size; offset++) {
        int32_t distance;
        if (code[offset] != CALL_OPCODE)
            continue;
        memcpy(&distance, code + offset + 1, sizeof distance);
        const struct probe_instruction *site =
            start + offset + CALL_SIZE + (uint64_t)distance == search->routine
                ? find_instruction(search, start + offset)
                : NULL;
        if (site)
            add_site(search, site, SYSTEM_CALL_UNKNOWN, true);
    }
}

void system_call_sites_find(struct symbols *symbols, struct probe_planner *planner,
                            system_call_site_array *sites)
{
    struct site_search search = {symbols, planner, .sites = sites};
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(symbols_elf(symbols), i, &segment); i++) {
        size_t size = 0;
        const uint8_t *code = segment.p_type == PT_LOAD && (segment.p_flags & PF_X)
                                  ? symbols_bytes(symbols, segment.p_vaddr, &size)
                                  : NULL;
        if (!code)
            continue;
        find_instructions(&search, code, size, segment.p_vaddr);
        find_routine_calls(&search, code, size, segment.p_vaddr);
    }
    ARRAY_DEINIT(&search.listing);
}
