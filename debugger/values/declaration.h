/* Types written out in the syntax of their language. The caller frees each result. */
#pragma once

#include "debugger/values/type.h"

/* "int (*name)[3]"; `name` may be empty. */
char *declaration_of(struct type *type, const char *name);

/* The same as a whole statement, which in C ends in a semicolon. */
char *declaration_statement(struct type *type, const char *name);

/* The definition of a typedef, structure or enumeration, on several lines. */
char *declaration_in_full(struct type *type);

/* For messages: declaration_of() with no name, kept as long as the type. */
const char *declaration_name(struct type *type);
