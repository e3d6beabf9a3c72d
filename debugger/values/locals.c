#include "debugger/values/locals.h"

#include "common/symbols/die.h"

static bool is_wanted(int tag, bool parameters_only)
{
    switch (tag) {
    case DW_TAG_formal_parameter:
    case DW_TAG_unspecified_parameters:
        return true;
    case DW_TAG_variable:
    case DW_TAG_constant:
    case DW_TAG_typedef:
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_imported_module:
    case DW_TAG_imported_declaration:
        return !parameters_only;
    default:
        return false;
    }
}

static void append_own(Dwarf_Die *block, bool parameters_only, die_array *result)
{
    DIE_FOREACH_CHILD(child, block) {
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack ||
            (dwarf_tag(&child) == DW_TAG_common_block && !parameters_only)) {
            DIE_FOREACH_CHILD(variable, &child)
                ARRAY_PUSH(result, variable);
        } else if (is_wanted(dwarf_tag(&child), parameters_only)) {
            ARRAY_PUSH(result, child);
        }
    }
}

static void append_merged(Dwarf_Die *block, bool parameters_only, unsigned depth, die_array *result)
{
    Dwarf_Die origin;
    if (depth == DIE_MAX_DEPTH || !die_abstract(block, &origin)) {
        append_own(block, parameters_only, result);
        return;
    }
    size_t first = result->count;
    append_merged(&origin, parameters_only, depth + 1, result);
    size_t end = result->count;
    AUTO_ARRAY die_array own = {0};
    append_own(block, parameters_only, &own);
    ARRAY_FOREACH(die, &own) {
        const void *original = die_origin(die, false).addr;
        size_t index = first;
        while (index < end && die_origin(&result->items[index], false).addr != original)
            index++;
        if (index < end)
            result->items[index] = *die;
        else
            ARRAY_PUSH(result, *die);
    }
}

bool locals_parameters(Dwarf_Die *function, die_array *result)
{
    size_t first = result->count;
    bool is_variadic = false;
    append_merged(function, true, 0, result);
    for (size_t i = result->count; i-- > first;) {
        if (dwarf_tag(&result->items[i]) == DW_TAG_unspecified_parameters) {
            is_variadic = true;
            ARRAY_REMOVE(result, i);
        }
    }
    return is_variadic;
}

static void append_visible(Dwarf_Die *block, uint64_t address, unsigned depth, die_array *result)
{
    DIE_FOREACH_CHILD(child, block) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < DIE_MAX_DEPTH &&
            dwarf_haspc(&child, address) == 1) {
            append_visible(&child, address, depth + 1, result);
            break;
        }
    }
    append_merged(block, false, 0, result);
}

void locals_visible(Dwarf_Die *function, uint64_t address, die_array *result)
{
    append_visible(function, address, 0, result);
}

bool locals_is_variable(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_formal_parameter || dwarf_tag(die) == DW_TAG_constant ||
           (dwarf_tag(die) == DW_TAG_variable && !die_is_declaration(die));
}
