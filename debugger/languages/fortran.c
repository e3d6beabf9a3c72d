#include "debugger/languages/fortran.h"

#include <dwarf.h>

/* DWARF 6 numbers, which older headers lack. */
enum { LANGUAGE_FORTRAN_18 = 0x2d, LANGUAGE_FORTRAN_23 = 0x3f };

static bool hides_member(const struct member *member)
{
    return member->name && member->name[0] == '_' && strstr(member->name, "_length");
}

static bool owns_program(struct process *process)
{
    static const char name[] = "_gfortran_set_args";
    struct symbols *program = module_symbols(process->modules);
    struct symbols_symbol symbol;
    return symbols_facts(program)->is_static ? symbols_find_symbol(program, name, &symbol)
                                             : symbols_imports(program, name);
}

const struct language fortran_language = {
    .codes = {DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03,
              DW_LANG_Fortran08, LANGUAGE_FORTRAN_18, LANGUAGE_FORTRAN_23},
    .owns_program = owns_program,
    .parse = fortran_parse,
    .lookup = fortran_lookup,
    .declare = fortran_declare,
    .declare_in_full = fortran_declare_in_full,
    .adjust_type = fortran_adjust_type,
    .complete = fortran_complete,
    .listed_name = fortran_listed_name,
    .hides_member = hides_member,
    .write_value = fortran_write_value,
    .first_index = 1,
    .is_column_major = true,
};
REGISTRY_ADD(languages, fortran_language);

bool fortran_owns(Dwarf_Die *die)
{
    return language_of_function(die) == &fortran_language;
}
