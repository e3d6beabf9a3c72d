/* The printf formats of `print -f`: text around one conversion, whose length modifier is ignored
 * in favour of the value's own size. */
#pragma once

#include "common/buffer.h"
#include "debugger/values/value.h"

struct error *pattern_check(const char *pattern);

/* Whether a checked pattern asks for a string. */
bool pattern_is_for_strings(const char *pattern);

/* Appends a scalar, or for %s also an array, by a checked pattern. */
struct error *pattern_append(struct buffer *out, const char *pattern, const struct value *value,
                             size_t max_string);
