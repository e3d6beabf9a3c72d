/* display and undisplay. */
#include "commands/dbx/expression_list.h"
#include "commands/dbx/print.h"
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"

struct display {
    int id;
    char *arguments; /* of the command, for its options */
    char *text;
    char *function; /* the only one in which it is shown, if it names local variables */
};

struct displays {
    ARRAY(struct display) all;
    int last_id;
};

static const struct session_family family;

static const char *visited_function(struct session *session)
{
    struct scope scope = visit_scope(session);
    struct symbols_frame place;
    return scope_function(&scope, &place) ? place.function->name : "";
}

static void show_display(struct session *session, const struct display *display)
{
    CLEANUP(print_request_deinit) struct print_request request = {0};
    if (!visit_frame(session) ||
        (display->function && strcmp(display->function, visited_function(session)) != 0))
        return;
    struct scope scope = visit_scope(session);
    struct expression *expression;
    AUTO_ERROR struct error *out_of_scope = expression_compile(&scope, display->text, &expression);
    expression_destroy(expression);
    if (out_of_scope)
        return;
    AUTO_ERROR struct error *error = print_request_init(&request, session, display->arguments)
                                         ?: print_expression(session, &request, display->text);
    if (error)
        terminal_print(stdout, "%s\n", error->message);
}

void show_displays(struct session *session)
{
    const struct displays *displays = session_state(session, &family);
    for (size_t i = 0; i < displays->all.count; i++)
        show_display(session, &displays->all.items[i]);
}

static void remove_display(struct displays *displays, size_t index)
{
    struct display *display = &displays->all.items[index];
    free(display->arguments);
    free(display->text);
    free(display->function);
    ARRAY_REMOVE(&displays->all, index);
}

static void keep_first(struct displays *displays, size_t count)
{
    while (displays->all.count > count)
        remove_display(displays, displays->all.count - 1);
}

static struct error *add_display(struct session *session, const char *arguments, const char *text)
{
    struct displays *displays = session_state(session, &family);
    struct scope scope = visit_scope(session);
    struct expression *expression;
    TRY(expression_compile(&scope, text, &expression));
    const char *function =
        expression_uses_frame(expression) && !strchr(text, '`') ? visited_function(session) : NULL;
    expression_destroy(expression);
    ARRAY_PUSH(&displays->all, (struct display){0, string_copy(arguments), string_copy(text),
                                                string_copy(function)});
    return NULL;
}

static struct error *run_display(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct displays *displays = session_state(session, &family);
    size_t first = displays->all.count;
    if (!*call->text) {
        ARRAY_FOREACH(display, &displays->all)
            terminal_print(stdout, "(%d) %s%s%s\n", display->id, display->text,
                           display->function ? ", in " : "", display->function ?: "");
        return NULL;
    }
    CLEANUP(print_request_deinit) struct print_request request;
    struct error *error = print_request_init(&request, session, call->text);
    ARRAY_FOREACH(text, &request.expressions)
        error = error ?: add_display(session, call->text, *text);
    if (error)
        keep_first(displays, first);
    for (size_t i = first; i < displays->all.count; i++) {
        displays->all.items[i].id = ++displays->last_id;
        show_display(session, &displays->all.items[i]);
    }
    return error;
}

static struct error *remove_named(struct displays *displays, const char *name)
{
    size_t count = displays->all.count;
    for (size_t i = count; i-- > 0;) {
        AUTO_FREE char *number = string_format("%d", displays->all.items[i].id);
        if (strcmp(name, number) == 0 || strcmp(name, displays->all.items[i].text) == 0)
            remove_display(displays, i);
    }
    if (displays->all.count < count)
        return NULL;
    if (strcmp(name, "0") != 0 && strcmp(name, "all") != 0)
        return error_format("%s is not displayed; `display` lists what is", name);
    keep_first(displays, 0);
    return NULL;
}

static struct error *run_undisplay(struct shell *shell, const struct invocation *call)
{
    CLEANUP(string_array_deinit) string_array names = {0};
    expression_list_split(call->text, &names);
    ARRAY_FOREACH(name, &names)
        TRY(remove_named(session_state(session_of(shell), &family), *name));
    return NULL;
}

static void deinit(UNUSED struct session *session, void *state)
{
    struct displays *displays = state;
    keep_first(displays, 0);
    ARRAY_DEINIT(&displays->all);
}

static const struct command commands[] = {
    {
        .name = "display",
        .arguments = "[[OPTION...] EXPRESSION[, ...]]",
        .summary = "Print expressions at every stop, or list those that are",
        .help =
            "It takes the options of `print`. An expression with local variables is shown only\n"
            "in their function.",
        .example = "display i, total",
        .flags = COMMAND_RAW,
        .run = run_display,
        .complete = visit_complete_expression,
    },
    {
        .name = "undisplay",
        .arguments = "NUMBER | EXPRESSION[, ...]\nall",
        .summary = "Stop displaying expressions",
        .example = "undisplay total",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_undisplay,
    },
    {0},
};

static const struct session_family family = {.title = "Data",
                                             .order = 42,
                                             .commands = commands,
                                             .state_size = sizeof(struct displays),
                                             .deinit = deinit};
SESSION_FAMILY(family);
