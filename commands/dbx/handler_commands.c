/* stop, when and trace, and the commands that manage what they make. */
#include "commands/dbx/completers.h"
#include "commands/dbx/handler_syntax.h"
#include "commands/dbx/stops.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/units.h"
#include "engine/focus.h"
#include "engine/program_names.h"
#include "engine/running.h"

#include <inttypes.h>

#define HANDLER_FOREACH(handler, session)                                                          \
    for (struct handler_info handler = {0};                                                        \
         session_handler(session, session_handler_after(session, (handler).id), &(handler));)

typedef ARRAY(struct handler_info) handler_info_array;

static void show_handler(const struct handler_info *handler, bool as_command)
{
    AUTO_FREE char *text = handler_syntax_describe(handler);
    if (as_command)
        terminal_print(stdout, "%s\n", text);
    else
        terminal_print(stdout, handler->request->is_disabled ? "%s[%d] %s\n" : "%s(%d) %s\n",
                       handler->caused_stop ? "*" : "", handler->id, text);
}

static void explain_pending(struct session *session, int id, const struct missing_place *place)
{
    static const char *const nouns[] = {
        [MISSING_FUNCTION] = "function", [MISSING_CLASS] = "class", [MISSING_FILE] = "source file"};
    if (place->kind == MISSING_UNINLINED_COPY) {
        terminal_note("handler %d is pending: the program has no copy of %s that is not inlined",
                      id, place->name);
        return;
    }
    AUTO_FREE char *near = session_nearest_name(
        session, place->kind == MISSING_FILE ? NAMES_FILES : NAMES_FUNCTIONS, place->name);
    AUTO_FREE char *hint = near && strcmp(near, place->name) != 0
                               ? string_format("; did you mean \"%s\"?", near)
                               : NULL;
    terminal_note(session_pid(session)
                      ? "handler %d is pending until a library with the %s \"%s\" is loaded%s"
                      : "handler %d is pending: the program itself has no %s \"%s\", and its "
                        "libraries are searched when it runs%s",
                  id, nouns[place->kind], place->name, hint ?: "");
}

static struct error *create(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    CLEANUP(handler_draft_deinit)
    struct handler_draft draft = {.session = session_of(shell),
                                  .request = *(const struct handler_request *)call->command->data};
    struct handler_info handler;
    struct missing_place missing;
    int id;
    draft.request.body = call->body;
    TRY(handler_syntax_parse(session, call->text, &draft));
    TRY(session_add_handler(session, &draft.request, &id));
    AUTO_FREE char *number = string_format("%d", id);
    shell_set_variable(shell, "newhandlerid", number);
    if (!draft.request.is_unlisted && session_handler(session, id, &handler))
        show_handler(&handler, false);
    if (session_handler_is_pending(session, id, &missing))
        explain_pending(session, id, &missing);
    return NULL;
}

static struct error *run_stop(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    if (*call->text || session_state(session) != SESSION_ACTING)
        return create(shell, call);
    session_stop_after_action(session, session_current_thread(session));
    return NULL;
}

static struct error *run_when(struct shell *shell, const struct invocation *call)
{
    if (!call->body)
        return error_format("\"when\" needs commands in braces, as in: when in f { where; }");
    return create(shell, call);
}

static struct error *run_trace(struct shell *shell, const struct invocation *call)
{
    AUTO_WORDS struct words words = {0};
    words_split(&words, shell, call->text, 0);
    if (words.count == 0 || strcmp(words.items[0], "-file") != 0)
        return create(shell, call);
    if (words.count != 2)
        return command_usage_error(call->command);
    return stops_trace_to(dbx_of(shell), strcmp(words.items[1], "-") ? words.items[1] : NULL);
}

static struct error *add_id(const struct session *session, const char *word,
                            handler_info_array *handlers)
{
    bool all = strcmp(word, "all") == 0 || strcmp(word, "-all") == 0 || strcmp(word, "0") == 0;
    if (all || strcmp(word, "-temp") == 0) {
        HANDLER_FOREACH(handler, session)
            if (all ? word[0] == '-' ||
                          !(handler.request->is_unlisted || handler.request->is_permanent)
                    : handler.request->is_temporary)
                ARRAY_PUSH(handlers, handler);
        return NULL;
    }
    uint64_t id;
    struct handler_info found;
    if (error_occurred(units_parse_count(word, 1, INT_MAX, &id)) ||
        !session_handler(session, (int)id, &found))
        return error_of_kind(ERROR_NOT_FOUND, "there is no handler %s; \"status\" lists them",
                             word);
    ARRAY_PUSH(handlers, found);
    return NULL;
}

/* A word may hold several IDs, as $firedhandlers does. */
static struct error *parse_ids(const struct session *session, char *const *words,
                               handler_info_array *handlers)
{
    for (; *words; words++) {
        AUTO_FREE char *copy = string_copy(*words);
        for (char *rest = copy, *word; (word = strsep(&rest, " ,"));)
            if (*word)
                TRY(add_id(session, word, handlers));
    }
    return NULL;
}

static struct error *run_status(struct shell *shell, const struct invocation *call)
{
    const struct session *session = session_of(shell);
    bool as_commands = false, shows_unlisted = false;
    char *const *word = call->argv + 1;
    for (; *word && **word == '-'; word++) {
        if (strcmp(*word, "-s") != 0 && strcmp(*word, "-h") != 0)
            return command_usage_error(call->command);
        *((*word)[1] == 's' ? &as_commands : &shows_unlisted) = true;
    }
    AUTO_ARRAY handler_info_array handlers = {0};
    TRY(parse_ids(session, word, &handlers));
    ARRAY_FOREACH(named, &handlers)
        show_handler(named, as_commands);
    HANDLER_FOREACH(handler, session)
        if (!*word && (shows_unlisted || !handler.request->is_unlisted))
            show_handler(&handler, as_commands);
    return NULL;
}

static struct error *run_delete(struct shell *shell, const struct invocation *call)
{
    AUTO_ARRAY handler_info_array handlers = {0};
    TRY(parse_ids(session_of(shell), call->argv + 1, &handlers));
    ARRAY_FOREACH(handler, &handlers)
        session_delete_handler(session_of(shell), handler->id);
    return NULL;
}

static struct error *run_clear(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    const char *current_file = session_source_position(session).file;
    AUTO_FREE char *file = NULL;
    int line = 0, cleared = 0;
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 2)
        TRY(event_syntax_parse_line(call->argv[1], current_file, &file, &line));
    else if (!session_current_thread(session))
        return error_of_kind(ERROR_STATE, "the program is not stopped anywhere; give a line");
    if (line && !file)
        file = string_copy(current_file);
    HANDLER_FOREACH(handler, session) {
        if (!session_handler_is_at(session, handler.id, file, line))
            continue;
        printf("cleared ");
        handler.caused_stop = false;
        show_handler(&handler, false);
        session_delete_handler(session, handler.id);
        cleared++;
    }
    return cleared
               ? NULL
               : error_of_kind(ERROR_NOT_FOUND, "there is no breakpoint %s; \"status\" lists them",
                               file ? "at that line" : "here");
}

static struct error *count_handler(struct session *session, const struct invocation *call)
{
    AUTO_ARRAY handler_info_array handlers = {0};
    TRY(add_id(session, call->argv[2], &handlers));
    if (handlers.count != 1 || call->argc > 4)
        return command_usage_error(call->command);
    struct handler_info handler = handlers.items[0];
    uint64_t limit = handler.request->limit;
    if (call->argc == 4) {
        TRY(handler_syntax_parse_limit(call->argv[3], &limit));
        session_set_handler_count(session, handler.id, handler.count, limit);
    } else if (limit == HANDLER_NEVER) {
        printf("%" PRIu64 "/infinity\n", handler.count);
    } else if (limit) {
        printf("%" PRIu64 "/%" PRIu64 "\n", handler.count, limit);
    } else {
        printf("%" PRIu64 "\n", handler.count);
    }
    return NULL;
}

static struct error *run_handler(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    const char *option = call->argc > 2 ? call->argv[1] : "";
    if (strcmp(option, "-count") == 0)
        return count_handler(session, call);
    bool resets = strcmp(option, "-reset") == 0, enables = strcmp(option, "-enable") == 0;
    if (!resets && !enables && strcmp(option, "-disable") != 0)
        return command_usage_error(call->command);
    AUTO_ARRAY handler_info_array handlers = {0};
    TRY(parse_ids(session, call->argv + 2, &handlers));
    ARRAY_FOREACH(handler, &handlers) {
        if (resets)
            session_set_handler_count(session, handler->id, 0, handler->request->limit);
        else
            session_enable_handler(session, handler->id, enables);
    }
    return NULL;
}

static void complete_event(struct shell *shell, struct completion *completion)
{
    const char *previous = completion->argv[completion->argc - 1];
    const struct event_syntax *syntax = event_syntax_find(previous + (*previous == '-'));
    if (completion->prefix[0] == '-')
        completion_offer_words(completion, "-if -in -count -temp -disable -thread -lwp");
    if (completion->argc == 1)
        for (syntax = event_syntaxes; syntax->name; syntax++)
            completion_offer(completion, syntax->name);
    else if (syntax && syntax->complete)
        syntax->complete(shell, completion);
}

static void complete_id(struct shell *shell, struct completion *completion)
{
    if (completion->argc == 1 && strcmp(completion->argv[0], "handler") == 0) {
        completion_offer_words(completion, "-enable -disable -count -reset");
        return;
    }
    completion_offer(completion, "all");
    HANDLER_FOREACH(handler, session_of(shell)) {
        AUTO_FREE char *id = string_format("%d", handler.id);
        completion_offer(completion, id);
    }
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
            "  change EXPRESSION        its value has changed\n"
            "  access r|w|rw|x ADDRESS[, SIZE]\n"
            "  sig SIGNAL    throw [TYPE]    timer SECONDS    exit [CODE]    fork    exec\n"
            "  dlopen [LIBRARY]    dlclose [LIBRARY]    thr_create [THREAD]    thr_exit [THREAD]\n"
            "  sanitizer                a sanitizer has printed a report\n"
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
            "  -follow                  a watch moves when a pointer or index in it changes\n"
            "  -location                a watch outlasts the frame that holds its object\n"
            "  -disable                 not until \"handler -enable\"\n"
            "In the body of a \"when\", a bare \"stop\" stops the program.",
        .example = "stop in parse -if depth > 3\nstop at main.c:42 -temp\nstop change total",
        .flags = COMMAND_RAW,
        .data = &(const struct handler_request){.action = HANDLER_STOP},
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
        .data = &(const struct handler_request){.action = HANDLER_WHEN},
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
        .data = &(const struct handler_request){.action = HANDLER_TRACE},
        .run = run_trace,
        .complete = complete_event,
    },
    {
        .name = "stopi",
        .arguments = "at ADDRESS [MODIFIER...]\nin FUNCTION [MODIFIER...]",
        .summary = "Stop at an instruction, or at the very first of a function",
        .example = "stopi at $pc + 4",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .data = &(const struct handler_request){.action = HANDLER_STOP, .by_instruction = true},
        .run = run_stop,
        .complete = complete_event,
    },
    {
        .name = "wheni",
        .arguments = "at ADDRESS|in FUNCTION [MODIFIER...] { COMMAND; ... }",
        .summary = "Like \"when\", at an instruction",
        .example = "wheni in write { print $arg3; }",
        .flags = COMMAND_RAW | COMMAND_BODY | COMMAND_NEEDS_ARGUMENTS,
        .data = &(const struct handler_request){.action = HANDLER_WHEN, .by_instruction = true},
        .run = run_when,
        .complete = complete_event,
    },
    {
        .name = "tracei",
        .arguments = "at ADDRESS|in FUNCTION [MODIFIER...]",
        .summary = "Like \"trace\", at an instruction",
        .example = "tracei at 0x401136",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .data = &(const struct handler_request){.action = HANDLER_TRACE, .by_instruction = true},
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
        .complete = complete_source_file,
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

static const struct dbx_family family = {.title = "Handlers", .order = 20, .commands = commands};
DBX_FAMILY(family);
