#include "debugger/languages/rust.h"

#include "common/symbols/die.h"

enum { MOST_START_UNITS = 16 };

/* rustc links the main crate first, behind only the C library's start files. A look at the first
 * units spares other programs the search for `main`. */
static bool owns_program(struct process *process)
{
    Dwarf *dwarf = symbols_dwarf(module_symbols(process->modules));
    Dwarf_CU *each = NULL;
    Dwarf_Die unit;
    struct scope scope;
    struct symbols_frame function;
    for (int count = 0; dwarf && count < MOST_START_UNITS &&
                        dwarf_get_units(dwarf, each, &each, NULL, NULL, &unit, NULL) == 0;
         count++)
        if (die_language(&unit) == DW_LANG_Rust)
            return scope_find_function(process, NULL, "main", &scope) &&
                   scope_function(&scope, &function) && function.has_die &&
                   die_language(&function.die) == DW_LANG_Rust;
    return false;
}

static bool may_be_function_item(struct type *type)
{
    type = type_bare(type);
    return type->kind == TYPE_POINTER && type_bare(type->target)->kind == TYPE_FUNCTION;
}

const struct language rust_language = {
    .codes = {DW_LANG_Rust},
    .owns_program = owns_program,
    .parse = rust_parse,
    .declare = rust_declare,
    .declare_in_full = rust_declare_in_full,
    .adjust_type = rust_adjust_type,
    .complete = rust_complete,
    .completes = may_be_function_item,
    .write_value = rust_write_value,
    .read_result = rust_read_result,
    .failure_event = "panic",
};
REGISTRY_ADD(languages, rust_language);
