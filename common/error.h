/* Errors as values. A fallible function returns NULL, or an error that its caller now owns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* For callers that treat some failures differently. No caller reads the message to find out. */
enum error_kind {
    ERROR_OTHER,
    ERROR_SYSTEM,      /* a system call failed; `number` says why */
    ERROR_USAGE,       /* a request is malformed */
    ERROR_NOT_FOUND,   /* a name, file, thread, frame or handler does not exist */
    ERROR_STATE,       /* the request needs a program, a process or a stop that there is not */
    ERROR_UNAVAILABLE, /* the target's data is optimized out or unreadable */
    ERROR_INTERRUPTED, /* the user gave up waiting */
};

struct error {
    enum error_kind kind;
    /* For the person who must act on it: cause, then remedy; no program name, no final stop. */
    char *message;
    /* The errno value behind it, or 0. */
    int number;
};

MUST_USE __attribute__((returns_nonnull)) struct error *error_format(const char *format, ...)
    PRINTF_LIKE(1, 2);

/* The same, for a kind other than ERROR_OTHER. */
MUST_USE __attribute__((returns_nonnull)) struct error *error_of_kind(enum error_kind kind,
                                                                      const char *format, ...)
    PRINTF_LIKE(2, 3);

/* An ERROR_SYSTEM. The message is the formatted text, a colon, and the description of `number`. */
MUST_USE __attribute__((returns_nonnull)) struct error *error_system(int number, const char *format,
                                                                     ...) PRINTF_LIKE(2, 3);

/* Puts the formatted text and a colon in front of the message. Passes NULL through. */
MUST_USE struct error *error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Accepts NULL, so it also discards the outcome of a call. */
void error_destroy(struct error *error);

/* For a caller that needs to know only whether a call failed. Destroys the error. */
MUST_USE static inline bool error_occurred(struct error *error)
{
    bool occurred = error != NULL;
    error_destroy(error);
    return occurred;
}

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *try_error = (call);                                                          \
        if (try_error)                                                                             \
            return try_error;                                                                      \
    } while (0)

static inline void error_cleanup(struct error **error)
{
    error_destroy(*error);
}

#define AUTO_ERROR __attribute__((cleanup(error_cleanup)))
