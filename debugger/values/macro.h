/* C's macros in expressions. */
#pragma once

#include "common/symbols/macro_table.h"
#include "debugger/values/scope.h"

/* Fills an empty table with those that the line of `scope` sees. In the global scope that is the
 * start of `main`. */
void macro_visible(const struct scope *scope, macro_table *result);

/* Expands `text` as the preprocessor would. The caller frees `*result`, which is NULL if the text
 * uses no macro. */
struct error *macro_expand(const struct scope *scope, const char *text, char **result);
