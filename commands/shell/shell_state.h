/* The inside of a shell, shared by the files of this folder alone. */
#pragma once

#include <uthash.h>

#include "commands/shell/shell.h"
#include "commands/shell/syntax.h"
#include "commands/shell/words.h"
#include "common/array.h"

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

struct shell {
    const char *name;
    unsigned flags;
    void *context;
    struct shell_hooks hooks;

    ARRAY(struct command_table) tables;
    struct command_name *names;
    struct shell_definition *aliases;
    struct shell_definition *variables;

    const struct expansion *expansion;
    struct script *file; /* the innermost file of commands that is running, or NULL */
    unsigned depth;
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

struct error *shell_run_statement(struct shell *shell, const struct statement *statement);

extern const struct command help_commands[];
extern const struct command builtin_commands[];
extern const struct command alias_commands[];

/* The candidates for the word that ends `line`, sorted and distinct. Returns
 * the length of that word. */
size_t completion_for_line(struct shell *shell, const char *line, struct words *candidates);
