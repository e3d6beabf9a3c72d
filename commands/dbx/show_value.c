/* How a value is laid out: its number and name, its colours, and how much of it a window takes. */
#include "commands/dbx/fields.h"
#include "commands/dbx/value_commands.h"

#include "commands/dbx/highlight.h"
#include "commands/shell/standard_output.h"
#include "commands/shell/terminal.h"
#include "engine/machine_state.h"
#include "engine/user_variables.h"

#include <inttypes.h>

enum { USUAL_HEIGHT = 24, SPARE_ROWS = 3, LEAST_ROWS = 2, LISTED_STRING = 200 };

static void show_hint(const char *text)
{
    if (terminal_is_screen(stdout)) {
        terminal_print_styled(stdout, TERMINAL_DIM, "(%s)", text);
        putchar('\n');
    } else if (!results_are_wanted()) {
        terminal_note("%s", text);
    }
}

static void name_variable(struct dbx *dbx, const struct print_request *request,
                          variable_handle variable, uint64_t number)
{
    RESULT_ITEM(request->has_result_object ? NULL : "values");
    fields_of_variable(dbx->session, variable, &request->format);
    if (number)
        result_count("history", number);
}

static void name_shell_variable(const struct print_request *request, const char *name,
                                const char *value)
{
    RESULT_ITEM(request->has_result_object ? NULL : "values");
    result_text("name", name);
    result_text("value", value);
}

struct error *print_variable(struct dbx *dbx, const struct print_request *request,
                             variable_handle variable)
{
    struct format_options format = request->format;
    struct variable_info info;
    AUTO_BUFFER struct buffer label = {0};
    AUTO_FREE char *shown = NULL;
    bool is_too_deep = false;
    uint64_t number = 0;
    TRY(session_variable(dbx->session, variable, &info));
    if (request->is_recorded && info.kind != TYPE_VOID)
        TRY(session_record_value(dbx->session, variable, format.children.dynamic_types, &number));
    bool is_message = *info.name == '"' && info.kind == TYPE_ARRAY;
    bool has_name = !request->has_no_name && !is_message;
    if (number && has_name && terminal_is_screen(stdout))
        buffer_format(&label, "$%" PRIu64 " = ", number);
    format.bare_strings |= is_message && !request->ends_no_line;
    format.first_column = label.size + (has_name ? strlen(info.name) + strlen(" = ") : 0);
    format.is_too_deep = &is_too_deep;
    TRY(session_format_variable(dbx->session, variable, &format, &shown));
    name_variable(dbx, request, variable, number);
    if (label.size)
        terminal_print_styled(stdout, TERMINAL_DIM, "%s", label.bytes);
    if (has_name)
        terminal_print(stdout, "%s = ", info.name);
    if (format.bare_strings)
        terminal_print(stdout, "%s", shown);
    else
        highlight_print_value(shown);
    if (request->ends_no_line)
        return NULL;
    putchar('\n');
    if (is_too_deep)
        show_hint("`print -L` shows every level; `dbxenv output_max_depth` sets the limit");
    return NULL;
}

struct error *print_expression(struct dbx *dbx, const struct print_request *request,
                               const char *text)
{
    const char *of_shell = *text == '$' ? shell_variable(dbx->shell, text + 1) : NULL;
    if (of_shell && !request->has_no_name && !request->format.letter &&
        !session_is_register(text + 1) && !session_has_variable(dbx->session, text + 1)) {
        name_shell_variable(request, text, of_shell);
        terminal_print(stdout, "%s = %s\n", text, of_shell);
        return NULL;
    }
    if (strchr(text, '(')) /* A function that is called may print, or block. */
        standard_output_flush();
    variable_handle variable;
    TRY(session_evaluate(dbx->session, NULL, text, EVALUATE_TO_SHOW, &variable));
    struct error *error = print_variable(dbx, request, variable);
    session_release_variables(dbx->session, variable);
    return error;
}

/* The end of the first `rows` lines, or NULL if there are no more than those. */
static char *end_of_rows(char *text, size_t rows)
{
    char *end = strchr(text, '\n');
    while (end && --rows > 0)
        end = strchr(end + 1, '\n');
    return end;
}

/* Gives as many levels of the value as fit in `rows`; or if none does, the start of the first. */
static struct error *format_within(struct dbx *dbx, variable_handle variable,
                                   struct format_options format, size_t rows, char **result,
                                   bool *is_cut)
{
    unsigned most_depth = format.max_depth;
    bool is_too_deep = true;
    format.is_too_deep = &is_too_deep;
    for (format.max_depth = 1; is_too_deep && format.max_depth <= most_depth; format.max_depth++) {
        AUTO_FREE char *text = NULL;
        is_too_deep = false;
        TRY(session_format_variable(dbx->session, variable, &format, &text));
        char *end = end_of_rows(text, rows);
        if (end) {
            *is_cut = true;
            *result = *result ?: string_format("%.*s ...", (int)(end - text), text);
            return NULL;
        }
        free(*result);
        *result = TAKE(text);
    }
    *is_cut |= is_too_deep;
    return NULL;
}

/* The rows that each structure or array may take, once every scalar has its own. */
static size_t share_rows(struct dbx *dbx, const variable_handle_array *variables)
{
    long rows = (terminal_height(stdout) ?: USUAL_HEIGHT) - SPARE_ROWS, large_count = 0;
    ARRAY_FOREACH(variable, variables) {
        struct variable_info info = {0};
        error_destroy(session_variable(dbx->session, *variable, &info));
        if (info.kind == TYPE_STRUCT || info.kind == TYPE_ARRAY || info.kind == TYPE_REFERENCE)
            large_count++;
        else
            rows--;
    }
    return MAX(rows / MAX(large_count, 1), LEAST_ROWS);
}

static void print_with_margin(const char *margin, const char *name, const char *value)
{
    AUTO_BUFFER struct buffer shifted = {0};
    for (; *value; value++) {
        buffer_append_char(&shifted, *value);
        if (*value == '\n')
            buffer_append_string(&shifted, margin);
    }
    terminal_print(stdout, "%s%s = ", margin, name);
    highlight_print_value(buffer_string(&shifted));
    putchar('\n');
}

struct error *print_variables(struct dbx *dbx, const variable_handle_array *variables,
                              const char *margin, const char *list)
{
    struct format_options format = print_default_format(dbx);
    bool fits_window = format.width && format.max_depth && terminal_is_screen(stdout);
    bool is_cut = false;
    size_t rows = fits_window ? share_rows(dbx, variables) : 0;
    format.width -= MIN(format.width / 2, strlen(margin) + (fits_window ? strlen(" ...") : 0));
    if (fits_window)
        format.max_string = MIN(format.max_string, LISTED_STRING);
    ARRAY_FOREACH(variable, variables) {
        struct variable_info info;
        AUTO_FREE char *shown = NULL;
        bool is_too_deep = false;
        TRY(session_variable(dbx->session, *variable, &info));
        format.first_column = strlen(info.name) + strlen(" = ");
        format.is_too_deep = &is_too_deep;
        TRY(fits_window ? format_within(dbx, *variable, format, rows, &shown, &is_cut)
                        : session_format_variable(dbx->session, *variable, &format, &shown));
        RESULT_ITEM(list);
        fields_of_variable(dbx->session, *variable, &format);
        print_with_margin(margin, info.name, shown);
        is_cut |= is_too_deep;
    }
    if (is_cut)
        show_hint("`print NAME` shows more of one; `dbxenv output_max_depth 0` shows all");
    return NULL;
}
