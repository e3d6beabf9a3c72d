/* Cuts text into statements: a name, its arguments and perhaps a body. */
#pragma once

#include <stddef.h>

#include "common/error.h"

enum {
    SYNTAX_LONGEST_STATEMENT = 128 * 1024,
    SYNTAX_MOST_LINES = 2000, /* of a statement, as it is scanned again after each line */
    SYNTAX_DEEPEST_BRACES = 32,
};

struct slice {
    const char *start;
    size_t length;
};

struct statement {
    struct slice name; /* empty if the text holds no further statement */
    struct slice arguments;
    struct slice body;       /* `start` is NULL if there is none */
    struct slice after_name; /* the arguments and the body, as typed */
    const char *next;        /* where the following statement may start */
    /* The quote, brace or backslash that the text ends inside of, or 0. More
     * lines may complete the statement. */
    char unclosed;
};

/* How a statement is read depends on its command, whose flags this gives. */
struct syntax_rules {
    unsigned (*flags_of)(void *context, struct slice name);
    void *context;
};

/* Finds the first statement in `text`. On failure too, `name.start` is where
 * the statement starts. */
struct error *syntax_scan(const struct syntax_rules *rules, const char *text,
                          struct statement *statement);

/* The length of the command name at the start of `text`. A name ends before
 * punctuation, as in `x/4X` and `p*next`. */
size_t syntax_name_length(const char *text);
