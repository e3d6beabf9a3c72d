/* C and C++. C also stands in for languages that have no table, and where there is no source. */
#include "debugger/languages/c.h"

#include <dwarf.h>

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
