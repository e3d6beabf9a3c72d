#include "commands/print/interpreter_state.h"

#include "commands/print/newest_experiment.h"
#include "commands/shell/words.h"
#include "common/file.h"
#include "common/text.h"

enum { PROGRESS_STEPS = 1000 };

static void show_progress(void *context, double fraction)
{
    struct print_interpreter *interpreter = context;
    if (fraction < 1)
        terminal_progress_update(&interpreter->progress, fraction * PROGRESS_STEPS, PROGRESS_STEPS);
    else
        terminal_progress_finish(&interpreter->progress);
}

struct print_interpreter *print_interpreter_create(struct view *view)
{
    struct print_interpreter *interpreter = memory_allocate(sizeof *interpreter);
    interpreter->view = view;
    interpreter->output = stdout;
    interpreter->progress.label = "Reading";
    view->options.progress = show_progress;
    view->options.progress_context = interpreter;
    interpreter->shell = shell_create("cdbx-print", SHELL_PREFIXES, interpreter);
    print_add_report_commands(interpreter);
    shell_add_commands(interpreter->shell, "Selections", print_selection_commands);
    shell_add_commands(interpreter->shell, "Settings", print_setting_commands);
    shell_add_commands(interpreter->shell, "Files", print_file_commands);
    return interpreter;
}

struct error *print_close_output(struct print_interpreter *interpreter)
{
    if (interpreter->keeps_output_open)
        interpreter->output_path = NULL;
    interpreter->keeps_output_open = false;

    AUTO_FREE char *path = TAKE(interpreter->output_path);
    FILE *output = interpreter->output;
    interpreter->output = stdout;
    return path ? file_close_written(output, path) : NULL;
}

struct error *print_interpreter_destroy(struct print_interpreter *interpreter)
{
    struct error *error = print_close_output(interpreter);
    shell_destroy(interpreter->shell);
    interpreter->view->options.progress = NULL;
    ARRAY_DEINIT(&interpreter->report_commands);
    string_array_deinit(&interpreter->shown_warnings);
    free(interpreter);
    return error;
}

struct shell *print_interpreter_shell(struct print_interpreter *interpreter)
{
    return interpreter->shell;
}

void print_interpreter_stand_alone(struct print_interpreter *interpreter)
{
    interpreter->may_wait = interpreter->takes_newest = true;
}

struct error *print_interpreter_need_experiment(struct print_interpreter *interpreter)
{
    if (analysis_catalog(interpreter->view->analysis)->experiments.count)
        return NULL;
    AUTO_FREE char *newest = interpreter->takes_newest ? newest_experiment_find() : NULL;
    if (!newest)
        return error_of_kind(ERROR_STATE,
                             "no experiment was named%s; name an experiment last, as in "
                             "`cdbx-print -functions test.1.er`",
                             interpreter->takes_newest ? ", and this folder has none" : "");
    AUTO_FREE char *note = string_format("reading %s, the newest in this folder", newest);
    print_sentence(terminal_note, note);
    return view_add_experiment(interpreter->view, newest);
}

struct error *print_update(struct print_interpreter *interpreter)
{
    TRY(print_interpreter_need_experiment(interpreter));
    return analysis_update(interpreter->view->analysis);
}

char *print_argument(const struct invocation *call)
{
    return words_join(call->argc - 1, call->argv + 1);
}

void print_complete_function(struct shell *shell, struct completion *completion)
{
    const struct print_interpreter *interpreter = shell_context(shell);
    error_destroy(analysis_update(interpreter->view->analysis));
    ARRAY_FOREACH(function, &analysis_stacks(interpreter->view->analysis)->functions)
        if (function->object != NO_OBJECT)
            completion_offer(completion, function->name);
}

static const char *without_dashes(const char *word)
{
    return word + MIN(strspn(word, "-"), 2);
}

/* In release 0.1.0 these words were no commands, so `csingle open` asks about a function. */
static bool is_still_function(struct print_interpreter *interpreter, const char *word)
{
    static const char *const later[] = {"exclude", "frames",   "growth",   "io",
                                        "open",    "programs", "viewmode", "watch"};
    for (size_t i = 0; i < COUNT_OF(later); i++)
        if (!strcmp(word, later[i]))
            ARRAY_FOREACH(function, &analysis_stacks(interpreter->view->analysis)->functions)
                if (function_is_called(function, word))
                    return true;
    return false;
}

/* Whether `word`, which stands where an optional argument could, is instead a command or an
 * experiment. */
static bool ends_arguments(struct print_interpreter *interpreter, const char *word, bool is_dashed)
{
    if (*word == '-' || text_ends_with(word, ".er") || text_ends_with(word, ".er/") ||
        text_ends_with(word, ".erg"))
        return true;
    const struct command *command;
    return !is_dashed && !error_occurred(shell_find_command(interpreter->shell, word, &command)) &&
           !strcmp(command->name, word) && !is_still_function(interpreter, word);
}

struct error *print_interpreter_parse(struct print_interpreter *interpreter, int argc,
                                      char *const *argv, const struct command **result, int *count)
{
    TRY(shell_find_command(interpreter->shell, without_dashes(argv[0]), result));
    const struct command *command = *result;
    bool is_dashed = *argv[0] == '-' || !strcmp(command->name, "help");
    *count = 1;
    /* Each word of the command's first form is one argument. */
    for (const char *form = command->arguments ?: ""; *form && *form != '\n';
         form += strcspn(form, " \n"), form += *form == ' ') {
        if (*form == '[' &&
            (*count == argc || ends_arguments(interpreter, argv[*count], is_dashed)))
            break;
        if (*count == argc)
            return command_usage_error(command);
        ++*count;
    }
    return NULL;
}

/* Whether a command only changes a setting or a selection. Any other may lead to any report, as
 * `script` and `export html` do. */
static bool only_sets(const struct command *command)
{
    const struct command *const families[] = {print_setting_commands, print_selection_commands};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct command *known = families[i]; known->name; known++)
            if (known->run == command->run)
                return true;
    return !strcmp(command->name, "outfile");
}

struct error *print_interpreter_plan(struct print_interpreter *interpreter, int argc,
                                     char *const *argv)
{
    bool has_report = false;
    for (int count; argc > 0; argc -= count, argv += count) {
        const struct command *command;
        TRY(print_interpreter_parse(interpreter, argc, argv, &command, &count));
        const struct report_kind *kind = print_report_of(command);
        has_report |= kind != NULL;
        if (kind ? !kind->needs_only_sums : !only_sets(command))
            return NULL;
    }
    if (has_report)
        analysis_skip_heap_profile(interpreter->view->analysis);
    return NULL;
}

bool print_interpreter_only_sets(struct print_interpreter *interpreter, int argc, char *const *argv)
{
    for (int count; argc > 0; argc -= count, argv += count) {
        const struct command *command;
        if (error_occurred(print_interpreter_parse(interpreter, argc, argv, &command, &count)) ||
            !only_sets(command))
            return false;
    }
    return true;
}

static struct error *run_in_order(struct print_interpreter *interpreter, int argc,
                                  char *const *argv)
{
    for (int count; argc > 0 && !shell_is_quitting(interpreter->shell);
         argc -= count, argv += count) {
        const struct command *command;
        TRY(print_interpreter_parse(interpreter, argc, argv, &command, &count));
        if (command->run == print_run_watch)
            count = argc;
        AUTO_WORDS struct words words = {0};
        for (int i = 0; i < count; i++)
            words_add(&words, i ? argv[i] : without_dashes(argv[i]));
        TRY(shell_run_words(interpreter->shell, words.count, words.items));
    }
    return NULL;
}

struct error *print_interpreter_run_words(struct print_interpreter *interpreter, int argc,
                                          char *const *argv)
{
    string_array_deinit(&interpreter->shown_warnings);
    return run_in_order(interpreter, argc, argv);
}

struct error *print_interpreter_conclude(struct print_interpreter *interpreter)
{
    const struct view *view = interpreter->view;
    bool must_check = view->has_fail_above && !interpreter->has_checked_rise;
    if (must_check && !view->is_comparing)
        return error_format(
            "fail_above checked nothing: it needs `compare on` and two experiments");
    if (must_check || (view->is_comparing && !interpreter->has_reported))
        TRY(shell_run_words(interpreter->shell, 1, (char *[]){"functions"}));
    return NULL;
}

bool print_interpreter_has_reported(const struct print_interpreter *interpreter)
{
    return interpreter->has_reported;
}

bool print_asks_question(const struct command *command)
{
    return print_report_of(command) || !strcmp(command->name, "export") ||
           !strcmp(command->name, "open");
}

/* The number of words up to the end of the last command that asks for output. `watch` takes all
 * the words that follow it. */
static struct error *measure_question(struct print_interpreter *interpreter, int argc,
                                      char *const *argv, int *length)
{
    *length = 0;
    for (int first = 0, count; first < argc; first += count) {
        const struct command *command;
        TRY(print_interpreter_parse(interpreter, argc - first, argv + first, &command, &count));
        if (command->run == print_run_watch)
            count = argc - first;
        if (print_asks_question(command) || command->run == print_run_watch ||
            (*length && !strcmp(command->name, "script")))
            *length = first + count;
    }
    return NULL;
}

/* Whether a command matters only to the reports that follow it. */
static bool shapes_later_reports(const struct command *command, char *const *argv)
{
    if (!strcmp(command->name, "outfile") || !strcmp(command->name, "appendfile"))
        return strcmp(argv[1], "-") != 0;
    return only_sets(command) || !strcmp(command->name, "add_exp");
}

/* A selection may name what is in an experiment that the first words add, so those stay first. */
struct error *print_run_settings_first(struct print_interpreter *interpreter, int argc,
                                       char *const *argv)
{
    int length;
    TRY(measure_question(interpreter, argc, argv, &length));
    AUTO_WORDS struct words early = {0};
    AUTO_WORDS struct words others = {0};
    for (int first = 0, count; first < argc; first += count) {
        const struct command *command;
        TRY(print_interpreter_parse(interpreter, argc - first, argv + first, &command, &count));
        bool is_early = (!others.count && !strcmp(command->name, "add_exp")) ||
                        (length && first >= length && shapes_later_reports(command, argv + first));
        for (int i = 0; i < count; i++)
            words_add(is_early ? &early : &others, argv[first + i]);
    }
    TRY(run_in_order(interpreter, early.count, early.items));
    return run_in_order(interpreter, others.count, others.items);
}

/* The last use of the command among the words, or NULL. */
static char *const *find_last_use(struct print_interpreter *interpreter, int argc,
                                  char *const *argv, const struct command *wanted)
{
    char *const *found = NULL;
    for (int count; argc > 0; argc -= count, argv += count) {
        const struct command *command;
        if (error_occurred(print_interpreter_parse(interpreter, argc, argv, &command, &count)))
            break;
        if (command == wanted)
            found = argv;
    }
    return found;
}

/* A setting before the last report wins over the same setting after it, which may be there only to
 * undo the first. */
static struct error *warn_of_overridden(struct print_interpreter *interpreter, int argc,
                                        char *const *argv)
{
    int length;
    TRY(measure_question(interpreter, argc, argv, &length));
    for (int first = length, count; first < argc; first += count) {
        const struct command *command;
        TRY(print_interpreter_parse(interpreter, argc - first, argv + first, &command, &count));
        char *const *earlier = find_last_use(interpreter, length, argv, command);
        if (!earlier || count != 2 || !only_sets(command) ||
            !shapes_later_reports(command, argv + first))
            continue;
        AUTO_FREE char *text =
            string_format("`%s %s` had no effect on the last report, which follows `%s %s`",
                          argv[first], argv[first + 1], earlier[0], earlier[1]);
        print_sentence(terminal_warning, text);
    }
    return NULL;
}

struct error *print_interpreter_run_line(struct print_interpreter *interpreter, int argc,
                                         char *const *argv)
{
    TRY(print_run_settings_first(interpreter, argc, argv));
    return warn_of_overridden(interpreter, argc, argv);
}

struct saved_settings print_save_settings(struct print_interpreter *interpreter)
{
    struct view *view = interpreter->view;
    struct saved_settings saved = {*view, interpreter->mode, interpreter->output,
                                   interpreter->output_path, interpreter->keeps_output_open};

    selection_copy(&view->selection, &saved.view.selection);
    view->metrics = string_copy(saved.view.metrics);
    view->sort = string_copy(saved.view.sort);
    view->columns = (metric_column_array){0};
    interpreter->keeps_output_open = true;
    return saved;
}

struct error *print_restore_settings(struct print_interpreter *interpreter,
                                     const struct saved_settings *saved)
{
    struct view *view = interpreter->view;
    struct error *error = print_close_output(interpreter);

    selection_deinit(&view->selection);
    free(view->metrics);
    free(view->sort);
    ARRAY_DEINIT(&view->columns);
    *view = saved->view;
    interpreter->mode = saved->mode;
    interpreter->output = saved->output;
    interpreter->output_path = saved->output_path;
    interpreter->keeps_output_open = saved->keeps_output_open;
    return error;
}

struct error *print_interpreter_ask(struct print_interpreter *interpreter, int argc,
                                    char *const *argv)
{
    int length;
    TRY(measure_question(interpreter, argc, argv, &length));
    if (length == 0)
        return print_interpreter_run_words(interpreter, argc, argv);

    struct saved_settings saved = print_save_settings(interpreter);
    string_array_deinit(&interpreter->shown_warnings);
    struct error *error = print_run_settings_first(interpreter, argc, argv);
    AUTO_ERROR struct error *closing_error = print_restore_settings(interpreter, &saved);
    return error ?: TAKE(closing_error);
}
