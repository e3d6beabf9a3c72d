/* What the print commands share. */
#pragma once

#include "analyzer/reports/report.h"
#include "commands/print/interpreter.h"
#include "commands/shell/terminal.h"

enum print_mode { PRINT_TEXT, PRINT_CSV, PRINT_JSON };

struct print_interpreter {
    struct shell *shell;
    struct view *view;
    enum print_mode mode;
    FILE *output;
    char *output_path;      /* NULL for standard output */
    bool keeps_output_open; /* `output` and its path are borrowed, so must not be closed */
    struct terminal_progress progress;
    ARRAY(struct command) report_commands;
    string_array shown_warnings;
    bool has_reported, has_checked_rise;
    bool may_wait, takes_newest; /* see print_interpreter_stand_alone() */
    size_t drawn_width;          /* of the screen, while `watch` has `output` lead to memory */
};

extern const struct command print_setting_commands[];
extern const struct command print_selection_commands[];
extern const struct command print_file_commands[];

/* Makes a command of each registered report. */
void print_add_report_commands(struct print_interpreter *interpreter);

/* NULL if the command is not a report. */
const struct report_kind *print_report_of(const struct command *command);

/* Reads what is new in the experiments; fails if there are none. */
MUST_USE struct error *print_update(struct print_interpreter *interpreter);
/* Prints `text` on one line, whatever names it holds, with terminal_note or terminal_warning. */
void print_sentence(void (*print)(const char *format, ...), const char *text);
/* Prints on standard error the warnings of the experiments that have not been shown yet. */
void print_new_warnings(struct print_interpreter *interpreter);
MUST_USE struct error *print_close_output(struct print_interpreter *interpreter);

/* The arguments of a command as one text, since names and labels may hold blanks. */
char *print_argument(const struct invocation *call);
void print_complete_function(struct shell *shell, struct completion *completion);

/* The columns of the terminal that text goes to, or 0. */
size_t print_screen_width(const struct print_interpreter *interpreter);

/* Whether a command is a report, an export or the like. */
bool print_asks_question(const struct command *command);
/* Runs the settings and selections that follow the last report, and then the other commands. */
MUST_USE struct error *print_run_settings_first(struct print_interpreter *interpreter, int argc,
                                                char *const *argv);

struct saved_settings {
    struct view view;
    enum print_mode mode;
    FILE *output;
    char *output_path;
    bool keeps_output_open;
};

/* The result keeps the original strings and arrays, and the interpreter goes on with copies. */
struct saved_settings print_save_settings(struct print_interpreter *interpreter);
MUST_USE struct error *print_restore_settings(struct print_interpreter *interpreter,
                                              const struct saved_settings *saved);

struct error *print_run_watch(struct shell *shell, const struct invocation *call);
