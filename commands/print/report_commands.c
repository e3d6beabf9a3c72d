/* Runs the registered reports and prints them. */
#include "analyzer/reports/coverage.h"
#include "analyzer/reports/report.h"
#include "commands/print/interpreter_state.h"
#include "commands/print/printers.h"
#include "commands/shell/results.h"
#include "common/buffer.h"
#include "common/text.h"

#include <errno.h>

enum { USUAL_SCREEN_WIDTH = 120 }; /* for a terminal that does not know its size */

static bool has_string(const string_array *strings, const char *text)
{
    ARRAY_FOREACH(string, strings)
        if (!strcmp(*string, text))
            return true;
    return false;
}

void print_sentence(void (*print)(const char *format, ...), const char *text)
{
    AUTO_FREE char *line = text_safe(text);
    print("%s", line);
}

void print_new_warnings(struct print_interpreter *interpreter)
{
    ARRAY_FOREACH(warning, &analysis_catalog(interpreter->view->analysis)->warnings) {
        if (has_string(&interpreter->shown_warnings, *warning))
            continue;
        ARRAY_PUSH(&interpreter->shown_warnings, string_copy(*warning));
        print_sentence(terminal_warning, *warning);
    }
}

static void add_to_results(const struct report *report)
{
    AUTO_FREE char *json = NULL;
    size_t size;
    FILE *memory = open_memstream(&json, &size);
    if (!memory)
        abort();
    print_json(memory, report);
    fclose(memory);
    result_list("reports");
    result_json("reports", json);
}

size_t print_screen_width(const struct print_interpreter *interpreter)
{
    if (interpreter->mode != PRINT_TEXT)
        return 0;
    if (terminal_is_screen(interpreter->output))
        return terminal_width(interpreter->output) ?: USUAL_SCREEN_WIDTH;
    return interpreter->output_path ? 0 : interpreter->drawn_width;
}

struct error *print_interpreter_show(struct print_interpreter *interpreter,
                                     const struct report *report)
{
    if (interpreter->mode == PRINT_TEXT)
        print_text(interpreter->output, report, print_screen_width(interpreter));
    else
        (interpreter->mode == PRINT_CSV ? print_csv : print_json)(interpreter->output, report);
    if (results_are_wanted() && interpreter->mode == PRINT_JSON && interpreter->output == stdout)
        add_to_results(report);
    if (interpreter->mode == PRINT_CSV) {
        ARRAY_FOREACH(note, &report->notes)
            print_sentence(terminal_note, *note);
    }
    ARRAY_FOREACH(warning, &report->warnings)
        if (!has_string(&analysis_catalog(interpreter->view->analysis)->warnings, *warning))
            print_sentence(terminal_warning, *warning);
    if (fflush(interpreter->output) && interpreter->output_path) {
        struct error *error = error_system(errno, "cannot write %s", interpreter->output_path);
        error_destroy(print_close_output(interpreter));
        return error;
    }
    AUTO_FREE char *failure = report->failure ? text_safe(report->failure) : NULL;
    return failure ? error_format("%s", failure) : NULL;
}

static void note_selection(const struct selection *selection, struct report *report)
{
    AUTO_BUFFER struct buffer text = {0};
    for (int part = 0; part < SELECTION_PARTS; part++)
        if (selection->parts[part].description)
            buffer_format(&text, "; %s", selection->parts[part].description);
    if (selection->focus)
        buffer_format(&text, "; focus %s", selection->focus);
    if (selection->exclude)
        buffer_format(&text, "; exclude %s", selection->exclude);
    if (text.size)
        report_note(report, "Selection:%s", text.bytes + 1);
}

static struct error *run_report(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    const struct report_kind *kind = call->command->data;
    struct view *view = interpreter->view;
    interpreter->has_reported = true;
    TRY(print_update(interpreter));
    TRY(view_refresh(view));
    AUTO_FREE char *argument = call->argc > 1 ? print_argument(call) : NULL;
    AUTO_REPORT struct report report = {.name = kind->name, .argument = argument};
    view->is_for_screen = print_screen_width(interpreter);
    struct error *error = kind->build(view, &report);
    view->is_for_screen = false;
    /* A comparison checks each of its sides by itself. */
    if (!error && kind->shows_costs && !(view->is_comparing && kind->can_compare))
        error = coverage_check(view, &report);
    if (!error && kind->is_sorted)
        error = view_check_sort(view, &report);
    if (!error) {
        interpreter->has_checked_rise |=
            view->is_comparing && view->has_fail_above && kind->can_compare;
        if (view->is_comparing && !kind->can_compare)
            report_note(&report, "This report does not compare: it covers all the experiments.");
        note_selection(&view->selection, &report);
        ARRAY_FOREACH(warning, &analysis_catalog(view->analysis)->warnings)
            report_warn(&report, "%s", *warning);
        error = print_interpreter_show(interpreter, &report);
    }
    print_new_warnings(interpreter);
    return error;
}

const struct report_kind *print_report_of(const struct command *command)
{
    return command->run == run_report ? command->data : NULL;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct command *)left)->name, ((const struct command *)right)->name);
}

static struct command command_of(const struct report_kind *kind)
{
    struct command command = {.name = kind->name,
                              .synonyms = kind->synonyms,
                              .arguments = kind->argument,
                              .summary = kind->summary,
                              .help = kind->help,
                              .example = kind->example ?: kind->name,
                              .data = kind,
                              .run = run_report};
    if (!kind->argument)
        command.flags = COMMAND_NO_ARGUMENTS;
    else if (*kind->argument != '[')
        command.flags = COMMAND_NEEDS_ARGUMENTS;
    if (kind->argument && strstr(kind->argument, "FUNCTION"))
        command.complete = print_complete_function;
    return command;
}

static const struct command watch = {
    .name = "watch",
    .arguments = "SECONDS\nSECONDS COMMAND...",
    .summary = "Redraw the reports that follow, over the last interval",
    .help = "It is `top` for an open experiment, and ends with the recording or at Ctrl-C.\n"
            "With no report, it shows `functions`.",
    .example = "watch 2 limit 10 functions threads",
    .flags = COMMAND_NEEDS_ARGUMENTS,
    .run = print_run_watch,
};

void print_add_report_commands(struct print_interpreter *interpreter)
{
    REGISTRY_FOREACH(kind, reports)
        ARRAY_PUSH(&interpreter->report_commands, command_of(*kind));
    ARRAY_PUSH(&interpreter->report_commands, watch);
    ARRAY_SORT(&interpreter->report_commands, compare_names);
    ARRAY_PUSH(&interpreter->report_commands, (struct command){0});
    shell_add_commands(interpreter->shell, "Reports", interpreter->report_commands.items);
}
