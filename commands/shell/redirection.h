/* Sends the output of one command to a file, or to a command of the system's shell. */
#pragma once

#include "commands/shell/shell.h"
#include "commands/shell/standard_output.h"

/* Zeroed, it redirects nothing. */
struct output_redirection {
    bool is_open;
    int file;
    char *reader; /* the command that reads `file` at the end, or NULL */
    struct diversion earlier;
};

/* Where `> FILE`, `>> FILE` or `| COMMAND` starts in the arguments of a command that has `flags`,
 * or the end of `text`. */
const char *redirection_find(struct shell *shell, const char *text, unsigned flags);

/* `text` is what redirection_find() gave. */
struct error *redirection_begin(struct shell *shell, const char *text,
                                struct output_redirection *result);

/* Puts standard output back, and runs the reader of a pipe. Returns `outcome`, which is that of the
 * command, or else an error of its own. */
struct error *redirection_end(struct shell *shell, struct output_redirection *redirection,
                              struct error *outcome);
