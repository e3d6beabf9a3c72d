/*
 * An entry's name is either text in the unit itself, or an offset into .debug_str that is in the
 * unit or in its table of string offsets. Searching those bytes for the text and the offset is
 * several times quicker than decoding the entries.
 */
#include "common/symbols/internal.h"

/* An abbreviation lists each attribute followed by its form. Those sought here take one byte
 * each. */
static bool may_refer_across_units(struct section_contents abbreviations)
{
    static const uint8_t origin[] = {DW_AT_abstract_origin, DW_FORM_ref_addr};
    static const uint8_t specification[] = {DW_AT_specification, DW_FORM_ref_addr};
    return !abbreviations.bytes ||
           memmem(abbreviations.bytes, abbreviations.size, origin, sizeof origin) ||
           memmem(abbreviations.bytes, abbreviations.size, specification, sizeof specification);
}

bool name_filter_init(struct name_filter *filter, struct symbols *symbols, const char *identifier)
{
    if (!*identifier || !symbols_dwarf(symbols) || symbols->debug.supplement_dwarf)
        return false;
    *filter = (struct name_filter){
        .identifier = identifier,
        .units = debug_files_contents(symbols, ".debug_info"),
        .string_tables = debug_files_contents(symbols, ".debug_str_offsets"),
        .may_refer_across_units =
            may_refer_across_units(debug_files_contents(symbols, ".debug_abbrev")),
    };
    struct section_contents strings = debug_files_contents(symbols, ".debug_str");
    if (!filter->units.bytes || strings.size == 0 || strings.size > UINT32_MAX)
        return false;
    const char *first = strings.bytes, *end = first + strings.size;
    size_t length = strlen(identifier);
    if (end[-1] != '\0')
        return false;
    /* Linkers merge a string with the tail of another, so it may start anywhere. */
    for (const char *at = first; (at = memmem(at, (size_t)(end - at), identifier, length)); at++) {
        if (name_identifier_length(at) != length)
            continue;
        if (filter->count == NAME_FILTER_MAX_STRINGS)
            return false;
        filter->strings[filter->count++] = (uint32_t)(at - first);
    }
    return true;
}

/* memmem() is slow with a four-byte needle. This looks for the number's largest byte with memchr(),
 * since small bytes are far more common in DWARF. */
static bool holds_number(struct cursor bytes, uint32_t number)
{
    const uint8_t *wanted = (const uint8_t *)&number;
    size_t rare = 0;
    for (size_t i = 1; i < sizeof number; i++)
        rare = wanted[i] > wanted[rare] ? i : rare;
    while (cursor_left(&bytes) >= sizeof number) {
        const uint8_t *found =
            memchr(bytes.next + rare, wanted[rare], cursor_left(&bytes) - sizeof number + 1);
        if (!found)
            break;
        if (memcmp(found - rare, wanted, sizeof number) == 0)
            return true;
        bytes.next = found - rare + 1;
    }
    return false;
}

bool name_filter_accepts(const struct name_filter *filter, Dwarf_Die *unit)
{
    enum { STRING_TABLE_HEADER_BYTES = 8 };
    uint8_t type = 0;
    dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
    struct cursor own =
        section_table_at(filter->units, dwarf_dieoffset(unit) - dwarf_cuoffset(unit));
    struct cursor strings = {0};
    if (filter->string_tables.bytes && dwarf_hasattr(unit, DW_AT_str_offsets_base))
        strings =
            section_table_at(filter->string_tables, die_constant(unit, DW_AT_str_offsets_base, 0) -
                                                        STRING_TABLE_HEADER_BYTES);
    if (type != DW_UT_compile || own.failed || strings.failed)
        return true;
    for (size_t i = 0; i < filter->count; i++)
        if (holds_number(strings, filter->strings[i]) || holds_number(own, filter->strings[i]))
            return true;
    return memmem(own.next, cursor_left(&own), filter->identifier, strlen(filter->identifier)) ||
           (filter->may_refer_across_units && unit_refers_outside(unit));
}
