/* C's printf, on the target's values. */
#pragma once

#include "common/buffer.h"
#include "debugger/values/value.h"

struct printf_arguments {
    size_t count;
    /* Is called once for each index, in order. If it is NULL, only the format is checked. */
    struct error *(*get)(void *data, size_t index, struct value *result);
    void *data;
};

/* Fails unless the arguments fit the conversions in number and kind. Control characters in an
 * argument, other than newline and tab, come out as escapes; those of the format stay. */
struct error *format_printf(struct buffer *out, const char *format,
                            const struct printf_arguments *arguments);
