#include "debugger/languages/c.h"

#include <dwarf.h>

static const struct language fortran = {
    .codes = {DW_LANG_Fortran77, DW_LANG_Fortran90, DW_LANG_Fortran95, DW_LANG_Fortran03,
              DW_LANG_Fortran08},
    C_SYNTAX,
    .first_index = 1,
    .is_column_major = true,
};
REGISTRY_ADD(languages, fortran);
