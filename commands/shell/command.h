/* The description of a command. Dispatch, `help`, tab completion and the test
 * of the manual all read it, so a command is described nowhere else. */
#pragma once

#include <stdbool.h>

#include "common/buffer.h"

struct completion;
struct shell;

enum command_flag {
    /* The arguments are an expression: quotes follow C, and the command gets
     * `text` alone, with `argc` 1. */
    COMMAND_RAW = 1 << 0,
    /* A `{ ... }` block, which may span lines, can end the command. */
    COMMAND_BODY = 1 << 1,
    /* The arguments are for a program: wildcards are expanded, and unquoted
     * redirections, `|` and `&` are words of their own, marked in
     * `is_operator`. */
    COMMAND_PROGRAM_WORDS = 1 << 2,
    /* The shell refuses any argument. */
    COMMAND_NO_ARGUMENTS = 1 << 3,
    /* The shell refuses the bare name. */
    COMMAND_NEEDS_ARGUMENTS = 1 << 4,
    /* A final `> FILE` or `>> FILE` takes the output; `argv` ends before it. */
    COMMAND_REDIRECTS = 1 << 5,
};

/* One use of a command. Valid until the command returns. */
struct invocation {
    const struct command *command;
    int argc;                /* argv[0] is the command's full name */
    char **argv;             /* unquoted and expanded; ends with NULL */
    const bool *is_operator; /* parallel to argv */
    const char *text;        /* the arguments as typed, trimmed, less the body */
    const char *body;        /* what stood between the braces, or NULL */
};

struct command {
    const char *name;
    const char *synonyms;                 /* other names, separated by spaces, or NULL */
    const char *arguments;                /* "[-h] [N]"; one line for each form; or NULL */
    const char *summary;                  /* one short line with no full stop */
    const char *help;                     /* further lines, wrapped by hand, or NULL */
    void (*add_help)(struct buffer *out); /* appends lines that come from other tables, or NULL */
    const char *example;                  /* one or more lines that a user could type */
    unsigned flags;
    const void *data; /* for commands that share one `run` */
    struct error *(*run)(struct shell *shell, const struct invocation *call);
    void (*complete)(struct shell *shell, struct completion *completion);
};

/* The error for arguments that fit none of the command's forms. */
struct error *command_usage_error(const struct command *command);

/* A request to complete the word before the cursor. */
struct completion {
    int argc; /* whole words before that word; argv[0] is the name */
    char **argv;
    const char *prefix; /* what has been typed of the word */
    struct words *matches;
};

/* Offers a candidate, which is copied, or ignored if it lacks the prefix. */
void completion_offer(struct completion *completion, const char *candidate);

/* Offers each word of a list separated by spaces or `|`. */
void completion_offer_words(struct completion *completion, const char *words);

/* Offers file names; fits `command.complete`. */
void completion_files(struct shell *shell, struct completion *completion);
