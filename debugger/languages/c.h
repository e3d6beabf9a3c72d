/* C's syntax, with the additions of C++. */
#pragma once

#include "debugger/values/language.h"

/* Expands no macros. */
struct error *c_parse(const struct scope *scope, const char *text, struct syntax *syntax);
char *c_declare(struct type *type, const char *name);
char *c_declare_in_full(struct type *type);
