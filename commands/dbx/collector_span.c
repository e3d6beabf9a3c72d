/* `collector span`. */
#include "commands/dbx/collector.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "engine/program_names.h"
#include "engine/variables.h"

#include <ctype.h>

static void show_means(struct session *session, size_t index)
{
    const char *obstacle = session_span_obstacle(session, index);
    if (!session_collection_status(session).is_open)
        return;
    result_text("means", obstacle ? "trap" : "probe");
    result_text("reason", obstacle);
    terminal_note("spans of %s are timed by %s%s", session_span(session, index)->function,
                  obstacle ? "trap: " : "probe", obstacle ?: "");
}

void collector_span_show(struct session *session)
{
    const struct span_request *request;
    size_t i = 0;
    result_list("spans");
    for (; (request = session_span(session, i)); i++) {
        RESULT_ITEM("spans");
        result_text("function", request->function);
        result_text("until", request->until);
        result_text("label", request->label);
        terminal_print(stdout, "span %s%s%s%s%s\n", request->function,
                       request->until ? " -until " : "", request->until ?: "",
                       request->label ? " -label " : "", request->label ?: "");
        show_means(session, i);
    }
    if (i == 0)
        printf("span off\n");
}

/* A name such as `limit` is a subcommand only where the expression could end. */
static bool ends_label(const struct collector_line *line)
{
    const struct settings_words *words = &line->words;
    const char *word = collector_peek(line), *previous = words->words[words->next - 1];
    char last = *previous ? previous[strlen(previous) - 1] : '"';

    return !word || strcmp(word, "-until") == 0 ||
           (words->ends_list(word) && (isalnum((unsigned char)last) || strchr("_])\"", last)));
}

/* A label of several words is taken as it was typed, since splitting loses its C quotes. */
static char *take_label(struct collector_line *line)
{
    struct settings_words *words = &line->words;
    const char *start = line->call->text, *end = strchr(start, '\0');
    size_t first = words->next++;

    while (!ends_label(line))
        words->next++;
    if (words->next == first + 1)
        return string_copy(words->words[first]);
    for (size_t i = 0; i < first; i++)
        if (strcmp(words->words[i], "-label") == 0 && strstr(start, "-label"))
            start = strstr(start, "-label") + strlen("-label");
    for (size_t i = words->next; i < words->count; i++) {
        while (end > start && !isblank((unsigned char)end[-1]))
            end--;
        while (end > start && isblank((unsigned char)end[-1]))
            end--;
    }
    start += strspn(start, " \t");
    return string_copy_part(start, MAX(end, start) - start);
}

static struct error *take_options(struct collector_line *line, const char **until, char **label)
{
    struct settings_words *words = &line->words;

    for (const char *option; (option = collector_peek(line)) && *option == '-';) {
        bool is_until = strcmp(option, "-until") == 0 && !*until;

        if (!is_until && (strcmp(option, "-label") != 0 || *label))
            return error_of_kind(
                ERROR_USAGE,
                "unexpected %s; it takes one -until FUNCTION and one -label EXPRESSION", option);
        words->next++;
        if (!collector_peek(line))
            return error_of_kind(ERROR_USAGE, "%s needs %s", option,
                                 is_until ? "a function" : "an expression");
        if (is_until)
            *until = words->words[words->next++];
        else
            *label = take_label(line);
    }
    return *label ? error_prefix(session_check_syntax(*label), "-label") : NULL;
}

static struct error *run_off(struct collector_line *line)
{
    const char *function = collector_peek(line);
    const struct span_request *request = NULL;

    if (function && line->words.ends_list(function))
        function = NULL;
    for (size_t i = 0; function && (request = session_span(line->session, i)); i++)
        if (strcmp(request->function, function) == 0)
            break;
    if (function && !request)
        return error_of_kind(ERROR_NOT_FOUND,
                             "there are no spans of %s; \"collector span\" lists them", function);
    line->words.next += function != NULL;
    if (!line->is_trial)
        session_remove_span(line->session, function);
    return NULL;
}

/* Before a run, a function that is like none of the program's is most likely a library's. */
static struct error *add_span(struct session *session, const struct span_request *request)
{
    const char *missing;

    TRY(session_add_span(session, request, &missing));
    if (!missing || !session_program(session))
        return NULL;

    AUTO_FREE char *near = session_nearest_name(session, NAMES_FUNCTIONS, missing);
    if (near && strcmp(near, missing) != 0)
        terminal_note("no function \"%s\" is loaded yet; did you mean \"%s\"?", missing, near);
    else if (session_pid(session))
        terminal_note("the span is pending until a library with the function \"%s\" is loaded",
                      missing);
    return NULL;
}

struct error *collector_span_run(struct collector_line *line)
{
    struct span_request request = {.function = collector_peek(line)};
    AUTO_FREE char *label = NULL;

    if (!request.function) {
        if (!line->is_trial)
            collector_span_show(line->session);
        return NULL;
    }
    line->words.next++;
    if (strcmp(request.function, "off") == 0)
        return run_off(line);
    if (*request.function == '-')
        return error_of_kind(ERROR_USAGE,
                             "the function comes first, as in: span handle -label request->id");
    TRY(take_options(line, &request.until, &label));
    if (request.until && strcmp(request.until, request.function) == 0)
        return error_of_kind(ERROR_USAGE, "-until must name another function");
    request.label = label;
    return line->is_trial ? NULL : add_span(line->session, &request);
}
