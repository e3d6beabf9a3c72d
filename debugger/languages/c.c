/* C and C++. C also stands in for languages that have no table, and where there is no source. */
#include "debugger/languages/c.h"

#include "debugger/values/expression_tree.h"
#include "debugger/values/macro.h"

#include <dwarf.h>

/* A macro that needs statements or built-in functions often has a function of the same name. */
static struct error *parse(const struct scope *scope, const char *text, struct syntax *syntax)
{
    AUTO_FREE char *expanded = NULL;
    if (scope && !scope->names)
        TRY(macro_expand(scope, text, &expanded));
    if (!expanded)
        return c_parse(scope, text, syntax);
    const char *kept = arena_adopt(&syntax->types.memory, TAKE(expanded));
    AUTO_ERROR struct error *error = c_parse(scope, kept, syntax);
    if (!error || !error_occurred(c_parse(scope, text, syntax)))
        return NULL;
    return error_prefix(TAKE(error), "in the expansion `%.200s`", kept);
}

#define C_SYNTAX                                                                                   \
    .parse = parse, .declare = c_declare, .declare_in_full = c_declare_in_full, .terminator = ";"

static const struct language c = {C_SYNTAX};
REGISTRY_ADD(languages, c);

static const struct language cplusplus = {
    .codes = {DW_LANG_C_plus_plus, DW_LANG_C_plus_plus_03, DW_LANG_C_plus_plus_11,
              DW_LANG_C_plus_plus_14},
    C_SYNTAX,
    .has_scoped_type_names = true,
    .has_overloading = true,
};
REGISTRY_ADD(languages, cplusplus);
