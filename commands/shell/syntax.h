/* Cuts text into statements: a name, its arguments and perhaps a body. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "common/error.h"

enum {
    SYNTAX_LONGEST_STATEMENT = 128 * 1024,
    SYNTAX_MOST_LINES = 2000,   /* of a statement, as it is scanned again after each line */
    SYNTAX_DEEPEST_BRACES = 32, /* and blocks */
    SYNTAX_OPEN_BLOCK = 'e',    /* see `unclosed` */
};

struct slice {
    const char *start;
    size_t length;
};

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice.length == strlen(text) && memcmp(slice.start, text, slice.length) == 0;
}

enum statement_kind {
    STATEMENT_COMMAND,
    STATEMENT_ASSIGNMENT, /* NAME=WORD; the arguments start with the sign */
    STATEMENT_FUNCTION,   /* NAME() { ... } */
};

struct statement {
    enum statement_kind kind;
    struct slice name; /* empty if the text holds no further statement */
    struct slice arguments;
    struct slice body;       /* `start` is NULL if there is none */
    struct slice tail;       /* a redirection after the end of a block */
    struct slice after_name; /* the arguments and the body, as typed */
    const char *next;        /* where the following statement may start */
    /* The quote, brace, backslash or SYNTAX_OPEN_BLOCK that the text ends inside of, or 0. More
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

/* The same in the body of a block, where `then`, `do` and `else` are statements by themselves. */
struct error *syntax_scan_in_block(const struct syntax_rules *rules, const char *text,
                                   struct statement *statement);

/* Whether the word divides or ends a block. */
bool syntax_is_keyword(struct slice name);
bool syntax_is_identifier(const char *text);

/* The length of the {FIRST..LAST} at the start of `text`, or 0. */
size_t syntax_range_length(const char *text);

/* Whether the arguments of `echo` are written for gdb: they have a `\n` that is not in quotes. */
bool syntax_is_escaped_message(const char *text);

/* The length of the command name at the start of `text`. A name ends before
 * punctuation, as in `x/4X` and `p*next`. */
size_t syntax_name_length(const char *text);
