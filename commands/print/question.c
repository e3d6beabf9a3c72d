#include "commands/print/question.h"

#include "commands/print/state.h"

static bool asks_for_output(struct print_session *session, const char *word)
{
    const struct command *command;
    AUTO_ERROR struct error *error =
        shell_find_command(session->shell, word + strspn(word, "-"), &command);
    if (error)
        return false;
    ARRAY_FOREACH(report, &session->report_commands)
        if (report->name && strcmp(report->name, command->name) == 0)
            return true;
    return strcmp(command->name, "export") == 0;
}

/* The number of words up to the end of the last command that asks for output. */
static struct error *measure_question(struct print_session *session, int argc, char *const *argv,
                                      int *length)
{
    *length = 0;
    for (int first = 0, count; first < argc; first += count) {
        TRY(print_session_measure_command(session, argc - first, argv + first, &count));
        if (asks_for_output(session, argv[first]))
            *length = first + count;
    }
    return NULL;
}

/* Gives the session copies of the settings that own memory; the returned value keeps the others. */
static struct print_session lend_settings(struct print_session *session)
{
    struct print_session saved = *session;
    selection_copy(&session->view.selection, &saved.view.selection);
    session->view.metrics = string_copy(saved.view.metrics);
    session->view.sort = string_copy(saved.view.sort);
    session->view.columns = (metric_column_array){0};
    session->keeps_output_open = true;
    return saved;
}

static struct error *restore_settings(struct print_session *session, struct print_session *saved)
{
    struct error *error = print_close_output(session);
    selection_deinit(&session->view.selection);
    free(session->view.metrics);
    free(session->view.sort);
    ARRAY_DEINIT(&session->view.columns);
    session->view = saved->view;
    session->mode = saved->mode;
    session->output = saved->output;
    session->output_path = saved->output_path;
    return error;
}

struct error *question_ask(struct print_session *session, int argc, char *const *argv)
{
    int length;
    TRY(measure_question(session, argc, argv, &length));
    if (length == 0)
        return print_session_run_words(session, argc, argv);

    struct print_session saved = lend_settings(session);
    struct error *error = print_session_run_words(session, argc - length, argv + length)
                              ?: print_session_run_words(session, length, argv);
    AUTO_ERROR struct error *closing_error = restore_settings(session, &saved);
    return error ?: TAKE(closing_error);
}
