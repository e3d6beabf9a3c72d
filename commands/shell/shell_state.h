/* The inside of a shell, shared by the files of this folder alone. */
#pragma once

#include <uthash.h>

#include "commands/shell/shell.h"
#include "commands/shell/syntax.h"
#include "commands/shell/words.h"
#include "common/array.h"

enum { SHELL_DEEPEST_NESTING = 64 };

struct command_table {
    const char *title;
    const struct command *commands;
};

/* A command under its name or under one of its synonyms. */
struct command_name {
    char *name;
    const struct command *command;
    UT_hash_handle hh;
};

/* An alias or a variable. */
struct shell_definition {
    char *name;
    char *value;
    UT_hash_handle hh;
};

/* An alias is not expanded again inside its own expansion. */
struct expansion {
    const char *alias;
    const struct expansion *outer;
};

struct user_function {
    struct command command;
    char *name, *body, *help;
    char *path; /* NULL unless a file defined it */
    unsigned line;
    bool is_ksh;
    unsigned running_count;
    UT_hash_handle hh;
};

/* A running loop or function. The statements in its own text see it, and those of a function, file
 * or handler that it runs do not. */
struct shell_scope {
    const struct shell_scope *outer; /* NULL for a function */
    bool is_loop, is_ksh;
    const char *name;  /* of the function, or of the variable of a `for` */
    const char *value; /* of that variable */
    char *const *arguments;
    int argument_count;
};

/* The body of a function, or a part of a block. */
struct script_part {
    struct slice text;
    const char *path; /* or NULL */
    unsigned line;
    const struct shell_scope *scope;
    bool is_block; /* its place in an error stands for that of the statement that holds it */
};

/* While one is under way, no statement runs until its loop or function has taken it. */
enum shell_jump { JUMP_NONE, JUMP_BREAK, JUMP_CONTINUE, JUMP_RETURN };

struct repeat_state {
    struct buffer text; /* for the commands of the current line so far */
    char *continuation; /* see shell_repeat_as() */
    bool is_forbidden, is_repeating;
};

struct shell {
    const char *name;
    unsigned flags;
    void *context;
    struct shell_hooks hooks;

    ARRAY(struct command_table) tables;
    struct command_name *names;
    struct shell_vocabulary vocabulary;
    struct shell_definition *aliases;
    struct shell_definition *variables;
    struct shell_definition *texts; /* the user's variables that are not integers */
    struct user_function *functions;

    const struct expansion *expansion;
    struct script *script; /* the innermost that is running, or NULL */
    const struct shell_scope *scope;
    unsigned depth;         /* of commands and aliases, without blocks and functions */
    unsigned running_count; /* of all commands */
    unsigned call_depth, loop_depth;
    enum shell_jump jump;
    int function_status;
    bool ends_loops;

    bool is_typed; /* commands come from a terminal, and the shell has SHELL_SCRIPTING */
    struct repeat_state repeat;
    bool pages, is_paging;
    int system_input;
    bool (*cancels_system)(void *context); /* see system_shell_set_cancel() */
    void *cancel_context;
    bool echo;
    bool keeps_going;
    bool has_failed;    /* an error was reported and passed over */
    bool is_abandoning; /* the current error ends every script, even with `keeps_going` */
    bool is_quitting;
    int exit_status;
};

/* A NULL value removes the name. */
void definition_set(struct shell_definition **table, const char *name, const char *value);
const char *definition_get(const struct shell_definition *table, const char *name);

/* The flags of the command that a name or an alias leads to; fits syntax_rules. */
unsigned shell_flags_of(void *shell, struct slice name);

const struct shell_definition *shell_find_alias(const struct shell *shell, struct slice name);

/* The first word of `text` that names a command, or the end of `text`. */
const char *shell_inner_command(const struct shell *shell, const char *text);

/* statement.c */

struct error *shell_run_statement(struct shell *shell, const struct statement *statement);

/* Returns `error`, or if there is none and the user has interrupted, an ERROR_INTERRUPTED. */
struct error *shell_check_interrupt(struct shell *shell, struct error *error);

/* script.c */

/* Runs statements until one fails or jumps. */
struct error *script_run_part(struct shell *shell, const struct script_part *part);

/* Puts the place of a part of the running statement before the message. Passes NULL through. */
struct error *script_locate(struct shell *shell, const struct script_part *part,
                            struct error *error);

/* The file and line at which the body of the running statement starts. */
void script_body_place(const struct shell *shell, const struct statement *statement,
                       const char **path, unsigned *line);

/* conditions.c and blocks.c */

/* `text` has not been substituted yet. */
struct error *shell_test(struct shell *shell, const char *text, bool *is_true);
struct error *blocks_run_assignment(struct shell *shell, const struct statement *statement);

/* Starts the jump and returns true, if the statement is ksh's `break` or `continue`. */
bool blocks_take_jump(struct shell *shell, const struct statement *statement);

/* user_functions.c */

struct user_function *user_function_find(const struct shell *shell, struct slice name);
struct error *user_function_define(struct shell *shell, const char *name, const char *body,
                                   const char *path, unsigned line, bool is_ksh);
void user_functions_deinit(struct shell *shell);

/* That of the function which the running statement is in, or NULL. */
const struct shell_scope *shell_function_scope(const struct shell *shell);

/* Whether the statement is the `return` or `shift` of a ksh function; and running it. */
bool user_function_has_word(const struct shell *shell, const struct statement *statement);
struct error *user_function_run_word(struct shell *shell, const struct statement *statement);

/* repeat.c and pager.c */

/* For each typed line that starts a statement. Fills an empty one with what it repeats. */
void repeat_begin_line(struct shell *shell, struct buffer *line);
void repeat_note_command(struct shell *shell, const struct invocation *call);

/* Around each typed statement. */
void pager_begin(const struct shell *shell);
void pager_end(struct shell *shell);

extern const struct command help_commands[];
extern const struct command builtin_commands[];
extern const struct command alias_commands[];
extern const struct command block_commands[];
extern const struct command function_commands[];
extern const struct command redirection_commands[];
