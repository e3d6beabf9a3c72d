/* Python as a language of the debugger. Its values are pointers to objects, shown by one view. */
#pragma once

#include "debugger/python/python_objects.h"
#include "debugger/values/expression_tree.h"
#include "debugger/values/language.h"
#include "debugger/values/value.h"

extern const struct language python_language;

/* python_view.c */

/* The object at `address`, in a type that has the name of its class. 0 gives an unbound value. */
struct value python_value(struct python_heap *heap, struct value_context *context,
                          uint64_t address);

/* python_expression.c: the language's `parse`. */
struct error *python_parse(const struct scope *scope, const char *text, struct syntax *syntax);
