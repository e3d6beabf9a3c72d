/*
 * Optimised code interleaves the caller's instructions with those of an inlined copy, so execution
 * enters and leaves the copy's ranges many times in one call. Call instructions are a better guide:
 * the compiler does not move a call of the caller into the middle of the copy.
 */
#include "common/symbols/inlined_copy.h"

#include <dwarf.h>

#include "common/symbols/disassemble.h"
#include "common/symbols/names.h"
#include "common/table.h"

enum { MAX_LOOKAHEAD = 256, LARGEST_HOST_SIZE = 32 * 1024, MOST_SUCCESSORS = 2 };

struct code {
    struct symbols *symbols;
    ARRAY(struct symbols_range) ranges;
    code_address_array entries;
};

/* A search through the instructions, which visits each at most once. */
struct walk {
    code_address_array pending;
    struct table seen;
};

#define AUTO_CODE CLEANUP(code_deinit)
#define AUTO_WALK CLEANUP(walk_deinit)

static void code_init(struct code *code, struct symbols *symbols, Dwarf_Die *die)
{
    Dwarf_Addr base, start, end;
    *code = (struct code){.symbols = symbols};
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start < end)
            ARRAY_PUSH(&code->ranges, (struct symbols_range){start, end});
}

static void code_deinit(struct code *code)
{
    ARRAY_DEINIT(&code->ranges);
    ARRAY_DEINIT(&code->entries);
}

static bool is_in_copy(const struct code *code, uint64_t address)
{
    ARRAY_FOREACH(range, &code->ranges)
        if (address >= range->start && address < range->end)
            return true;
    return false;
}

static bool is_entry(const struct code *code, uint64_t address)
{
    ARRAY_FOREACH(entry, &code->entries)
        if (*entry == address)
            return true;
    return false;
}

static size_t list_successors(const struct instruction *instruction,
                              uint64_t successors[MOST_SUCCESSORS])
{
    size_t count = 0;
    if (instruction->kind != INSTRUCTION_JUMP && instruction->kind != INSTRUCTION_RETURN)
        successors[count++] = instruction->address + instruction->size;
    if (instruction->kind != INSTRUCTION_CALL && instruction->target)
        successors[count++] = instruction->target;
    return count;
}

static void walk_deinit(struct walk *walk)
{
    ARRAY_DEINIT(&walk->pending);
    table_deinit(&walk->seen);
}

static void walk_add(struct walk *walk, uint64_t address)
{
    if (address != TABLE_NO_KEY && !(*table_insert(&walk->seen, address))++)
        ARRAY_PUSH(&walk->pending, address);
}

static void walk_add_successors(struct walk *walk, const struct instruction *instruction)
{
    uint64_t successors[MOST_SUCCESSORS];
    for (size_t each = list_successors(instruction, successors); each-- > 0;)
        walk_add(walk, successors[each]);
}

/*
 * Whether a path from `start` reaches an instruction of the copy (with `needs_call`, a call in the
 * copy) before it reaches another entry or a call that belongs to the caller.
 */
static bool leads_into_copy(const struct code *code, uint64_t start, bool needs_call)
{
    AUTO_WALK struct walk walk = {0};
    walk_add(&walk, start);
    for (size_t i = 0; i < MIN(walk.pending.count, MAX_LOOKAHEAD); i++) {
        uint64_t address = walk.pending.items[i];
        struct instruction instruction;
        if ((i > 0 && is_entry(code, address)) ||
            !symbols_decode(code->symbols, address, &instruction))
            continue;
        bool is_call = instruction.kind == INSTRUCTION_CALL;
        if (is_in_copy(code, address) && (is_call || !needs_call))
            return true;
        if (!is_call)
            walk_add_successors(&walk, &instruction);
    }
    return false;
}

/* Entries */

static bool has_call(const struct code *code)
{
    ARRAY_FOREACH(range, &code->ranges)
        FOREACH_INSTRUCTION(instruction, code->symbols, *range)
            if (instruction.kind == INSTRUCTION_CALL)
                return true;
    return false;
}

static bool is_in_any_copy(const struct code *code, const struct symbols_function *function,
                           uint64_t address)
{
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    for (size_t level = symbols_resolve(code->symbols, address, frames); level-- > 0;)
        if (frames[level].is_inlined && frames[level].function == function)
            return true;
    return false;
}

/* Follows each path from the caller's start and from each of its calls, and adds the first
 * instruction of the copy that it meets. Inlined copies may share their last instructions, so a
 * call in another copy does not count as the caller's. */
static void add_crossings(struct code *code, const struct symbols_function *function,
                          const struct symbols_range *host)
{
    AUTO_WALK struct walk walk = {0};
    walk_add(&walk, host->start);
    FOREACH_INSTRUCTION(instruction, code->symbols, *host)
        if (instruction.kind == INSTRUCTION_CALL &&
            !is_in_any_copy(code, function, instruction.address))
            walk_add_successors(&walk, &instruction);
    for (size_t i = 0; i < walk.pending.count; i++) {
        uint64_t address = walk.pending.items[i];
        struct instruction instruction;
        if (address < host->start || address >= host->end || is_entry(code, address))
            continue;
        if (is_in_copy(code, address))
            ARRAY_PUSH(&code->entries, address);
        else if (symbols_decode(code->symbols, address, &instruction) &&
                 instruction.kind != INSTRUCTION_CALL)
            walk_add_successors(&walk, &instruction);
    }
}

/* A candidate that reaches another entry before it reaches a call is not an entry, but an
 * instruction that the compiler hoisted. */
void inlined_copy_entries(struct symbols *symbols, const struct symbols_function *function,
                          Dwarf_Die *die, uint64_t declared, code_address_array *entries)
{
    AUTO_CODE struct code code;
    struct symbols_range host;
    bool is_trusted = dwarf_hasattr(die, DW_AT_entry_pc);
    code_init(&code, symbols, die);
    symbols_code_at(symbols, declared, &host);
    if (is_trusted) {
        ARRAY_PUSH(&code.entries, declared);
        ARRAY_PUSH(entries, declared);
    }
    if (code.ranges.count > 1 && host.end - host.start <= LARGEST_HOST_SIZE && has_call(&code))
        add_crossings(&code, function, &host);
    for (size_t i = is_trusted; i < code.entries.count; i++)
        if (leads_into_copy(&code, code.entries.items[i], true))
            ARRAY_PUSH(entries, code.entries.items[i]);
    if (entries->count == 0)
        ARRAY_PUSH(entries, declared);
}

/* Ends */

struct end_search {
    const struct code *code;
    uint64_t entry;
    struct walk walk;
    struct inlined_copy *copy;
};

static bool is_in_host(const struct end_search *search, uint64_t address)
{
    struct symbols_range range;
    return symbols_code_at(search->code->symbols, address, &range) ==
           symbols_code_at(search->code->symbols, search->entry, &range);
}

static void follow(struct end_search *search, uint64_t address)
{
    const struct code *code = search->code;
    struct inlined_copy *copy = search->copy;
    struct instruction instruction;
    if (!symbols_decode(code->symbols, address, &instruction) ||
        instruction.kind == INSTRUCTION_RETURN ||
        (address != search->entry &&
         (is_entry(code, address) || !leads_into_copy(code, address, false)))) {
        ARRAY_PUSH(&copy->ends, address);
        return;
    }
    /* The targets of a jump table are unknown, so any instruction of the copy may be one. */
    if (instruction.kind == INSTRUCTION_JUMP && !instruction.target) {
        copy->has_tail_call = true;
        ARRAY_FOREACH(range, &code->ranges)
            FOREACH_INSTRUCTION(target, code->symbols, *range)
                walk_add(&search->walk, target.address);
    }
    uint64_t successors[MOST_SUCCESSORS];
    for (size_t each = list_successors(&instruction, successors); each-- > 0;) {
        if (successors[each] == search->entry)
            copy->loops_to_entry = true;
        else if (is_in_host(search, successors[each]))
            walk_add(&search->walk, successors[each]);
        else
            copy->has_tail_call |= successors[each] == instruction.target;
    }
}

static struct inlined_copy *find_ends(const struct code *code, uint64_t entry)
{
    struct end_search search = {code, entry, .copy = memory_allocate(sizeof *search.copy)};
    walk_add(&search.walk, entry);
    for (size_t i = 0; i < search.walk.pending.count; i++)
        follow(&search, search.walk.pending.items[i]);
    walk_deinit(&search.walk);
    return search.copy;
}

struct inlined_copy *inlined_copy_create(struct symbols *symbols, const char *function,
                                         uint64_t entry)
{
    struct symbols_frame frames[SYMBOLS_MAX_FRAMES];
    size_t count = symbols_resolve(symbols, entry, frames);
    for (struct symbols_frame *frame = frames; frame < frames + count; frame++) {
        if (!frame->is_inlined || !symbols_name_matches(frame->function->name, function))
            continue;
        AUTO_CODE struct code code;
        code_init(&code, symbols, &frame->die);
        inlined_copy_entries(symbols, frame->function, &frame->die, frame->entry, &code.entries);
        if (is_entry(&code, entry))
            return find_ends(&code, entry);
    }
    return NULL;
}

void inlined_copy_destroy(struct inlined_copy *copy)
{
    if (copy)
        ARRAY_DEINIT(&copy->ends);
    free(copy);
}
