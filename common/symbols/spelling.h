/*
 * One spelling for C++ names and types. GCC, Clang, the demangler and a user write the same type as
 * `long unsigned int` or `unsigned long`, with `const` before or after it, and with or without the
 * standard library's default arguments. The caller frees each result.
 */
#pragma once

#include "common/symbols/symbols.h"

/* The spelling of what a name stands for, such as a typedef's type; or NULL to keep the name. */
typedef char *spelling_resolver(const char *name, void *context);

/* `resolve` may be NULL. The first applies it only within template arguments and parameters. */
char *spelling_of_name(const char *text, spelling_resolver *resolve, void *context);
char *spelling_of_type(const char *text, spelling_resolver *resolve, void *context);

/* The type that an entry is, with no typedefs. */
char *spelling_of_die(struct symbols *symbols, Dwarf_Die *type);

/* The length of the first component, such as "a<b::c>" in "a<b::c>::d". */
size_t spelling_component_length(const char *name);
/* The length of what stands before the last component and its "::"; or 0. */
size_t spelling_qualifier_length(const char *name);
/* The length without final template arguments. */
size_t spelling_stem_length(const char *name);

/* Whether the template's instance is the one that `wanted`, from spelling_of_name(), asks for.
 * Arguments that have their default may be left out, and so may those of a function. */
bool spelling_names_instance(const char *wanted, Dwarf_Die *instance);
