#include "commands/dbx/handler_list.h"

#include "commands/dbx/fields.h"
#include "commands/dbx/handler_syntax.h"
#include "commands/dbx/id_ranges.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "engine/memory_tools.h"

#include <ctype.h>
#include <inttypes.h>

struct status_options {
    bool as_commands, shows_unlisted, shows_details, shows_only_watches;
};

static struct error *add_range(const struct session *session, const char *word,
                               handler_info_array *handlers)
{
    struct id_range range = {0};
    size_t count = handlers->count;
    if (isdigit((unsigned char)*word) && strchr(word, '.'))
        return error_of_kind(ERROR_USAGE, "the places of a handler have no IDs of their own; for "
                                          "one of them, use \"stopi at ADDRESS\"");
    if (id_range_parse(word, &range))
        HANDLER_FOREACH(handler, session)
            if (id_range_holds(range, handler.id) &&
                (range.first == range.last || !handler.request->is_unlisted))
                ARRAY_PUSH(handlers, handler);
    if (handlers->count == count)
        return error_of_kind(ERROR_NOT_FOUND, "there is no handler %s; \"status\" lists them",
                             word);
    return NULL;
}

static struct error *add_named(const struct session *session, const char *word,
                               handler_info_array *handlers)
{
    bool all = strcmp(word, "all") == 0 || strcmp(word, "-all") == 0 || strcmp(word, "0") == 0;
    if (!all && strcmp(word, "-temp") != 0)
        return add_range(session, word, handlers);
    HANDLER_FOREACH(handler, session)
        if (all ? word[0] == '-' || !(handler.request->is_unlisted || handler.request->is_permanent)
                : handler.request->is_temporary)
            ARRAY_PUSH(handlers, handler);
    return NULL;
}

struct error *handler_list_add(const struct session *session, const char *word,
                               handler_info_array *handlers)
{
    AUTO_FREE char *copy = string_copy(word);
    for (char *rest = copy, *part; (part = strsep(&rest, " ,"));)
        if (*part)
            TRY(add_named(session, part, handlers));
    return NULL;
}

struct error *handler_list_parse(const struct session *session, char *const *words,
                                 handler_info_array *handlers)
{
    for (; *words; words++)
        TRY(handler_list_add(session, *words, handlers));
    return NULL;
}

void handler_list_show(const struct handler_info *handler)
{
    AUTO_FREE char *text = handler_syntax_describe(handler);
    terminal_print(stdout, handler->request->is_disabled ? "%s[%d] %s\n" : "%s(%d) %s\n",
                   handler->caused_stop ? "*" : "", handler->id, text);
}

/* Prints the commands that follow a stop, between "commands" and "end". They are not indented
 * further, since a line may continue a quoted text. */
static void show_commands(const struct handler_request *request, const char *margin)
{
    if (request->action != HANDLER_STOP || !request->body)
        return;
    AUTO_FREE char *body = string_copy(request->body);
    printf("%scommands\n", margin);
    size_t skipped = strspn(body, "; \t\n");
    char *line_end = memrchr(body, '\n', skipped);
    for (char *rest = line_end ? line_end + 1 : body + skipped, *line;
         (line = strsep(&rest, "\n"));)
        if (rest || *text_trim(line))
            terminal_print(stdout, "%s%s\n", margin, line);
    printf("%send\n", margin);
}

static void show_means(const char *margin, struct handler_means means)
{
    const char *part = means.is_partial ? ", in part" : "";
    if (means.probe_count && means.trap_count)
        terminal_print(stdout, "%sby probe at %zu of %zu places%s; elsewhere by trap: %s\n", margin,
                       means.probe_count, means.probe_count + means.trap_count, part, means.reason);
    else if (means.probe_count)
        printf("%sby probe%s\n", margin, part);
    else if (means.trap_count)
        terminal_print(stdout, "%sby trap: %s\n", margin, means.reason);
}

static void show_location(const struct handler_location *location)
{
    printf("    at 0x%" PRIx64, location->address);
    if (location->function)
        terminal_print(stdout, " in %s", location->function);
    if (location->file)
        terminal_print(stdout, ", %s:%d", location->file, location->line);
    else if (location->module)
        terminal_print(stdout, ", %s", location->module);
    putchar('\n');
}

static void show_details(struct session *session, const struct handler_info *handler)
{
    AUTO_ARRAY handler_location_array locations = {0};
    if (session_handler_locations(session, handler->id, &locations) && !locations.count)
        printf("    pending: the place is in no code that is loaded\n");
    ARRAY_FOREACH(location, &locations) {
        show_location(location);
        if (locations.count > 1)
            show_means("        ", location->means);
    }
    bool is_slow;
    const char *means = session_watch_means(session, handler->id, &is_slow);
    if (means)
        printf("    by %s%s\n", means, is_slow ? ", which is slow" : "");
    printf("    hit %" PRIu64 " time%s\n", handler->hit_count, handler->hit_count == 1 ? "" : "s");
}

static void show_status(struct dbx *dbx, const struct handler_info *handler,
                        struct status_options options)
{
    struct session *session = dbx->session;
    const char *kind = handler->request->event.kind;
    if (options.shows_only_watches && strcmp(kind, "change") != 0 && strcmp(kind, "access") != 0)
        return;
    fields_of_handler(session, handler);
    if (options.as_commands) {
        AUTO_FREE char *text = handler_syntax_describe(handler);
        terminal_print(stdout, "%s\n", text);
    } else {
        handler_list_show(handler);
        struct handler_means means = session_handler_means(session, handler->id);
        if (dbx_setting_is(dbx, "probes", "on") || options.shows_details)
            show_means("    ", means);
    }
    if (options.shows_details && !options.as_commands)
        show_details(session, handler);
    show_commands(handler->request, options.as_commands ? "" : "    ");
}

static struct error *run_status(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct status_options options = {0};
    char *const *word = call->argv + 1;
    for (; *word && **word == '-'; word++) {
        bool *flag = strcmp(*word, "-s") == 0   ? &options.as_commands
                     : strcmp(*word, "-h") == 0 ? &options.shows_unlisted
                     : strcmp(*word, "-v") == 0 ? &options.shows_details
                     : strcmp(*word, "-w") == 0 ? &options.shows_only_watches
                                                : NULL;
        if (!flag)
            return command_usage_error(call->command);
        *flag = true;
    }
    AUTO_ARRAY handler_info_array handlers = {0};
    TRY(handler_list_parse(session, word, &handlers));
    if (!options.as_commands)
        session_prepare_probes(session);
    result_list("handlers");
    ARRAY_FOREACH(named, &handlers)
        show_status(dbx_of(shell), named, options);
    HANDLER_FOREACH(handler, session)
        if (!*word && (options.shows_unlisted || !handler.request->is_unlisted))
            show_status(dbx_of(shell), &handler, options);
    return NULL;
}

void handler_list_complete(struct shell *shell, struct completion *completion)
{
    completion_offer(completion, "all");
    HANDLER_FOREACH(handler, session_of(shell)) {
        AUTO_FREE char *id = string_format("%d", handler.id);
        completion_offer(completion, id);
    }
}

static const struct command commands[] = {
    {
        .name = "status",
        .arguments = "[-s] [-h] [-v] [-w] [ID...]",
        .summary = "List the handlers",
        .help = "A disabled one is in square brackets, and * marks those that caused this stop.\n"
                "A line tells whether -if, -count and -thread run in a probe, or why not.\n"
                "  -h  add hidden handlers\n"
                "  -s  print commands that \"source\" can read back\n"
                "  -v  add each address with its file and line, or \"pending\"; and the hits\n"
                "  -w  list only those that watch memory",
        .example = "status\nstatus -v 2-4",
        .flags = COMMAND_REDIRECTS,
        .run = run_status,
        .complete = handler_list_complete,
    },
    {0},
};

static void set_probes(struct dbx *dbx, const char *value)
{
    session_set_probes(dbx->session, strcmp(value, "on") == 0);
}

static const struct dbx_setting settings[] = {
    {"probes", "on", "on|off", "Whether conditions, counts and spans run inside the program",
     set_probes},
    {0},
};

static const struct dbx_family family = {
    .title = "Handlers", .order = 21, .commands = commands, .settings = settings};
DBX_FAMILY(family);
