/*
 * Which compilation unit covers an address. The ranges come from the units' own entries and not
 * from .debug_aranges, which Clang leaves out and which a mixed link therefore has only in part.
 */
#include "common/symbols/internal.h"

uint64_t unit_add_ranges(struct symbols *symbols, Dwarf_Die *die, struct intervals *set,
                         uint32_t value)
{
    uint64_t first = 0;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* Linkers move the ranges of code that they discard to 0, 1 or -1. */
        if (start >= end || !symbols_range_holds(symbols->code, start))
            continue;
        intervals_add(set, (struct symbols_range){start, end}, value);
        first = first ? first : start;
    }
    return first;
}

/*
 * gold moves a dropped section to address 0 as a whole, so its later functions can lie over code
 * that was kept. Such a range gives itself away by not fitting the functions that are there.
 */
bool unit_keeps_range(struct symbols *symbols, const struct compile_unit *unit,
                      struct symbols_range range)
{
    if (!symbols_range_holds(symbols->code, range.start) || range.end > symbols->code.end)
        return false;
    if (range.start >= unit->dropped_end)
        return true;
    struct symbols_range first, last;
    symbols_code_at(symbols, range.start, &first);
    symbols_code_at(symbols, range.end - 1, &last);
    return first.start == range.start && last.end == range.end;
}

bool unit_keeps_function(struct symbols *symbols, struct compile_unit *unit, Dwarf_Die *die)
{
    Dwarf_Addr base = 0;
    struct symbols_range range;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;)
        if (range.start < range.end && unit_keeps_range(symbols, unit, range) &&
            (range.start >= unit->dropped_end || units_find(symbols, range.start) == unit))
            return true;
    return false;
}

/* A unit whose code was all dropped is listed too, since its source files are still known. */
static void add_unit(struct symbols *symbols, Dwarf_Die *die)
{
    enum { MOST_PADDING = 4096 };
    struct units *units = &symbols->units;
    struct compile_unit unit = {.skeleton = *die};
    Dwarf_Addr base = 0;
    struct symbols_range range;
    bool has_code = false;
    for (ptrdiff_t next = 0;
         (next = dwarf_ranges(die, next, &base, &range.start, &range.end)) > 0;) {
        has_code = true;
        if (range.start >= range.end)
            continue;
        if (unit_keeps_range(symbols, &unit, range))
            intervals_add(&units->ranges, range, (uint32_t)units->list.count);
        else if (range.end < UINT32_MAX)
            unit.dropped_end = MAX(unit.dropped_end, range.end + MOST_PADDING);
    }
    if (has_code)
        ARRAY_PUSH(&units->list, unit);
}

/* Some linkers point the ranges of a duplicate function at the copy that they kept: the first. */
static void remove_duplicates(struct intervals *set)
{
    size_t kept = 0;
    intervals_finish(set);
    for (size_t i = 0; i < set->count; i++)
        if (kept == 0 || set->items[kept - 1].range.start != set->items[i].range.start ||
            set->items[kept - 1].range.end != set->items[i].range.end)
            set->items[kept++] = set->items[i];
    if (kept == set->count)
        return;
    set->count = kept;
    intervals_finish(set);
}

struct units *units_load(struct symbols *symbols)
{
    struct units *units = &symbols->units;
    if (units->loaded)
        return units;
    units->loaded = true;
    Dwarf *dwarf = symbols_dwarf(symbols);
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
        if (die.addr)
            add_unit(symbols, &die);
    remove_duplicates(&units->ranges);
    return units;
}

struct compile_unit *units_find(struct symbols *symbols, uint64_t address)
{
    struct units *units = units_load(symbols);
    const struct interval *found = intervals_find(&units->ranges, address);
    return found ? &units->list.items[found->value] : NULL;
}

Dwarf_Die unit_root(Dwarf_Die *skeleton)
{
    uint8_t type = 0;
    Dwarf_Die split = {0};
    dwarf_cu_info(skeleton->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    return type == DW_UT_skeleton && split.addr ? split : *skeleton;
}

bool symbols_unit_at(struct symbols *symbols, uint64_t address, Dwarf_Die *unit)
{
    struct compile_unit *found = units_find(symbols, address);
    if (found)
        *unit = unit_root(&found->skeleton);
    return found != NULL;
}

static bool abbreviation_refers_outside(Dwarf_Abbrev *abbreviation)
{
    unsigned name = 0;
    unsigned form = 0;
    for (size_t i = 0; dwarf_getabbrevattr(abbreviation, i, &name, &form, NULL) == 0; i++)
        if ((name == DW_AT_abstract_origin || name == DW_AT_specification) &&
            (form == DW_FORM_ref_addr || form == DW_FORM_GNU_ref_alt))
            return true;
    return false;
}

bool unit_refers_outside(Dwarf_Die *root)
{
    size_t length = 0;
    for (Dwarf_Off offset = 0;; offset += length) {
        Dwarf_Abbrev *abbreviation = dwarf_getabbrev(root, offset, &length);
        if (!abbreviation || abbreviation == DWARF_END_ABBREV)
            return false;
        unsigned tag = dwarf_getabbrevtag(abbreviation);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram ||
             tag == DW_TAG_variable || die_is_class((int)tag)) &&
            abbreviation_refers_outside(abbreviation))
            return true;
    }
}

void units_deinit(struct units *units)
{
    ARRAY_FOREACH(unit, &units->list) {
        ARRAY_DEINIT(&unit->scopes);
        ARRAY_DEINIT(&unit->scope_ranges);
        free(unit->rows);
    }
    ARRAY_DEINIT(&units->list);
    ARRAY_DEINIT(&units->paths);
    free(units->ranges.items);
}
