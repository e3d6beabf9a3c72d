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

struct units *units_load(struct symbols *symbols)
{
    struct units *units = &symbols->units;
    if (units->loaded)
        return units;
    units->loaded = true;
    Dwarf *dwarf = symbols_dwarf(symbols);
    Dwarf_Die die;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
        if (die.addr && unit_add_ranges(symbols, &die, &units->ranges, (uint32_t)units->list.count))
            ARRAY_PUSH(&units->list, (struct compile_unit){.skeleton = die});
    intervals_finish(&units->ranges);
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
    free(units->ranges.items);
}
