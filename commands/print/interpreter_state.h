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
