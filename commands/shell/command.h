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
    /* A final `> FILE`, `>> FILE` or `| COMMAND` takes the output, and the arguments end before it.
     * With COMMAND_RAW that holds only where the sign cannot be an operator. With SHELL_SCRIPTING,
     * every command that is split into words redirects, unless it has the next flag. */
    COMMAND_REDIRECTS = 1 << 5,
    /* `>` and `|` are the command's own. */
    COMMAND_OWNS_OPERATORS = 1 << 6,
    /* The statements that follow, up to `end`, are the body. Blocks may nest. */
    COMMAND_BLOCK = 1 << 7,
    /* The lines that follow, up to `end`, are the body, whatever they hold. Without
     * COMMAND_NEEDS_ARGUMENTS that is so only after the bare name. */
    COMMAND_TEXT_BLOCK = 1 << 8,
    /* Enter on an empty line runs it again: as it was typed, or with no arguments. */
    COMMAND_REPEATS = 1 << 9,
    COMMAND_REPEATS_BARE = 1 << 10,
    /* The arguments may end in another command, whose `$` names and `>` are its own. */
    COMMAND_RUNS_COMMAND = 1 << 11,
    /* The arguments are for the system's shell, which does its own arithmetic. */
    COMMAND_FOR_SYSTEM = 1 << 12,

    /* The other flags serve the language's own commands. */
    COMMAND_MESSAGE = 1 << 13,  /* `echo`; see syntax_is_escaped_message() */
    COMMAND_CONTROL = 1 << 14,  /* nothing is substituted in the arguments or the body */
    COMMAND_FUNCTION = 1 << 15, /* the user has defined it */

    /* It may end the process that is debugged, so it is never suggested for a mistyped name. */
    COMMAND_ENDS_RUN = 1 << 16,
};

/* One use of a command. Valid until the command returns. */
struct invocation {
    const struct command *command;
    int argc;                /* argv[0] is the command's full name */
    char **argv;             /* unquoted and expanded; ends with NULL */
    const bool *is_operator; /* parallel to argv */
    const char *text;        /* the arguments as typed, trimmed, less the body */
    const char *body;        /* what stood between the braces or before `end`, or NULL */
    const char *path;        /* of the file that holds the command, or NULL */
    unsigned body_line;      /* where the body starts in that file */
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
