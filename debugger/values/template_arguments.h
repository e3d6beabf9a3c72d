/* The arguments of a C++ class template, from its name and from its debug information. */
#pragma once

#include "debugger/values/type.h"

/* The length of the argument that starts at `text`, up to its `,` or `>`, or to the end. */
size_t template_argument_length(const char *text);

/* Where argument `index` of the first list in the type's name starts, or NULL. */
const char *template_argument_text(struct type *class, size_t index);

/* Argument `index`, if it is a whole number. */
bool template_argument_number(struct type *class, size_t index, uint64_t *result);

/* Argument `index`, if it is a type that the debug information gives; otherwise NULL. */
struct type *template_argument_type(struct type *class, size_t index);
