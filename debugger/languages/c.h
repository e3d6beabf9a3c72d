/* C's syntax, with the additions of C++. A language that has no syntax of its own uses it too. */
#pragma once

#include "debugger/values/language.h"

struct error *c_parse(const struct scope *scope, const char *text, struct syntax *syntax);
char *c_declare(struct type *type, const char *name);
char *c_declare_in_full(struct type *type);

/* Initializes those members of a `struct language`. */
#define C_SYNTAX                                                                                   \
    .parse = c_parse, .declare = c_declare, .declare_in_full = c_declare_in_full, .terminator = ";"
