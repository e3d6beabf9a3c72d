#include "commands/dbx/gdb_handlers.h"

#include "commands/dbx/completers.h"
#include "commands/dbx/display.h"
#include "commands/dbx/event_syntax.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/handler_changes.h"
#include "commands/dbx/handler_commands.h"
#include "commands/dbx/id_ranges.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "engine/program_contents.h"

enum { MOST_BY_PATTERN = 2000 };

/* The state is the `struct id_range` of the handlers that the last `rbreak` made. */
static const struct dbx_family family;

bool gdb_handlers_is_ignore_count(const struct session *session, const struct invocation *call)
{
    struct id_range id;
    int signal;
    if (call->argc != 3 || !text_is_number(call->argv[1]) || !text_is_number(call->argv[2]))
        return false;
    return (id_range_parse(call->argv[1], &id) &&
            session_handler(session, id.first, &(struct handler_info){0})) ||
           error_occurred(signals_parse(call->argv[1], &signal)
                              ?: signals_parse(call->argv[2], &signal));
}

struct error *gdb_handlers_ignore(struct shell *shell, const struct invocation *call)
{
    char *id = call->argv[1], *count = call->argv[2];
    int first, second;
    TRY(shell_run_words(shell, 4, (char *[]){"handler", "-ignore", id, count}));
    AUTO_ARRAY handler_info_array changed = {0};
    TRY(handler_list_add(session_of(shell), id, &changed));
    ARRAY_FOREACH(handler, &changed)
        fields_of_handler(session_of(shell), handler);
    printf("handler %s will ignore its next %s hit%s\n", id, count, strcmp(count, "1") ? "s" : "");
    if (!error_occurred(signals_parse(id, &first) ?: signals_parse(count, &second)))
        terminal_note("no signal is changed; for those of these numbers, write \"ignore %s %s\"",
                      signals_name(first).text, signals_name(second).text);
    return NULL;
}

static const struct gdb_catchpoint {
    const char *name, *event;
    const char *advice; /* if it is not NULL, the event takes no argument */
    bool has_many;      /* each argument makes a handler of its own */
} catchpoints[] = {
    {"throw", "throw", .advice = "for one type, use \"stop throw TYPE\""},
    {"catch", "in __cxa_begin_catch", .advice = "it stops for every type"},
    {"rethrow", "in __cxa_rethrow", .advice = "it stops for every type"},
    {"fork", "fork", .advice = "it stops for every fork"},
    {"vfork", "fork", .advice = "it stops for every fork"},
    {"exec", "exec", .advice = "it stops for every exec"},
    {"load", "dlopen", .advice = "for one library, use \"stop dlopen LIBRARY\""},
    {"unload", "dlclose", .advice = "for one library, use \"stop dlclose LIBRARY\""},
    {"syscall", "sysin", .has_many = true},
    {"syscall", "sysout", .has_many = true},
    {"signal", "sig", .has_many = true},
};

bool gdb_handlers_is_catchpoint(const struct invocation *call)
{
    for (size_t i = 0; call->argc > 1 && i < COUNT_OF(catchpoints); i++)
        if (strcmp(catchpoints[i].name, call->argv[1]) == 0)
            return true;
    return false;
}

static struct error *add_catchpoint(struct shell *shell, const struct gdb_catchpoint *catchpoint,
                                    const struct invocation *call)
{
    const char *modifier = strcmp(call->command->name, "tcatch") == 0 ? " -temp" : "";
    if (call->argc > 2 && !catchpoint->has_many)
        return error_of_kind(ERROR_USAGE, "\"catch %s\" takes no argument; %s", catchpoint->name,
                             catchpoint->advice);
    if (call->argc == 2)
        return dbx_run_formatted(shell, "stop %s%s", catchpoint->event, modifier);
    for (int index = 2; index < call->argc; index++)
        TRY(dbx_run_formatted(shell, "stop %s %s%s", catchpoint->event, call->argv[index],
                              modifier));
    return NULL;
}

struct error *gdb_handlers_catch(struct shell *shell, const struct invocation *call)
{
    if (!gdb_handlers_is_catchpoint(call))
        return command_usage_error(call->command);
    for (size_t i = 0; i < COUNT_OF(catchpoints); i++)
        if (strcmp(catchpoints[i].name, call->argv[1]) == 0)
            TRY(add_catchpoint(shell, &catchpoints[i], call));
    return NULL;
}

/* The newest handler, or all those that were made with it. */
static struct error *find_newest(struct shell *shell, handler_info_array *handlers)
{
    struct id_range group = *(struct id_range *)dbx_state(dbx_of(shell), &family);
    int newest = 0;
    HANDLER_FOREACH(handler, session_of(shell))
        newest = handler.request->is_unlisted ? newest : handler.id;
    if (!newest)
        return error_of_kind(ERROR_NOT_FOUND, "there is no handler to give the commands to");
    HANDLER_FOREACH(handler, session_of(shell))
        if (handler.id == newest ||
            (id_range_holds(group, newest) && id_range_holds(group, handler.id)))
            ARRAY_PUSH(handlers, handler);
    return NULL;
}

static struct error *run_commands(struct shell *shell, const struct invocation *call)
{
    AUTO_ARRAY handler_info_array handlers = {0};
    TRY(call->argc > 1 ? handler_list_parse(session_of(shell), call->argv + 1, &handlers)
                       : find_newest(shell, &handlers));
    return handler_changes_set_body(session_of(shell), &handlers, call->body ?: "");
}

static struct error *run_silent(UNUSED struct shell *shell, UNUSED const struct invocation *call)
{
    return NULL;
}

/* A C++ function outside any namespace gets "::", so that no method of its name matches. */
static void collect_function_names(const listed_name_array *functions, string_array *names)
{
    AUTO_ARRAY string_array all = {0};
    ARRAY_FOREACH(function, functions) {
        bool is_global = strchr(function->name, '(') && !strstr(function->short_name, "::") &&
                         !strchr(function->short_name, '.');
        ARRAY_PUSH(&all, string_format("%s%s", is_global ? "::" : "", function->short_name));
    }
    ARRAY_SORT(&all, text_compare_items);
    ARRAY_FOREACH(name, &all) {
        if (names->count && strcmp(*ARRAY_LAST(names), *name) == 0)
            free(*name);
        else
            ARRAY_PUSH(names, *name);
    }
}

static struct error *run_rbreak(struct shell *shell, const struct invocation *call)
{
    struct id_range *group = dbx_state(dbx_of(shell), &family);
    CLEANUP(listed_names_deinit) listed_name_array functions = {0};
    CLEANUP(string_array_deinit) string_array names = {0};
    AUTO_FREE char *file = NULL;
    const char *pattern = event_syntax_split_function(call->text, &file);
    TRY(session_list_names(session_of(shell), &(struct name_query){pattern, .file = file},
                           &functions));
    collect_function_names(&functions, &names);
    if (!names.count)
        return error_of_kind(ERROR_NOT_FOUND,
                             "no function matches %s; those of a library appear once it is loaded",
                             call->text);
    if (names.count > MOST_BY_PATTERN)
        return error_format("%zu functions match, and the limit is %d; give FILE:REGEX, or use "
                            "\"stop in PATTERN\", which makes one handler",
                            names.count, MOST_BY_PATTERN);
    ARRAY_FOREACH(name, &names) {
        AUTO_FREE char *whole = string_format("%s%s%s", file ?: "", file ? ":" : "", *name);
        AUTO_FREE char *typed = event_syntax_quote(whole);
        struct handler_request request = {.event = {"in", *name, .file = file}, .typed = typed};
        TRY(handler_commands_add(shell, &request, &group->last));
        group->first = name == names.items ? group->last : group->first;
    }
    return NULL;
}

static bool is_start_of(const char *word, const char *whole)
{
    return word && *word && text_starts_with(whole, word);
}

/* `words` starts with "once", "delete" or "count". */
static struct error *enable_for_a_while(struct shell *shell, const struct invocation *call,
                                        char *const *words)
{
    bool has_count = **words == 'c';
    if (!words[1] || (has_count && !words[2]))
        return command_usage_error(call->command);
    char *const *first_id = words + 1 + has_count;
    AUTO_FREE char *ids = words_join((int)(call->argv + call->argc - first_id), first_id);
    TRY(**words == 'd'
            ? shell_run_words(shell, 3, (char *[]){"handler", "-temp", ids})
            : shell_run_words(shell, 4,
                              (char *[]){"handler", "-times", ids, has_count ? words[1] : "1"}));
    return shell_run_words(shell, 3, (char *[]){"handler", "-enable", ids});
}

static struct error *run_enable(struct shell *shell, const struct invocation *call)
{
    bool enables = strcmp(call->command->name, "enable") == 0;
    char *const *words = call->argv + 1 + is_start_of(call->argv[1], "breakpoints");
    if (is_start_of(*words, "display") && (*words)[1])
        return display_enable(dbx_of(shell), words + 1, enables);
    if (enables && (is_start_of(*words, "once") || is_start_of(*words, "delete") ||
                    is_start_of(*words, "count")))
        return enable_for_a_while(shell, call, words);
    AUTO_FREE char *ids = words_join((int)(call->argv + call->argc - words), words);
    return shell_run_words(
        shell, 3, (char *[]){"handler", enables ? "-enable" : "-disable", *words ? ids : "all"});
}

static struct error *run_d(struct shell *shell, const struct invocation *call)
{
    return dbx_run_formatted(shell, "delete %s", *call->text ? call->text : "all");
}

static struct error *run_save(struct shell *shell, const struct invocation *call)
{
    if (call->argc != 3 || !is_start_of(call->argv[1], "breakpoints"))
        return command_usage_error(call->command);
    AUTO_FREE char *path = words_quote(1, call->argv + 2);
    return dbx_run_formatted(shell, "status -s > %s", path);
}

static const struct command commands[] = {
    {
        .name = "commands",
        .arguments = "[ID...]; COMMAND; ...; end",
        .summary = "The same as \"handler -commands\"; with no ID, for the newest handler",
        .help = "The commands run after each stop, up to the first that resumes the program.",
        .example = "commands 2; silent; print depth; continue; end",
        .flags = COMMAND_BLOCK,
        .run = run_commands,
        .complete = handler_list_complete,
    },
    {
        .name = "silent",
        .summary = "As the first of a handler's commands, keep its stop from being shown",
        .example = "commands; silent; where 1; end",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_silent,
    },
    {
        .name = "rbreak",
        .arguments = "[FILE:]REGEX",
        .summary = "\"stop in\" each function that \"funcs\" lists",
        .example = "rbreak ^parse_\nrbreak lexer.c:.",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_rbreak,
        .complete = complete_function,
    },
    {
        .name = "tcatch",
        .arguments = "throw|catch|rethrow|fork|exec|load|unload|syscall [NAME...]|signal NAME...",
        .summary = "The same as \"stop throw -temp\" and so on",
        .example = "tcatch throw",
        .run = gdb_handlers_catch,
    },
    {
        .name = "enable",
        .arguments = "[once | delete | count N] [ID...]\ndisplay [NUMBER...]",
        .summary = "The same as \"handler -enable\", perhaps with -times or -temp",
        .example = "enable 2\nenable once 3-5",
        .run = run_enable,
        .complete = handler_list_complete,
    },
    {
        .name = "disable",
        .arguments = "[ID...]\ndisplay [NUMBER...]",
        .summary = "The same as \"handler -disable\"; alone, for all",
        .example = "disable 2",
        .run = run_enable,
        .complete = handler_list_complete,
    },
    {
        .name = "d",
        .arguments = "[ID...]",
        .summary = "The same as \"delete\"; alone, for all",
        .example = "d 2",
        .run = run_d,
        .complete = handler_list_complete,
    },
    {
        .name = "save",
        .arguments = "breakpoints FILE",
        .summary = "The same as \"status -s > FILE\"",
        .example = "save breakpoints saved",
        .run = run_save,
        .complete = completion_files,
    },
    {0},
};

static const struct dbx_family family = {.title = "gdb's words",
                                         .order = 84,
                                         .commands = commands,
                                         .state_size = sizeof(struct id_range)};
DBX_FAMILY(family);
