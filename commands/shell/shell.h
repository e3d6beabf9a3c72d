/* An interpreter of the command language. It knows nothing of the debugger or
 * the analyzer: a program gives it a context and tables of commands. */
#pragma once

#include "commands/shell/command.h"

#include <stdint.h>

/* The heading in `help` of the commands that every shell has. */
#define SHELL_LANGUAGE_TITLE "The command language"

enum shell_flag {
    /* A command may be cut to a unique prefix. */
    SHELL_PREFIXES = 1 << 0,
    /* The shell has `alias` and `unalias`. */
    SHELL_ALIASES = 1 << 1,
    /* It has variables, blocks, functions and pipes, and Enter repeats. It needs every hook. */
    SHELL_SCRIPTING = 1 << 2,
};

/* `name` is the prompt and names the history file. A new shell already has
 * `help`, `echo` and `quit`. */
struct shell *shell_create(const char *name, unsigned flags, void *context);
void shell_destroy(struct shell *shell);
void *shell_context(const struct shell *shell);

/* Adds commands, which `help` lists under `title`. The table ends with an entry
 * that has no name, and must outlive the shell. */
void shell_add_commands(struct shell *shell, const char *title, const struct command *table);

/* Every start of `name` from `shortest` on stands for that command, unless it names another. */
struct shell_abbreviation {
    const char *shortest, *name;
};

/* What to do in place of commands that users know from elsewhere. */
struct shell_advice {
    const char *names; /* separated by spaces */
    const char *text;
};

/* Each table ends with a zeroed entry. */
struct shell_vocabulary {
    const struct shell_abbreviation *abbreviations;
    const struct shell_advice *advice;
};

void shell_set_vocabulary(struct shell *shell, const struct shell_vocabulary *vocabulary);

/* Finds a command by name, synonym or allowed prefix. The error suggests a
 * near name. */
struct error *shell_find_command(struct shell *shell, const char *name,
                                 const struct command **result);

/* Runs commands until one fails, and returns its error. Commands may call this
 * and the following functions, to a bounded depth. */
struct error *shell_run_text(struct shell *shell, const char *text);

/* The same, as a part of the function or loop that is running, whose names it may use. */
struct error *shell_run_in_scope(struct shell *shell, const char *text);

/* Run a script, given as text or as a file. An error in a file names the file
 * and the line. A failed command ends the script, unless the shell keeps going:
 * then its error is printed and the next command runs. A statement that cannot
 * be scanned, an interrupt and too deep a nesting end it in any case. */
struct error *shell_run_script(struct shell *shell, const char *text);
struct error *shell_run_file(struct shell *shell, const char *path);
void shell_set_keep_going(struct shell *shell, bool keep_going);

/* Runs one command whose words are already split; argv[0] is its name. */
struct error *shell_run_words(struct shell *shell, int argc, char *const *argv);

/* Runs commands from standard input until its end or `quit`, printing errors
 * as they come. Edits lines on a terminal, and never reads ahead elsewhere.
 * Returns false if the input was no terminal and any command has failed. */
bool shell_interact(struct shell *shell);

/* Prints the error, if any, and counts it as a failed command. */
void shell_fail(struct shell *shell, struct error *error);

/* Each gets the shell's context. */
struct shell_hooks {
    /* Blocks until `descriptor` is readable and returns true, or returns false when the user
     * interrupts. Lets a program keep its event loop going at the prompt. */
    bool (*wait)(void *context, int descriptor);
    /* Called after each command. True abandons every running script. It may call shell_quit(). */
    bool (*is_interrupted)(void *context);
    /* Called in a child, before it runs another program. */
    void (*before_exec)(void *context);
    /* Called before a command that was typed. An error keeps the command from running. */
    struct error *(*confirm)(void *context, const struct command *command);

    struct error *(*test)(void *context, const char *expression, bool *is_true);
    /* Gives the value as a word, which the caller frees, unless `word` is NULL. */
    struct error *(*evaluate)(void *context, const char *expression, char **word);
    bool (*is_expression)(void *context, const char *text);
    /* The variable `$name` of expressions as a word, which the caller frees; or NULL. */
    char *(*variable)(void *context, const char *name);
    /* Sets such a variable, or with NULL removes it. */
    struct error *(*set_integer)(void *context, const char *name, const int64_t *number);
};

void shell_set_hooks(struct shell *shell, struct shell_hooks hooks);

enum { SHELL_USUAL_STATUS = -1 };

/* Makes every running `shell_run_*` and `shell_interact` return after the
 * current command. */
void shell_quit(struct shell *shell, int status);
bool shell_is_quitting(const struct shell *shell);

/* The status given to `quit`, or else `usual`. */
int shell_exit_status(const struct shell *shell, int usual);

/* Whether a loop is running; and a way to end all that are, as an interrupt does. */
bool shell_is_looping(const struct shell *shell);
void shell_end_loops(struct shell *shell);

/* For a command that has passed over an error: an ERROR_INTERRUPTED if that error was to end every
 * running script. */
struct error *shell_check_abandoned(const struct shell *shell);

bool shell_has_function(const struct shell *shell, const char *name);

/* As `NAME=VALUE` does. A NULL value removes the variable. */
struct error *shell_assign(struct shell *shell, const char *name, const char *value);

/* For a command that repeats: makes Enter run `text` in its place, or nothing at all. */
void shell_repeat_as(struct shell *shell, const char *text);
void shell_forbid_repeat(struct shell *shell);

/* Whether long output of a typed command goes through the pager. */
void shell_set_paging(struct shell *shell, bool pages);

/* Asks at the terminal, and returns whether the answer was yes. */
bool shell_ask(struct shell *shell, const char *question);

/* The descriptor that commands of the system's shell read in place of standard input. */
void shell_set_system_input(struct shell *shell, int descriptor);

/* Whether each command is printed before it runs. */
void shell_set_echo(struct shell *shell, bool echo);

/* `$name` in the words of a command stands for the variable, or else for the
 * environment's. A NULL value removes it; an unset name gives NULL. */
void shell_set_variable(struct shell *shell, const char *name, const char *value);
const char *shell_variable(const struct shell *shell, const char *name);

/* Puts the variables in the environment: for a child between fork and exec. */
void shell_export_variables(const struct shell *shell);

/* Offers the names of commands; fits `command.complete`. */
void shell_complete_names(struct shell *shell, struct completion *completion);

/* Completes as if the words of `completion` from `first` on were a command of
 * `shell`: for a command whose arguments are a command. */
void shell_complete(struct shell *shell, const struct completion *completion, int first);

/* The candidates for the word that ends `line`, sorted and distinct. Returns
 * the length of that word. */
size_t completion_for_line(struct shell *shell, const char *line, struct words *candidates);
