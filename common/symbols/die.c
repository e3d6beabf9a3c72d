#include "common/symbols/die.h"

#include "common/text.h"

#include <string.h>

bool die_next_child(Dwarf_Die *parent, Dwarf_Die *child)
{
    return (child->addr ? dwarf_siblingof(child, child) : dwarf_child(parent, child)) == 0;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), result) != NULL;
}

uint64_t die_constant(Dwarf_Die *die, unsigned attribute, uint64_t fallback)
{
    Dwarf_Attribute found;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) == 0 ? number
                                                                                       : fallback;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    bool flag;
    return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) == 0 && flag;
}

int die_number(Dwarf_Die *die, unsigned attribute)
{
    return (int)die_constant(die, attribute, 0);
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute found;
    return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

const char *die_file_name(Dwarf_Die *die, unsigned attribute)
{
    /* dwarf_decl_file() takes index 0 for "none", but in DWARF 5 it is the main file. */
    Dwarf_Attribute found;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Half version = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &index) != 0 ||
        !dwarf_cu_die(found.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dwarf_filesrc(files, index, NULL, NULL);
}

const char *die_linked_name(Dwarf_Die *die)
{
    return die_string(die, DW_AT_linkage_name)
               ?: die_string(die, DW_AT_MIPS_linkage_name)
               ?: dwarf_diename(die);
}

static bool follow(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result)
{
    Dwarf_Attribute found;
    return dwarf_formref_die(dwarf_attr(die, attribute, &found), result) != NULL;
}

bool die_abstract(Dwarf_Die *die, Dwarf_Die *result)
{
    return follow(die, DW_AT_abstract_origin, result);
}

Dwarf_Die die_origin(Dwarf_Die *die, bool through_specification)
{
    Dwarf_Die origin = *die, next;
    for (int depth = 0; depth < DIE_MAX_DEPTH; depth++) {
        if (!die_abstract(&origin, &next) &&
            !(through_specification && follow(&origin, DW_AT_specification, &next)))
            break;
        origin = next;
    }
    return origin;
}

Dwarf_Die die_in_type_unit(Dwarf_Die *die)
{
    Dwarf_Die definition;
    return dwarf_hasattr(die, DW_AT_signature) && die_reference(die, DW_AT_signature, &definition)
               ? definition
               : *die;
}

bool die_is_named(Dwarf_Die *die, const char *name)
{
    const char *own = dwarf_diename(die);
    return own && strcmp(own, name) == 0;
}

bool die_is_declaration(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_declaration);
}

bool die_is_constant(Dwarf_Die *die)
{
    Dwarf_Die type = *die;
    if (!dwarf_hasattr(die, DW_AT_const_value))
        return false;
    for (unsigned depth = 0; depth < DIE_MAX_DEPTH && die_reference(&type, DW_AT_type, &type);
         depth++)
        if (dwarf_tag(&type) != DW_TAG_typedef)
            break;
    return !die_is_declaration(die) || dwarf_tag(&type) == DW_TAG_const_type;
}

bool die_has_code(Dwarf_Die *die)
{
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges);
}

bool die_is_class(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

int die_language(Dwarf_Die *die)
{
    Dwarf_Die unit;
    return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

bool die_language_has_scopes(Dwarf_Die *die)
{
    int language = die_language(die);
    return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 &&
           language != DW_LANG_C11 && language != DW_LANG_Mips_Assembler;
}

bool die_is_c(Dwarf_Die *die)
{
    enum { LANGUAGE_C17 = 0x2c, LANGUAGE_C23 = 0x3e }; /* which older headers lack */
    int language = die_language(die);
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17 || language == LANGUAGE_C23;
}

bool die_is_fortran(Dwarf_Die *die)
{
    enum { FORTRAN_18 = 0x2d, FORTRAN_23 = 0x3f }; /* DWARF 6 */
    int language = die_language(die);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08 || language == FORTRAN_18 || language == FORTRAN_23;
}

bool die_is_assembly(Dwarf_Die *die)
{
    return die_language(die) == DW_LANG_Mips_Assembler;
}

/* A type unit names no producer, so it is taken to have that of the first unit of C++ that does. */
bool die_is_from_gcc(Dwarf_Die *die)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL))
        return false;
    const char *producer = die_string(&unit, DW_AT_producer);
    bool is_type_unit = dwarf_tag(&unit) == DW_TAG_type_unit;
    for (Dwarf_CU *other = NULL;
         is_type_unit && !producer &&
         dwarf_get_units(dwarf_cu_getdwarf(die->cu), other, &other, NULL, NULL, &unit, NULL) == 0;)
        producer = die_language_has_scopes(&unit) ? die_string(&unit, DW_AT_producer) : NULL;
    return producer && text_starts_with(producer, "GNU ");
}
