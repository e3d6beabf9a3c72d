#include "commands/print/question.h"

#include "commands/print/interpreter_state.h"

/* The number of words up to the end of the last command that asks for output. */
static struct error *measure_question(struct print_interpreter *interpreter, int argc,
                                      char *const *argv, int *length)
{
    *length = 0;
    for (int first = 0, count; first < argc; first += count) {
        const struct command *command;
        TRY(print_interpreter_parse(interpreter, argc - first, argv + first, &command, &count));
        if (print_report_of(command) || !strcmp(command->name, "export"))
            *length = first + count;
    }
    return NULL;
}

struct saved_settings {
    struct view view;
    enum print_mode mode;
    FILE *output;
    char *output_path;
};

/* The result keeps the original strings and arrays, and the interpreter goes on with copies. */
static struct saved_settings save_settings(struct print_interpreter *interpreter)
{
    struct view *view = interpreter->view;
    struct saved_settings saved = {*view, interpreter->mode, interpreter->output,
                                   interpreter->output_path};

    selection_copy(&view->selection, &saved.view.selection);
    view->metrics = string_copy(saved.view.metrics);
    view->sort = string_copy(saved.view.sort);
    view->columns = (metric_column_array){0};
    interpreter->keeps_output_open = true;
    return saved;
}

static struct error *restore_settings(struct print_interpreter *interpreter,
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
    return error;
}

struct error *question_ask(struct print_interpreter *interpreter, int argc, char *const *argv)
{
    int length;
    TRY(measure_question(interpreter, argc, argv, &length));
    if (length == 0)
        return print_interpreter_run_words(interpreter, argc, argv);

    struct saved_settings saved = save_settings(interpreter);
    struct error *error = print_interpreter_run_words(interpreter, argc - length, argv + length)
                              ?: print_interpreter_run_words(interpreter, length, argv);
    AUTO_ERROR struct error *closing_error = restore_settings(interpreter, &saved);
    return error ?: TAKE(closing_error);
}
