#include "commands/dbx/handler_changes.h"

#include "commands/dbx/completers.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/handler_syntax.h"
#include "commands/shell/words.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/focus.h"
#include "engine/variables.h"

#include <inttypes.h>

static struct error *run_delete(struct shell *shell, const struct invocation *call)
{
    AUTO_ARRAY handler_info_array handlers = {0};
    if (strlen(call->argv[1]) >= strlen("disp") && text_starts_with("display", call->argv[1])) {
        AUTO_FREE char *numbers = words_join(call->argc - 2, call->argv + 2);
        return dbx_run_formatted(shell, "undisplay %s", *numbers ? numbers : "all");
    }
    bool has_noun = *call->argv[1] && text_starts_with("breakpoints", call->argv[1]);
    if (has_noun && call->argc == 2)
        return shell_run_text(shell, "delete all");
    TRY(handler_list_parse(session_of(shell), call->argv + 1 + has_noun, &handlers));
    ARRAY_FOREACH(handler, &handlers)
        session_delete_handler(session_of(shell), handler->id);
    return NULL;
}

/* `*file` owns the name of the place's file. */
static struct error *parse_cleared(struct session *session, const char *text,
                                   struct handler_place *place, char **file)
{
    const char *current_file = session_source_position(session).file, *colon = strrchr(text, ':');
    if (*text == '*')
        return session_evaluate_integer(session, text + 1, &place->address);
    if (text_is_number(colon ? colon + 1 : text)) {
        TRY(event_syntax_parse_line(text, current_file, file, &place->line));
        place->file = *file ?: current_file;
    } else if (*text) {
        place->function = event_syntax_split_function(text, file);
        place->file = *file;
    } else if (!session_current_thread(session)) {
        return error_of_kind(ERROR_STATE, "the program is not stopped anywhere; give a line");
    }
    return NULL;
}

static struct error *run_clear(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    AUTO_FREE char *text = words_join(call->argc - 1, call->argv + 1);
    AUTO_FREE char *file = NULL;
    struct handler_place place = {0};
    int cleared = 0;
    TRY(parse_cleared(session, *call->text == '*' ? call->text : text, &place, &file));
    HANDLER_FOREACH(handler, session) {
        if (!session_handler_is_at(session, handler.id, &place))
            continue;
        fields_of_handler(session, &handler);
        printf("cleared ");
        handler.caused_stop = false;
        handler_list_show(&handler);
        session_delete_handler(session, handler.id);
        cleared++;
    }
    if (cleared)
        return NULL;
    return error_of_kind(ERROR_NOT_FOUND, "there is no breakpoint %s%s; \"status\" lists them",
                         place.function ? "at the start of "
                         : place.line   ? "at that line"
                         : *text        ? "at that address"
                                        : "here",
                         place.function ? text : "");
}

static struct error *change_count(struct session *session, const struct invocation *call)
{
    AUTO_ARRAY handler_info_array handlers = {0};
    TRY(handler_list_add(session, call->argv[2], &handlers));
    if (handlers.count != 1 || call->argc > 4)
        return command_usage_error(call->command);
    struct handler_info handler = handlers.items[0];
    uint64_t limit = handler.request->limit;
    if (call->argc == 4) {
        TRY(handler_syntax_parse_limit(call->argv[3], &limit));
        session_set_handler_count(session, handler.id, handler.count, limit);
        return NULL;
    }
    fields_of_handler(session, &handler);
    if (limit == HANDLER_NEVER) {
        printf("%" PRIu64 "/infinity\n", handler.count);
    } else if (limit) {
        printf("%" PRIu64 "/%" PRIu64 "\n", handler.count, limit);
    } else {
        printf("%" PRIu64 "\n", handler.count);
    }
    return NULL;
}

/* -ignore and -times. */
static struct error *change_number(struct session *session, const struct invocation *call)
{
    AUTO_ARRAY handler_info_array handlers = {0};
    uint64_t number;
    if (call->argc != 4)
        return command_usage_error(call->command);
    TRY(handler_list_add(session, call->argv[2], &handlers));
    TRY(units_parse_count(call->argv[3], 0, INT64_MAX, &number));
    ARRAY_FOREACH(handler, &handlers) {
        if (strcmp(call->argv[1], "-ignore") == 0)
            session_set_handler_ignore_count(session, handler->id, number);
        else
            session_set_handler_times(session, handler->id, number);
    }
    return NULL;
}

/* `text` is ID [CONDITION], as it was typed. */
static struct error *change_condition(struct shell *shell, const char *text)
{
    AUTO_ARRAY handler_info_array handlers = {0};
    AUTO_WORDS struct words ids = {0};
    size_t length = strcspn(text, " \t");
    AUTO_FREE char *id = string_copy_part(text, length);
    const char *condition = text + length + strspn(text + length, " \t");
    uint64_t number;
    if (*id == '$' && !error_occurred(session_evaluate_integer(session_of(shell), id, &number))) {
        free(id);
        id = string_format("%" PRIu64, number);
    }
    words_split(&ids, shell, id, 0);
    TRY(handler_list_add(session_of(shell), ids.count ? ids.items[0] : "", &handlers));
    ARRAY_FOREACH(handler, &handlers)
        TRY(session_set_handler_condition(session_of(shell), handler->id,
                                          *condition ? condition : NULL));
    return NULL;
}

struct error *handler_changes_set_body(struct session *session, const handler_info_array *handlers,
                                       const char *body)
{
    bool is_blank = !body[strspn(body, "; \t\n")];
    ARRAY_FOREACH(handler, handlers)
        if (handler->request->action == HANDLER_TRACE)
            return error_of_kind(ERROR_USAGE,
                                 "handler %d is a trace, which runs no commands; use \"when\"",
                                 handler->id);
    ARRAY_FOREACH(handler, handlers)
        session_set_handler_body(session, handler->id,
                                 is_blank && handler->request->action == HANDLER_STOP ? NULL
                                                                                      : body);
    return NULL;
}

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words;
}

/* The options that take nothing but IDs. */
static struct error *change_each(struct session *session, const struct invocation *call)
{
    AUTO_ARRAY handler_info_array handlers = {0};
    const char *option = call->argv[1];
    TRY(handler_list_parse(session, call->argv + 2, &handlers));
    if (call->body)
        return handler_changes_set_body(session, &handlers, call->body);
    ARRAY_FOREACH(handler, &handlers) {
        if (strcmp(option, "-reset") == 0)
            session_set_handler_count(session, handler->id, 0, handler->request->limit);
        else if (strcmp(option, "-temp") == 0)
            session_make_handler_temporary(session, handler->id);
        else
            session_enable_handler(session, handler->id, strcmp(option, "-enable") == 0);
    }
    return NULL;
}

static struct error *run_handler(struct shell *shell, const struct invocation *call)
{
    const char *option = call->argc > 2 ? call->argv[1] : "";
    if ((strcmp(option, "-commands") == 0) != (call->body != NULL))
        return command_usage_error(call->command);
    if (strcmp(option, "-count") == 0)
        return change_count(session_of(shell), call);
    if (is_among(option, (const char *[]){"-ignore", "-times", NULL}))
        return change_number(session_of(shell), call);
    if (is_among(option,
                 (const char *[]){"-enable", "-disable", "-reset", "-temp", "-commands", NULL}))
        return change_each(session_of(shell), call);
    if (strcmp(option, "-if") == 0)
        return error_of_kind(ERROR_USAGE, "to change a condition, use \"condition ID EXPRESSION\"");
    return command_usage_error(call->command);
}

static struct error *run_condition(struct shell *shell, const struct invocation *call)
{
    return change_condition(shell, call->text);
}

static void complete_handler(struct shell *shell, struct completion *completion)
{
    if (completion->argc == 1)
        completion_offer_words(completion,
                               "-enable -disable -count -reset -temp -ignore -times -commands");
    else
        handler_list_complete(shell, completion);
}

static void complete_cleared(struct shell *shell, struct completion *completion)
{
    complete_source_file(shell, completion);
    if (*completion->prefix)
        complete_function(shell, completion);
}

static void complete_condition(struct shell *shell, struct completion *completion)
{
    (completion->argc == 1 ? handler_list_complete : complete_expression)(shell, completion);
}

static const struct command commands[] = {
    {
        .name = "delete",
        .arguments = "ID...|all|-temp",
        .summary = "Delete handlers",
        .example = "delete 2 4-6\ndelete all",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_delete,
        .complete = handler_list_complete,
    },
    {
        .name = "clear",
        .arguments = "[[FILE:]LINE | [FILE:]FUNCTION | *ADDRESS]",
        .summary = "Delete the breakpoints at a place, or where the program is stopped",
        .example = "clear main.c:42\nclear parse",
        .run = run_clear,
        .complete = complete_cleared,
    },
    {
        .name = "handler",
        .arguments = "-enable|-disable|-reset|-temp ID...|all\n-count ID [LIMIT]\n"
                     "-ignore|-times ID COUNT\n-commands ID... { COMMAND; ... }",
        .summary = "Turn handlers on or off, or change their counts or commands",
        .help = "  -ignore    pass over the next COUNT events\n"
                "  -times     disable the handler once it has fired COUNT times; 0 for never\n"
                "  -commands  replace the body of a \"when\", or run these after a \"stop\"",
        .example = "handler -disable 2-4\nhandler -ignore 3 100\nhandler -commands 2 { where 3; }",
        .flags = COMMAND_BODY,
        .run = run_handler,
        .complete = complete_handler,
    },
    {
        .name = "condition",
        .arguments = "ID [CONDITION]",
        .summary = "Change a handler's -if, or remove it",
        .example = "condition 2 depth > 3",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_condition,
        .complete = complete_condition,
    },
    {0},
};

static const struct dbx_family family = {.title = "Handlers", .order = 22, .commands = commands};
DBX_FAMILY(family);
