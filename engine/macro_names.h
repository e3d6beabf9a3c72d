/* The preprocessor's macros, as the current scope sees them. */
#pragma once

#include "engine/session.h"

struct macro_definition {
    const char *text; /* what follows `#define` */
    const char *file; /* NULL for the compiler's own and those of its command line */
    int line;
};

/* Visits the macro `name`, or with NULL all of them. Fails if there is none. */
MUST_USE struct error *session_each_macro(struct session *session, const char *name,
                                          void (*visit)(void *context,
                                                        const struct macro_definition *macro),
                                          void *context);

/* The caller frees `*result`. */
MUST_USE struct error *session_expand_macros(struct session *session, const char *text,
                                             char **result);
