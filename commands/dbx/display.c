#include "commands/dbx/display.h"

#include "commands/dbx/completers.h"
#include "commands/dbx/examine.h"
#include "commands/dbx/id_ranges.h"
#include "commands/dbx/value_commands.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "engine/focus.h"

struct display {
    int id;
    char *arguments; /* of the command, for its options */
    char *text;
    char *function; /* the only one in which it is shown, if it names local variables */
    bool is_disabled;
};

struct displays {
    ARRAY(struct display) all;
    int last_id;
};

static const struct dbx_family family;

/* The length of a format in front that only `examine` has, as in /i or /4xw; or 0. */
static size_t memory_format_length(const char *arguments)
{
    size_t length = *arguments == '/' ? strcspn(arguments, " \t") : 0;
    return strcspn(arguments, "0123456789ibhwg") < length ? length : 0;
}

static void name_display(const struct display *display)
{
    result_number("id", display->id);
    result_text("expression", display->text);
    result_text("function", display->function);
    result_flag("enabled", !display->is_disabled);
}

static struct error *show_value(struct dbx *dbx, const struct display *display)
{
    CLEANUP(print_request_deinit) struct print_request request;
    TRY(print_request_init(&request, dbx, display->arguments));
    request.has_result_object = true;
    return print_expression(dbx, &request, display->text);
}

/* Returns false if the display does not apply here. */
static bool show_display(struct dbx *dbx, const struct display *display)
{
    if (display->is_disabled || !session_current_thread(dbx->session) ||
        (display->function &&
         strcmp(display->function, session_scope_function(dbx->session) ?: "") != 0))
        return false;
    struct expression_facts facts;
    if (error_occurred(session_inspect_expression(dbx->session, display->text, &facts)))
        return false;
    RESULT_ITEM("displays");
    name_display(display);
    AUTO_ERROR struct error *error = memory_format_length(display->arguments)
                                         ? examine_aside(dbx, display->arguments)
                                         : show_value(dbx, display);
    if (error) {
        result_text("problem", error->message);
        terminal_print(stdout, "%s\n", error->message);
    }
    return true;
}

static void show_displays(struct dbx *dbx)
{
    const struct displays *displays = dbx_state(dbx, &family);
    for (size_t i = 0; i < displays->all.count; i++)
        show_display(dbx, &displays->all.items[i]);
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

static struct error *add_display(struct dbx *dbx, const char *arguments, const char *text)
{
    struct displays *displays = dbx_state(dbx, &family);
    struct expression_facts facts;
    TRY(session_inspect_expression(dbx->session, text, &facts));
    const char *function =
        facts.uses_frame && !strchr(text, '`') ? session_scope_function(dbx->session) : NULL;
    ARRAY_PUSH(&displays->all, (struct display){0, string_copy(arguments), string_copy(text),
                                                .function = string_copy(function)});
    return NULL;
}

static struct error *run_display(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    struct displays *displays = dbx_state(dbx, &family);
    size_t first = displays->all.count;
    result_list("displays");
    if (!*call->text) {
        ARRAY_FOREACH(display, &displays->all) {
            RESULT_ITEM("displays");
            name_display(display);
            terminal_print(
                stdout, display->is_disabled ? "[%d] %s%s%s\n" : "(%d) %s%s%s\n", display->id,
                memory_format_length(display->arguments) ? display->arguments : display->text,
                display->function ? ", in " : "", display->function ?: "");
        }
        return NULL;
    }
    CLEANUP(print_request_deinit) struct print_request request;
    size_t skipped = memory_format_length(call->text);
    struct error *error = print_request_init(&request, dbx, call->text + skipped);
    if (skipped && request.expressions.count > 1)
        error = error ?: command_usage_error(call->command);
    ARRAY_FOREACH(text, &request.expressions)
        error = error ?: add_display(dbx, call->text, *text);
    if (error)
        keep_first(displays, first);
    for (size_t i = first; i < displays->all.count; i++) {
        displays->all.items[i].id = ++displays->last_id;
        if (!show_display(dbx, &displays->all.items[i])) {
            RESULT_ITEM("displays");
            name_display(&displays->all.items[i]);
        }
    }
    return error;
}

static struct error *remove_named(struct displays *displays, const char *name)
{
    size_t count = displays->all.count;
    struct id_range range = {0};
    id_range_parse(name, &range);
    for (size_t i = count; i-- > 0;)
        if (id_range_holds(range, displays->all.items[i].id) ||
            strcmp(name, displays->all.items[i].text) == 0)
            remove_display(displays, i);
    if (displays->all.count < count)
        return NULL;
    if (strcmp(name, "0") != 0 && strcmp(name, "all") != 0)
        return error_of_kind(ERROR_NOT_FOUND, "%s is not displayed; `display` lists what is", name);
    keep_first(displays, 0);
    return NULL;
}

static struct error *run_undisplay(struct shell *shell, const struct invocation *call)
{
    AUTO_WORDS struct words names = {0};
    if (!*call->text)
        words_add(&names, "all");
    else if (call->text[strspn(call->text, "0123456789 -")] || strstr(call->text, " -"))
        words_split_expressions(&names, call->text);
    else
        words_split(&names, shell, call->text, 0);
    ARRAY_FOREACH(name, &names)
        TRY(remove_named(dbx_state(dbx_of(shell), &family), *name));
    return NULL;
}

struct error *display_enable(struct dbx *dbx, char *const *numbers, bool enables)
{
    struct displays *displays = dbx_state(dbx, &family);
    do {
        struct id_range range = {1, INT_MAX};
        bool is_valid = !*numbers || id_range_parse(*numbers, &range), is_found = !*numbers;
        ARRAY_FOREACH(display, &displays->all) {
            if (is_valid && id_range_holds(range, display->id)) {
                display->is_disabled = !enables;
                is_found = true;
            }
        }
        if (!is_found)
            return error_of_kind(ERROR_NOT_FOUND, "there is no display %s; `display` lists them",
                                 *numbers);
    } while (*numbers && *++numbers);
    return NULL;
}

static void deinit(void *state)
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
            "in their function. With /i, a count or a size, it shows memory as `x` does.",
        .example = "display i, total\ndisplay/i $pc",
        .flags = COMMAND_RAW,
        .run = run_display,
        .complete = complete_expression,
    },
    {
        .name = "undisplay",
        .arguments = "NUMBER | EXPRESSION[, ...]\n[all]",
        .summary = "Stop displaying some expressions, or all",
        .example = "undisplay total",
        .flags = COMMAND_RAW,
        .run = run_undisplay,
    },
    {0},
};

static const struct dbx_family family = {.title = "Data",
                                         .order = 42,
                                         .commands = commands,
                                         .state_size = sizeof(struct displays),
                                         .deinit = deinit,
                                         .stop_shown = show_displays};
DBX_FAMILY(family);
