/* Strings of any representation, as their bare text. */
#pragma once

#include "common/buffer.h"
#include "debugger/values/value.h"

/* Appends up to `limit` characters, unescaped, of an array, a string class, or what a pointer or a
 * 64-bit integer points to. Wide characters become UTF-8; only a string class may have them without
 * `is_wide`. */
struct error *value_text(const struct value *value, bool is_wide, size_t limit, struct buffer *out);

/* An array of char that holds `text` and its NUL. */
struct value value_of_text(struct value_context *context, const char *text);
