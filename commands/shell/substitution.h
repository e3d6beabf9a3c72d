/* Replaces `$` forms in the text of a statement, before its command sees it: the arguments of a
 * function, the variable of a `for`, the user's variables, `$[EXPRESSION]` and `$((ARITHMETIC))`.
 * words.c then expands the debugger's own variables and the environment's. */
#pragma once

#include "commands/shell/shell.h"

enum substitution_flag {
    /* The text will be split into words, so what is put in is quoted. Without this it is an
     * expression or a body, in which the evaluator reads numeric variables itself. */
    SUBSTITUTE_WORDS = 1 << 0,
    /* Replaces only what is gone once the function or loop has ended, in a text that runs later. */
    SUBSTITUTE_ONLY_SCOPE = 1 << 1,
    /* A variable that is not set stands for nothing, and does not stay as it is. */
    SUBSTITUTE_UNSET = 1 << 2,
    /* `$[` and `$((` stay, for the system's shell. */
    SUBSTITUTE_NO_EXPRESSIONS = 1 << 3,
};

struct error *substitution_append(struct shell *shell, const char *text, size_t length,
                                  unsigned flags, struct buffer *out);

/* Turns ksh's arithmetic into an expression: a name that is a variable, or is assigned to, gets a
 * `$`. Any other name is the program's. The caller frees the result. */
char *substitution_arithmetic(struct shell *shell, const char *text);
