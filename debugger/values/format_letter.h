/* The one-letter formats of gdb, as in `print/t`. */
#pragma once

#include "common/buffer.h"
#include "debugger/values/value.h"

/* Appends a scalar by one of the letters x, z, o, t, d, u, c, a and f. */
struct error *format_letter_append(struct buffer *out, char letter, const struct value *value);
