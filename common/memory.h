/* Allocation that cannot fail: without memory the program ends with a message. */
#pragma once

#include "common/error.h"
#include "common/macros.h"

#include <stdarg.h>
#include <stdlib.h>

#define ALLOCATOR MUST_USE __attribute__((returns_nonnull))

/* Zeroed memory. Everything on this page is released with free(). */
ALLOCATOR void *memory_allocate(size_t size);
ALLOCATOR void *memory_allocate_array(size_t count, size_t size);
ALLOCATOR void *memory_resize(void *block, size_t count, size_t size);

/* Resizes, and zeroes all but the first items. For large arrays that are read before they are
 * written: calloc's pages would fault twice, and the second fault interrupts every other thread. */
ALLOCATOR void *memory_extend_array(void *block, size_t kept_count, size_t count, size_t size);

ALLOCATOR void *memory_copy(const void *bytes, size_t size);

/* Passes NULL through. */
MUST_USE char *string_copy(const char *text);
/* Copies at most `length` bytes and ends them with a NUL. */
ALLOCATOR char *string_copy_part(const char *text, size_t length);
ALLOCATOR char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);
ALLOCATOR char *string_vformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* In a function whose last parameters are `format, ...`: string_format() of those. */
#define STRING_FORMAT_ARGUMENTS(format)                                                            \
    ({                                                                                             \
        va_list variadic_arguments;                                                                \
        va_start(variadic_arguments, format);                                                      \
        char *formatted = string_vformat(format, variadic_arguments);                              \
        va_end(variadic_arguments);                                                                \
        formatted;                                                                                 \
    })

static inline void memory_cleanup(void *variable)
{
    free(*(void **)variable);
}

#define AUTO_FREE CLEANUP(memory_cleanup)
