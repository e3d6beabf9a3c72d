/* Python's objects as text, spelled as `repr` does for the built-in types. All of it is safe to
 * print. */
#pragma once

#include "debugger/python/python_objects.h"
#include "debugger/values/format_writer.h"

/* Writes within the limits of the writer's options. However the objects refer to each other, the
 * work is in proportion to those limits. */
void python_write(struct python_heap *heap, uint64_t address, const struct value_writer *writer);

/* The text of a dictionary's key, with strings of up to `max_string` characters. The caller frees
 * it. */
char *python_describe_key(struct python_heap *heap, uint64_t address, size_t max_string);

/* python_scalars.c */

/* Appends a number, string or bytes. Returns false, with nothing appended, if it is damaged. */
bool python_append_scalar(struct python_heap *heap, const struct python_object *object,
                          const struct format_options *options, struct buffer *out);
