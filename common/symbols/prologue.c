/*
 * Where a function's own work begins, which depends on how it was compiled.
 */
#include "common/symbols/disassemble.h"
#include "common/symbols/internal.h"

/* GCC records its switches, of which the last -O wins. */
static enum symbols_optimization optimization_in_switches(const char *producer)
{
    const char *level = NULL;
    for (const char *next = producer; (next = strstr(next, " -O")); next++)
        level = next + strlen(" -O");
    if (level)
        return *level == '0' ? SYMBOLS_UNOPTIMIZED : SYMBOLS_OPTIMIZED;
    return strstr(producer, " -") ? SYMBOLS_UNOPTIMIZED : SYMBOLS_OPTIMIZATION_UNKNOWN;
}

enum symbols_optimization symbols_optimization_at(struct symbols *symbols, uint64_t address)
{
    struct compile_unit *unit = units_find(symbols, address);
    struct code_scope *scope = unit ? scopes_find(symbols, unit, address) : NULL;
    if (!scope || die_is_assembly(&scope->die))
        return SYMBOLS_OPTIMIZATION_UNKNOWN;
    Dwarf_Die root = unit_root(&unit->skeleton);
    const char *producer = die_string(&root, DW_AT_producer);
    if (die_is_from_gcc(&root))
        return optimization_in_switches(producer);
    if (!producer || !strstr(producer, "clang version"))
        return SYMBOLS_OPTIMIZATION_UNKNOWN;
    /* Clang records no switches, but it describes call sites only when it optimises. */
    while (scope->parent >= 0)
        scope = scope_parent(unit, scope);
    return dwarf_hasattr(&scope->die, DW_AT_call_all_calls) ||
                   dwarf_hasattr(&scope->die, DW_AT_GNU_all_call_sites)
               ? SYMBOLS_OPTIMIZED
               : SYMBOLS_UNOPTIMIZED;
}

/* Whether each call of the function in `code` passes `address` exactly once. */
static bool is_passed_once(struct symbols *symbols, struct symbols_range code, uint64_t address)
{
    struct instruction instruction;
    for (uint64_t next = code.start; next < code.end; next += instruction.size) {
        if (!symbols_decode(symbols, next, &instruction))
            return false;
        bool leaves = instruction.kind == INSTRUCTION_JUMP ||
                      instruction.kind == INSTRUCTION_BRANCH ||
                      instruction.kind == INSTRUCTION_RETURN;
        if (leaves &&
            (next < address || (instruction.target > code.start && instruction.target <= address)))
            return false;
    }
    return true;
}

static uint64_t skip_frame_setup(struct symbols *symbols, uint64_t entry)
{
    size_t available = 0;
    const uint8_t *bytes = symbols_bytes(symbols, entry, &available);
    return bytes ? entry + instruction_frame_setup_size(bytes, available) : entry;
}

/* The address of the row that the compiler marked as the end of the prologue, or 0. */
static uint64_t marked_end(const struct compile_unit *unit, struct symbols_range code)
{
    for (size_t i = lines_count_up_to(unit, code.start - 1);
         i < unit->row_count && unit->rows[i].address < code.end; i++)
        if (unit->rows[i].ends_prologue)
            return unit->rows[i].address;
    return 0;
}

bool code_starts_instruction(struct symbols *symbols, uint64_t address)
{
    struct units *units = &symbols->units;
    struct symbols_range code;
    symbols_code_at(symbols, address, &code);
    if (units->decoded_function != code.start || units->decoded_end > address)
        units->decoded_function = units->decoded_end = code.start;
    while (units->decoded_end < address) {
        size_t available = 0;
        const uint8_t *bytes = symbols_bytes(symbols, units->decoded_end, &available);
        size_t size = bytes ? instruction_size(bytes, available) : 0;
        if (size == 0)
            return true;
        units->decoded_end += size;
    }
    return units->decoded_end == address;
}

static uint64_t find_prologue_end(struct symbols *symbols, uint64_t entry)
{
    struct symbols_line first;
    struct compile_unit *unit = units_find(symbols, entry);
    if (!unit || !lines_find(symbols, unit, entry, &first))
        return skip_frame_setup(symbols, entry);
    struct symbols_range code;
    symbols_code_at(symbols, entry, &code);
    code.start = entry;

    enum symbols_optimization optimization = symbols_optimization_at(symbols, entry);
    uint64_t marked = marked_end(unit, code);
    if (marked != 0)
        return optimization == SYMBOLS_UNOPTIMIZED || is_passed_once(symbols, code, marked) ? marked
                                                                                            : entry;
    /* Optimised code says where its arguments are from the first instruction on. */
    bool has_prologue =
        optimization == SYMBOLS_UNOPTIMIZED || (optimization == SYMBOLS_OPTIMIZATION_UNKNOWN &&
                                                skip_frame_setup(symbols, entry) != entry &&
                                                is_passed_once(symbols, code, first.range.end));
    return has_prologue && first.range.end < code.end ? first.range.end : entry;
}

uint64_t symbols_skip_prologue(struct symbols *symbols, uint64_t entry)
{
    uint64_t end = find_prologue_end(symbols, entry);
    return end == entry || code_starts_instruction(symbols, end) ? end
                                                                 : skip_frame_setup(symbols, entry);
}
