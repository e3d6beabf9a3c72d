#include "commands/dbx/handler_commands.h"

#include "commands/dbx/completers.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/handler_list.h"
#include "commands/dbx/handler_syntax.h"
#include "commands/dbx/stops.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "engine/focus.h"
#include "engine/program_names.h"
#include "engine/running.h"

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

struct error *handler_commands_add(struct shell *shell, const struct handler_request *request,
                                   int *id)
{
    struct session *session = session_of(shell);
    struct handler_info handler;
    struct missing_place missing;
    TRY(session_add_handler(session, request, id));
    AUTO_FREE char *number = string_format("%d", *id);
    shell_set_variable(shell, "newhandlerid", number);
    if (session_handler(session, *id, &handler)) {
        fields_of_handler(session, &handler);
        if (!request->is_unlisted)
            handler_list_show(&handler);
    }
    if (!session_handler_is_pending(session, *id, &missing))
        return NULL;
    missing.name = request->event.file ? request->typed : missing.name;
    explain_pending(session, *id, &missing);
    return NULL;
}

static struct error *create(struct shell *shell, const struct invocation *call)
{
    CLEANUP(handler_draft_deinit)
    struct handler_draft draft = {.session = session_of(shell),
                                  .request = *(const struct handler_request *)call->command->data};
    draft.request.body = call->body;
    TRY(handler_syntax_parse(draft.session, call->text, &draft));
    return handler_commands_add(shell, &draft.request, &(int){0});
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
        return error_of_kind(ERROR_USAGE,
                             "\"when\" needs commands in braces, as in: when in f { where; }");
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

static void complete_event(struct shell *shell, struct completion *completion)
{
    const char *previous = completion->argv[completion->argc - 1];
    const struct event_syntax *syntax = event_syntax_find(previous + (*previous == '-'));
    if (completion->prefix[0] == '-')
        completion_offer_words(completion,
                               "-if -in -count -ignore -times -temp -disable -thread -lwp");
    if (completion->argc == 1)
        for (syntax = event_syntaxes; syntax->name; syntax++)
            completion_offer(completion, syntax->name);
    else if (syntax && syntax->complete)
        syntax->complete(shell, completion);
}

static const struct command commands[] = {
    {
        .name = "stop",
        .arguments = "EVENT [MODIFIER...]",
        .summary = "Stop the program at an event",
        .help =
            "Events:\n"
            "  in [FILE:]FUNCTION       every overload and inlined copy, after the prologue\n"
            "  in [FILE:]PATTERN        every function that matches a glob, such as parse_*\n"
            "  inclass CLASS, infile FILE    every function of it\n"
            "  at [FILE:]LINE\n"
            "  returns [FUNCTION]       it, or the current function, has just returned\n"
            "  change EXPRESSION        its value has changed\n"
            "  access r|w|rw|x ADDRESS[, SIZE]\n"
            "  sig SIGNAL    throw [TYPE]    panic    timer SECONDS    exit [CODE]    fork    "
            "exec\n"
            "  dlopen [LIBRARY]    dlclose [LIBRARY]    thr_create [THREAD]    thr_exit [THREAD]\n"
            "  sanitizer                a sanitizer has printed a report\n"
            "  sysin [CALL], sysout [CALL]    a system call begins, or has returned\n"
            "  step, next, cond CONDITION    at every line, by stepping: slow without -in\n"
            "Events of the collector:\n"
            "  heapsize SIZE    alloc SIZE    lockwait TIME    iowait TIME\n"
            "  slow FUNCTION TIME    race    deadlock\n"
            "Modifiers:\n"
            "  -if CONDITION            only if it holds\n"
            "  -in FUNCTION             only while that is on the stack\n"
            "  -thread t@N, -lwp l@N    only in that thread\n"
            "  -count N|infinity        at every Nth time; or only count\n"
            "  -ignore N                not the first N times\n"
            "  -times N                 N times, and then it is disabled\n"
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
    {0},
};

static const struct dbx_family family = {.title = "Handlers", .order = 20, .commands = commands};
DBX_FAMILY(family);
