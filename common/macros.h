/* Small macros that any layer may use, libcollector included. */
#pragma once

#include <stddef.h>
#include <sys/param.h> /* MIN, MAX, roundup */

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNUSED __attribute__((unused))

/* Calls function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Yields a pointer and clears the variable, so that its clean-up does nothing. */
#define TAKE(variable)                                                                             \
    ({                                                                                             \
        __typeof__(variable) taken = (variable);                                                   \
        (variable) = NULL;                                                                         \
        taken;                                                                                     \
    })
