/* stop, when and trace, and the commands that manage what they make. */
#include "commands/dbx/stops.h"
#include "commands/dbx/targets.h"
#include "commands/dbx/visit.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/symbols/names.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/events/breakpoint.h"
#include "debugger/events/handler.h"

#include <inttypes.h>

#define HANDLER_FOREACH(handler, debugger)                                                         \
    for (struct handler *handler = handler_after(debugger, 0); handler;                            \
         handler = handler_after(debugger, handler->id))

typedef ARRAY(int) id_array;

struct creation {
    enum handler_action action;
    bool by_instruction;
};

static void show_handler(const struct handler *handler, bool as_command)
{
    AUTO_FREE char *text = handler_describe(handler);
    if (as_command)
        terminal_print(stdout, "%s\n", text);
    else
        terminal_print(stdout, handler->enabled ? "%s(%d) %s\n" : "%s[%d] %s\n",
                       handler->caused_stop ? "*" : "", handler->id, text);
}

static void explain_pending(struct session *session, const struct handler *handler)
{
    if (!handler->breakpoint || breakpoint_address_count(handler->breakpoint) ||
        !debugger_program(session->debugger) || strcmp(handler->kind->name, "throw") == 0)
        return;
    const struct place *place = breakpoint_place(handler->breakpoint);
    bool is_file = place->kind == PLACE_LINE || place->kind == PLACE_FILE;
    if (!is_file && targets_is_imported(session, place->name))
        return;
    AUTO_FREE char *near = targets_suggest(session, place->name, is_file);
    bool is_known = near && strcmp(near, place->name) == 0;
    if (is_known && place->kind == PLACE_ENTRY) {
        terminal_note("handler %d is pending: the program has no copy of %s that is not inlined",
                      handler->id, near);
        return;
    }
    AUTO_FREE char *hint =
        near && !is_known ? string_format("; did you mean \"%s\"?", near) : string_copy("");
    terminal_note(debugger_is_live(session->debugger)
                      ? "handler %d is pending until a library with the %s \"%s\" is loaded%s"
                      : "handler %d is pending: the program itself has no %s \"%s\", and its "
                        "libraries are searched when it runs%s",
                  handler->id,
                  is_file                      ? "source file"
                  : place->kind == PLACE_CLASS ? "class"
                                               : "function",
                  place->name, hint);
}

static struct error *create(struct session *session, const struct invocation *call)
{
    const struct creation *creation = call->command->data;
    struct handler_origin origin = {.frame = visit_frame(session),
                                    .scope = visit_scope(session),
                                    .by_instruction = creation->by_instruction};
    /* Finding the file of `main` is work that other events need not wait for. */
    if (text_starts_with(call->text, "at"))
        origin.file = visit_file(session);
    struct handler *handler;
    TRY(handler_create(session->debugger, creation->action, call->text, call->body, &origin,
                       &handler));
    AUTO_FREE char *id = string_format("%d", handler->id);
    shell_set_variable(session->shell, "newhandlerid", id);
    if (!handler->is_hidden)
        show_handler(handler, false);
    explain_pending(session, handler);
    return NULL;
}

static struct error *run_stop(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    if (*call->text || !debugger_is_running(session->debugger))
        return create(session, call);
    debugger_request_stop(session->debugger, NULL, NULL);
    return NULL;
}

static struct error *run_when(struct shell *shell, const struct invocation *call)
{
    if (!call->body)
        return error_format("\"when\" needs commands in braces, as in: when in f { where; }");
    return create(session_of(shell), call);
}

static struct error *run_trace(struct shell *shell, const struct invocation *call)
{
    AUTO_WORDS struct words words = {0};
    words_split(&words, shell, call->text, 0);
    if (words.count == 0 || strcmp(words.items[0], "-file") != 0)
        return create(session_of(shell), call);
    if (words.count != 2)
        return command_usage_error(call->command);
    return stops_trace_to(session_of(shell), strcmp(words.items[1], "-") ? words.items[1] : NULL);
}

static struct error *add_id(const struct debugger *debugger, const char *word, id_array *ids)
{
    bool all = strcmp(word, "all") == 0 || strcmp(word, "-all") == 0 || strcmp(word, "0") == 0;
    if (all || strcmp(word, "-temp") == 0) {
        HANDLER_FOREACH(handler, debugger)
            if (all ? word[0] == '-' || !(handler->is_hidden || handler->is_permanent)
                    : handler->is_temporary)
                ARRAY_PUSH(ids, handler->id);
        return NULL;
    }
    uint64_t id;
    AUTO_ERROR struct error *error = units_parse_count(word, 1, INT_MAX, &id);
    if (error || !handler_find(debugger, (int)id))
        return error_format("there is no handler %s; \"status\" lists them", word);
    ARRAY_PUSH(ids, (int)id);
    return NULL;
}

/* A word may hold several, as $firedhandlers does. */
static struct error *parse_ids(const struct debugger *debugger, char *const *words, id_array *ids)
{
    for (; *words; words++) {
        AUTO_FREE char *copy = string_copy(*words);
        for (char *rest = copy, *word; (word = strsep(&rest, " ,"));)
            if (*word)
                TRY(add_id(debugger, word, ids));
    }
    return NULL;
}

static struct error *run_status(struct shell *shell, const struct invocation *call)
{
    const struct debugger *debugger = session_of(shell)->debugger;
    bool as_commands = false, shows_hidden = false;
    char *const *word = call->argv + 1;
    for (; *word && **word == '-'; word++) {
        if (strcmp(*word, "-s") != 0 && strcmp(*word, "-h") != 0)
            return command_usage_error(call->command);
        *((*word)[1] == 's' ? &as_commands : &shows_hidden) = true;
    }
    AUTO_ARRAY id_array ids = {0};
    TRY(parse_ids(debugger, word, &ids));
    ARRAY_FOREACH(id, &ids)
        show_handler(handler_find(debugger, *id), as_commands);
    HANDLER_FOREACH(handler, debugger)
        if (!*word && (shows_hidden || !handler->is_hidden))
            show_handler(handler, as_commands);
    return NULL;
}

static void delete_ids(const struct debugger *debugger, const id_array *ids)
{
    ARRAY_FOREACH(id, ids) {
        struct handler *handler = handler_find(debugger, *id);
        if (handler)
            handler_delete(handler);
    }
}

static struct error *run_delete(struct shell *shell, const struct invocation *call)
{
    const struct debugger *debugger = session_of(shell)->debugger;
    AUTO_ARRAY id_array ids = {0};
    TRY(parse_ids(debugger, call->argv + 1, &ids));
    delete_ids(debugger, &ids);
    return NULL;
}

static bool is_at_line(const struct breakpoint *breakpoint, const char *file, int line)
{
    const struct place *place = breakpoint_place(breakpoint);
    if (place->kind == PLACE_LINE && place->line == line &&
        (symbols_path_matches(place->name, file) || symbols_path_matches(file, place->name)))
        return true;
    const struct breakpoint_location *location;
    for (size_t index = 0; (location = breakpoint_location(breakpoint, index)); index++)
        if (location->file && location->line == line && symbols_path_matches(location->file, file))
            return true;
    return false;
}

static struct error *run_clear(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct thread *thread = debugger_thread(session->debugger);
    AUTO_FREE char *file = NULL;
    int line = 0;
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 2)
        TRY(handler_parse_line(call->argv[1], visit_file(session), &file, &line));
    else if (!thread)
        return error_format("the program is not stopped anywhere; give a line");
    AUTO_ARRAY id_array ids = {0};
    HANDLER_FOREACH(handler, session->debugger) {
        const struct breakpoint *breakpoint = handler->fires_elsewhere ? NULL : handler->breakpoint;
        if (breakpoint && (file ? is_at_line(breakpoint, file, line)
                                : breakpoint_location_at(
                                      breakpoint, thread_register(thread, REGISTER_PC)) != NULL)) {
            printf("cleared ");
            handler->caused_stop = false;
            show_handler(handler, false);
            ARRAY_PUSH(&ids, handler->id);
        }
    }
    delete_ids(session->debugger, &ids);
    return ids.count ? NULL
                     : error_format("there is no breakpoint %s; \"status\" lists them",
                                    file ? "at that line" : "here");
}

static struct error *count_handler(const struct debugger *debugger, const struct invocation *call)
{
    AUTO_ARRAY id_array ids = {0};
    TRY(add_id(debugger, call->argv[2], &ids));
    if (ids.count != 1 || call->argc > 4)
        return command_usage_error(call->command);
    struct handler *handler = handler_find(debugger, ids.items[0]);
    uint64_t limit;
    if (call->argc == 4) {
        TRY(handler_parse_limit(call->argv[3], &limit));
        handler->limit = limit;
    } else if (handler->limit == HANDLER_NEVER) {
        printf("%" PRIu64 "/infinity\n", handler->count);
    } else if (handler->limit) {
        printf("%" PRIu64 "/%" PRIu64 "\n", handler->count, handler->limit);
    } else {
        printf("%" PRIu64 "\n", handler->count);
    }
    return NULL;
}

static struct error *run_handler(struct shell *shell, const struct invocation *call)
{
    const struct debugger *debugger = session_of(shell)->debugger;
    const char *option = call->argc > 2 ? call->argv[1] : "";
    if (strcmp(option, "-count") == 0)
        return count_handler(debugger, call);
    bool resets = strcmp(option, "-reset") == 0, enables = strcmp(option, "-enable") == 0;
    if (!resets && !enables && strcmp(option, "-disable") != 0)
        return command_usage_error(call->command);
    AUTO_ARRAY id_array ids = {0};
    TRY(parse_ids(debugger, call->argv + 2, &ids));
    ARRAY_FOREACH(id, &ids) {
        if (resets)
            handler_find(debugger, *id)->count = 0;
        else
            handler_set_enabled(handler_find(debugger, *id), enables);
    }
    return NULL;
}

static void complete_event(struct shell *shell, struct completion *completion)
{
    const char *previous = completion->argv[completion->argc - 1];
    const struct event_kind *kind;
    if (completion->prefix[0] == '-')
        completion_offer_words(completion, "-if -in -count -temp -disable -thread -lwp");
    for (size_t index = 0; (kind = handler_event_kind(session_of(shell)->debugger, index));
         index++) {
        if (completion->argc == 1)
            completion_offer(completion, kind->name);
        else if (strcmp(previous + (*previous == '-'), kind->name) != 0 || !kind->usage)
            continue;
        else if (strstr(kind->usage, "FUNCTION"))
            visit_complete_function(shell, completion);
        else if (strstr(kind->usage, "FILE"))
            visit_complete_file(shell, completion);
        else if (strstr(kind->usage, "SIGNAL"))
            targets_complete_signal(shell, completion);
        else if (strstr(kind->usage, "CALL"))
            targets_complete_syscall(completion);
    }
}

static void complete_id(struct shell *shell, struct completion *completion)
{
    if (completion->argc == 1 && strcmp(completion->argv[0], "handler") == 0) {
        completion_offer_words(completion, "-enable -disable -count -reset");
        return;
    }
    completion_offer(completion, "all");
    HANDLER_FOREACH(handler, session_of(shell)->debugger) {
        AUTO_FREE char *id = string_format("%d", handler->id);
        completion_offer(completion, id);
    }
}

#define CREATES(action, by_instruction)                                                            \
    &(const struct creation)                                                                       \
    {                                                                                              \
        action, by_instruction                                                                     \
    }

static const struct command commands[] = {
    {
        .name = "stop",
        .arguments = "EVENT [MODIFIER...]",
        .summary = "Stop the program at an event",
        .help =
            "Events:\n"
            "  in FUNCTION              every overload and inlined copy, after the prologue\n"
            "  inclass CLASS, infile FILE    every function of it\n"
            "  at [FILE:]LINE\n"
            "  returns [FUNCTION]       it, or the current function, has just returned\n"
            "  change VARIABLE          its value has changed\n"
            "  access r|w|rw|x ADDRESS[, SIZE]\n"
            "  sig SIGNAL    throw [TYPE]    timer SECONDS    exit [CODE]    fork    exec\n"
            "  dlopen [LIBRARY]    dlclose [LIBRARY]    thr_create [THREAD]    thr_exit [THREAD]\n"
            "  sysin [CALL], sysout [CALL]    a system call begins, or has returned\n"
            "  step, next, cond CONDITION    at every line, by stepping: slow without -in\n"
            "Events of the collector:\n"
            "  heapsize SIZE    alloc SIZE    lockwait TIME    slow FUNCTION TIME    race    "
            "deadlock\n"
            "Modifiers:\n"
            "  -if CONDITION            only if it holds\n"
            "  -in FUNCTION             only while that is on the stack\n"
            "  -thread t@N, -lwp l@N    only in that thread\n"
            "  -count N|infinity        at every Nth time; or only count\n"
            "  -temp                    once\n"
            "  -disable                 not until \"handler -enable\"\n"
            "In the body of a \"when\", a bare \"stop\" stops the program.",
        .example = "stop in parse -if depth > 3\nstop at main.c:42 -temp\nstop change total",
        .flags = COMMAND_RAW,
        .data = CREATES(HANDLER_STOP, false),
        .run = run_stop,
        .complete = complete_event,
    },
    {
        .name = "when",
        .arguments = "EVENT [MODIFIER...] { COMMAND; ... }",
        .summary = "Run commands at an event, and go on",
        .help = "\"help stop\" lists the events and modifiers.",
        .example = "when at 42 { print total; }\nwhen in solve { collector resume; }",
        .flags = COMMAND_RAW | COMMAND_BODY | COMMAND_NEEDS_ARGUMENTS,
        .data = CREATES(HANDLER_WHEN, false),
        .run = run_when,
        .complete = complete_event,
    },
    {
        .name = "trace",
        .arguments = "EVENT [MODIFIER...]\n-file FILE|-",
        .summary = "Print a line at an event, and go on",
        .help = "\"trace in\" shows each call with its arguments, and its return with the result.\n"
                "-file appends the lines to a file. \"help stop\" lists the events and modifiers.",
        .example = "trace in lookup\ntrace change state",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .data = CREATES(HANDLER_TRACE, false),
        .run = run_trace,
        .complete = complete_event,
    },
    {
        .name = "stopi",
        .arguments = "at ADDRESS [MODIFIER...]\nin FUNCTION [MODIFIER...]",
        .summary = "Stop at an instruction, or at the very first of a function",
        .example = "stopi at $pc + 4",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .data = CREATES(HANDLER_STOP, true),
        .run = run_stop,
        .complete = complete_event,
    },
    {
        .name = "wheni",
        .arguments = "at ADDRESS|in FUNCTION [MODIFIER...] { COMMAND; ... }",
        .summary = "Like \"when\", at an instruction",
        .example = "wheni in write { print $arg3; }",
        .flags = COMMAND_RAW | COMMAND_BODY | COMMAND_NEEDS_ARGUMENTS,
        .data = CREATES(HANDLER_WHEN, true),
        .run = run_when,
        .complete = complete_event,
    },
    {
        .name = "tracei",
        .arguments = "at ADDRESS|in FUNCTION [MODIFIER...]",
        .summary = "Like \"trace\", at an instruction",
        .example = "tracei at 0x401136",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .data = CREATES(HANDLER_TRACE, true),
        .run = run_trace,
        .complete = complete_event,
    },
    {
        .name = "status",
        .arguments = "[-s] [-h] [ID...]",
        .summary = "List the handlers",
        .help = "A disabled one is in square brackets, and * marks those that caused this stop.\n"
                "-s prints commands that \"source\" can read back; -h adds hidden handlers.",
        .example = "status",
        .flags = COMMAND_REDIRECTS,
        .run = run_status,
        .complete = complete_id,
    },
    {
        .name = "delete",
        .arguments = "ID...|all|-temp",
        .summary = "Delete handlers",
        .example = "delete 2 3\ndelete all",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_delete,
        .complete = complete_id,
    },
    {
        .name = "clear",
        .arguments = "[[FILE:]LINE]",
        .summary = "Delete the breakpoints at a line, or where the program is stopped",
        .example = "clear main.c:42",
        .run = run_clear,
        .complete = visit_complete_file,
    },
    {
        .name = "handler",
        .arguments = "-enable|-disable|-reset ID...|all\n-count ID [LIMIT]",
        .summary = "Turn handlers on or off, or show or change their counts",
        .example = "handler -disable 2\nhandler -count 3",
        .run = run_handler,
        .complete = complete_id,
    },
    {0},
};

static const struct session_family family = {
    .title = "Handlers", .order = 20, .commands = commands};
SESSION_FAMILY(family);
