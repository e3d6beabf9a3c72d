#include <inttypes.h>

#include "common/symbols/disassemble.h"
#include "common/symbols/internal.h"

static const struct symbols_function *unnamed_function(struct symbols *symbols,
                                                       struct symbols_range range)
{
    const char *name =
        pool_take(&symbols->pool, string_format("<%s+0x%" PRIx64 "-0x%" PRIx64 ">",
                                                symbols_name(symbols), range.start, range.end));
    return pool_function(&symbols->pool,
                         (struct symbols_function){
                             .name = name, .short_name = name, .kind = SYMBOLS_FUNCTION_UNNAMED});
}

/*
 * Code outside every sized symbol. Assembly often has labels with no size; one names the code up to
 * the next boundary, unless stripping may have removed a boundary in between.
 */
static const struct symbols_function *unsized_code_at(struct symbols *symbols, uint64_t address,
                                                      struct symbols_range *range)
{
    const struct intervals *frames = eh_frame_ranges(symbols);
    const struct interval *frame = intervals_find(frames, address);
    if (frame)
        *range = frame->range;
    else
        intervals_narrow(frames, address, range);

    struct symbol_table *table = &symbols->table;
    intervals_narrow(&table->code, address, range);
    const struct interval *label = intervals_before(&table->code, address);
    if (label && label->range.start == range->start && (frame || table->has_locals))
        return symbol_table_function(symbols, &table->list.items[label->value]);
    return unnamed_function(symbols, *range);
}

const struct symbols_function *symbols_code_at(struct symbols *symbols, uint64_t address,
                                               struct symbols_range *range)
{
    struct table_symbol *found = symbol_table_code_at(symbols, address);
    if (found) {
        *range = (struct symbols_range){found->symbol.address,
                                        found->symbol.address + found->symbol.size};
        return symbol_table_function(symbols, found);
    }
    GElf_Shdr section;
    if (elf_file_section_at(symbols->file.elf, address, &section)) {
        const struct symbols_function *stub = stub_at(symbols, &section, address, range);
        if (stub)
            return stub;
        *range = (struct symbols_range){section.sh_addr, section.sh_addr + section.sh_size};
        return unsized_code_at(symbols, address, range);
    }
    *range = symbols->facts.image;
    if (!symbols_range_holds(*range, address))
        *range = (struct symbols_range){address, address + 1};
    return unnamed_function(symbols, *range);
}

/* A stripped C library has no symbols for the variants, but the resolver takes their addresses. */
bool symbols_is_variant_of(struct symbols *symbols, const struct symbols_symbol *indirect,
                           uint64_t address)
{
    if (indirect->kind != SYMBOLS_INDIRECT_CODE)
        return false;
    struct symbols_range code, resolver = {indirect->address, indirect->address + indirect->size};
    symbols_code_at(symbols, address, &code);
    FOREACH_INSTRUCTION(instruction, symbols, resolver)
        if (symbols_range_holds(code, instruction.reference))
            return true;
    return false;
}

static size_t inlining_depth(struct compile_unit *unit, const struct code_scope *scope)
{
    size_t depth = 0;
    for (; scope; scope = scope_parent(unit, scope))
        depth++;
    return depth;
}

size_t symbols_resolve(struct symbols *symbols, uint64_t address,
                       struct symbols_frame frames[SYMBOLS_MAX_FRAMES])
{
    struct compile_unit *unit = units_find(symbols, address);
    struct code_scope *scope = unit ? scopes_find(symbols, unit, address) : NULL;
    struct symbols_line place = {0};
    /* Past a row's first byte, as in a call that has not returned, what counts is the line of the
     * instructions. That is the last row at their address, even if an earlier one is a statement.
     */
    if (unit && lines_find(symbols, unit, address, &place) && address > place.range.start) {
        const struct line_row *last = &unit->rows[lines_count_up_to(unit, address) - 1];
        place.file = last->file;
        place.line = last->line;
    }
    size_t count = scope ? 0 : go_functions_resolve(symbols, address, frames);
    if (count > 0)
        return count;
    if (!scope) {
        struct symbols_range range;
        const struct symbols_function *function = symbols_code_at(symbols, address, &range);
        frames[0] = (struct symbols_frame){
            .function = function, .file = place.file, .line = place.line, .entry = range.start};
        return 1;
    }

    for (size_t depth = inlining_depth(unit, scope); scope; scope = scope_parent(unit, scope)) {
        const struct scope_details *details = scope_details(symbols, unit, scope);
        if (depth-- <= SYMBOLS_MAX_FRAMES)
            frames[count++] = (struct symbols_frame){
                .function = details->function,
                .file = place.file,
                .line = place.line,
                .is_inlined = scope->parent >= 0,
                .entry = scope->entry,
                .has_die = true,
                .die = scope->die,
            };
        place.file = details->call_file;
        place.line = details->call_line;
    }
    return count;
}
