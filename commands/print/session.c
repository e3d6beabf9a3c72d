#include "commands/print/state.h"

#include "commands/shell/words.h"
#include "common/file.h"
#include "common/symbols/cache.h"
#include "common/symbols/source_file.h"
#include "common/text.h"

enum { PROGRESS_STEPS = 1000 };

static void show_progress(void *context, double fraction)
{
    struct print_session *session = context;
    if (fraction < 1) {
        terminal_progress_update(&session->progress, fraction * PROGRESS_STEPS, PROGRESS_STEPS);
        return;
    }
    terminal_progress_finish(&session->progress);
    session->progress = (struct terminal_progress){.label = "Reading"};
}

static void start_analysis(struct print_session *session)
{
    struct analysis_options options = {.buildid_directory = session->buildid_directory,
                                       .progress = show_progress,
                                       .progress_context = session};
    session->view.analysis = analysis_create(&options);
}

struct print_session *print_session_create(const char *buildid_directory)
{
    struct print_session *session = memory_allocate(sizeof *session);
    session->buildid_directory = string_copy(buildid_directory) ?: symbols_cache_default_folder();
    session->output = stdout;
    session->progress.label = "Reading";
    session->view.sources = source_files_create();
    start_analysis(session);
    session->shell = shell_create("cdbx-print", SHELL_PREFIXES, session);
    print_add_report_commands(session);
    shell_add_commands(session->shell, "Selections", print_selection_commands);
    shell_add_commands(session->shell, "Settings", print_setting_commands);
    shell_add_commands(session->shell, "Files", print_file_commands);
    return session;
}

struct error *print_close_output(struct print_session *session)
{
    if (session->keeps_output_open)
        session->output_path = NULL;
    session->keeps_output_open = false;

    AUTO_FREE char *path = TAKE(session->output_path);
    FILE *output = session->output;
    session->output = stdout;
    return path ? file_close_written(output, path) : NULL;
}

struct error *print_session_destroy(struct print_session *session)
{
    struct error *error = print_close_output(session);
    shell_destroy(session->shell);
    view_deinit(&session->view);
    ARRAY_DEINIT(&session->report_commands);
    string_array_deinit(&session->shown_warnings);
    free(session->buildid_directory);
    free(session);
    return error;
}

struct error *print_session_add(struct print_session *session, const char *path)
{
    const struct catalog *catalog = analysis_catalog(session->view.analysis);
    size_t known = catalog->experiments.count;
    TRY(analysis_add(session->view.analysis, path));
    for (size_t i = known; i < catalog->experiments.count; i++)
        if (catalog->experiments.items[i].archive)
            source_files_add_store(session->view.sources, catalog->experiments.items[i].archive);
    return NULL;
}

void print_session_clear(struct print_session *session)
{
    bool hide_external = session->view.selection.hide_external;
    analysis_destroy(session->view.analysis);
    selection_deinit(&session->view.selection);
    session->view.selection.hide_external = hide_external;
    string_array_deinit(&session->shown_warnings);
    start_analysis(session);
}

struct shell *print_session_shell(struct print_session *session)
{
    return session->shell;
}

struct view *print_session_view(struct print_session *session)
{
    return &session->view;
}

struct error *print_update(struct print_session *session)
{
    if (!analysis_catalog(session->view.analysis)->experiments.count)
        return error_format("no experiment was named; give one last, as in "
                            "`cdbx-print -functions test.1.er`");
    return analysis_update(session->view.analysis);
}

char *print_argument(const struct invocation *call)
{
    return words_join(call->argc - 1, call->argv + 1);
}

void print_complete_function(struct shell *shell, struct completion *completion)
{
    const struct print_session *session = shell_context(shell);
    error_destroy(analysis_update(session->view.analysis));
    ARRAY_FOREACH(function, &analysis_stacks(session->view.analysis)->functions)
        if (function->object != NO_OBJECT)
            completion_offer(completion, function->name);
}

static const char *without_dashes(const char *word)
{
    return word + MIN(strspn(word, "-"), 2);
}

/* Whether a word that could be an optional argument is something else. */
static bool ends_arguments(struct print_session *session, const char *word, bool is_dashed)
{
    if (*word == '-' || text_ends_with(word, ".er") || text_ends_with(word, ".er/") ||
        text_ends_with(word, ".erg"))
        return true;
    const struct command *command;
    AUTO_ERROR struct error *error = shell_find_command(session->shell, word, &command);
    return !is_dashed && !error && !strcmp(command->name, word);
}

struct error *print_session_measure_command(struct print_session *session, int argc,
                                            char *const *argv, int *count)
{
    const struct command *command;
    TRY(shell_find_command(session->shell, without_dashes(argv[0]), &command));
    bool is_dashed = *argv[0] == '-' || !strcmp(command->name, "help");
    *count = 1;
    /* Each word of the command's first form is one argument. */
    for (const char *form = command->arguments ?: ""; *form && *form != '\n';
         form += strcspn(form, " \n"), form += *form == ' ') {
        if (*form == '[' && (*count == argc || ends_arguments(session, argv[*count], is_dashed)))
            break;
        if (*count == argc)
            return command_usage_error(command);
        ++*count;
    }
    return NULL;
}

/* Any other command may lead to any report, as `script` and `export html` do. */
static bool only_sets(const struct command *command)
{
    const struct command *const families[] = {print_setting_commands, print_selection_commands};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct command *known = families[i]; known->name; known++)
            if (known->run == command->run)
                return true;
    return !strcmp(command->name, "outfile");
}

struct error *print_session_plan(struct print_session *session, int argc, char *const *argv)
{
    bool has_report = false;
    for (int count; argc > 0; argc -= count, argv += count) {
        const struct command *command;
        TRY(shell_find_command(session->shell, without_dashes(argv[0]), &command));
        TRY(print_session_measure_command(session, argc, argv, &count));
        const struct report_kind *kind = print_report_of(command);
        has_report |= kind != NULL;
        if (kind ? !kind->needs_only_sums : !only_sets(command))
            return NULL;
    }
    if (has_report)
        analysis_skip_heap_course(session->view.analysis);
    return NULL;
}

struct error *print_session_run_words(struct print_session *session, int argc, char *const *argv)
{
    string_array_deinit(&session->shown_warnings);
    for (int count; argc > 0 && !shell_is_quitting(session->shell); argc -= count, argv += count) {
        TRY(print_session_measure_command(session, argc, argv, &count));
        AUTO_WORDS struct words words = {0};
        for (int i = 0; i < count; i++)
            words_add(&words, i ? argv[i] : without_dashes(argv[i]));
        TRY(shell_run_words(session->shell, words.count, words.items));
    }
    return NULL;
}

struct error *print_session_conclude(struct print_session *session)
{
    const struct view *view = &session->view;
    bool must_check = view->has_fail_above && !session->has_checked_rise;
    if (must_check && !view->is_comparing)
        return error_format(
            "fail_above checked nothing: it needs `compare on` and two experiments");
    if (must_check || (view->is_comparing && !session->has_reported))
        TRY(shell_run_words(session->shell, 1, (char *[]){"functions"}));
    return NULL;
}

bool print_session_has_reported(const struct print_session *session)
{
    return session->has_reported;
}
