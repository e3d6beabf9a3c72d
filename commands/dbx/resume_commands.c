/* Letting a stopped program go on: cont, the steps, and which signals stop it. */
#include "commands/dbx/completers.h"
#include "commands/dbx/event_syntax.h"
#include "commands/dbx/family_commands.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/gdb_handlers.h"
#include "commands/dbx/show.h"
#include "commands/dbx/stops.h"
#include "commands/dbx/thread_commands.h"
#include "commands/shell/terminal.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/focus.h"
#include "engine/running.h"
#include "engine/step_control.h"

#include <ctype.h>

/* What `cont` and the steps have in common. */
struct resumption {
    struct step_request step;
    int thread;
    bool names_signal;
    const char *line; /* these two are of `cont` alone */
    enum fork_choice follow;
};

static struct error *parse_word(struct session *session, const struct invocation *call, int *index,
                                struct resumption *parsed)
{
    const char *word = call->argv[*index], *value = call->argv[*index + 1];
    bool is_step = call->command->data != NULL;
    if (text_starts_with(word, "t@") || text_starts_with(word, "l@"))
        return thread_commands_find(session, word, &parsed->thread);
    if (is_step && isdigit((unsigned char)word[0]))
        return units_parse_count(word, 1, INT_MAX, &parsed->step.count);
    if (parsed->step.kind == STEP_INTO && is_step && strcmp(word, "up") == 0) {
        parsed->step.kind = STEP_UP;
        return NULL;
    }
    if (parsed->step.kind == STEP_INTO && is_step && strcmp(word, "to") == 0 &&
        (!value || *value == '-')) {
        parsed->step.enters_last_call = true;
        return NULL;
    }
    if (parsed->step.kind == STEP_OVER && strcmp(word, "-forward") == 0) {
        parsed->step.goes_forward = true;
        return NULL;
    }
    if (strcmp(word, "-pass") == 0) {
        parsed->step.signal = SIGNAL_CAUGHT;
        return NULL;
    }
    if (!value)
        return command_usage_error(call->command);
    ++*index;
    if (strcmp(word, "-sig") == 0 || strcmp(word, "sig") == 0) {
        parsed->names_signal = true;
        parsed->step.signal = 0;
        return strcmp(value, "0") == 0 ? NULL : signals_parse(value, &parsed->step.signal);
    }
    if (parsed->step.kind == STEP_INTO && is_step && strcmp(word, "to") == 0)
        parsed->step.function = value;
    else if (!is_step && strcmp(word, "at") == 0)
        parsed->line = value;
    else if (!is_step && strcmp(word, "-follow") == 0 &&
             (strcmp(value, "parent") == 0 || strcmp(value, "child") == 0))
        parsed->follow = strcmp(value, "child") == 0 ? FORK_CHILD : FORK_PARENT;
    else if (!is_step && strcmp(word, "-follow") == 0 && strcmp(value, "both") == 0)
        parsed->follow = FORK_BOTH;
    else
        return command_usage_error(call->command);
    return NULL;
}

static struct error *parse(struct session *session, const struct invocation *call,
                           struct resumption *parsed)
{
    for (int index = 1; index < call->argc; index++)
        TRY(parse_word(session, call, &index, parsed));
    return parsed->thread ? session_select_thread(session, parsed->thread) : NULL;
}

static struct error *jump_to_line(struct session *session, const char *text)
{
    AUTO_FREE char *file = NULL;
    const char *own_file;
    int line;
    TRY(session_jump_file(session, &own_file));
    TRY(event_syntax_parse_line(text, own_file, &file, &line));
    return session_jump(session, file, line);
}

/* The signal that the resumption loses without the user having said so, or 0. */
static int lost_signal(const struct session *session, const struct resumption *parsed)
{
    return parsed->step.signal || parsed->names_signal ? 0 : session_signal_to_drop(session);
}

/* Passes `outcome` through. */
static struct error *note_lost_signal(int signal, struct error *outcome)
{
    if (signal && !outcome)
        terminal_note("signal %s is dropped; \"cont -sig %s\" or \"continue\" would deliver it",
                      signals_name(signal).text, signals_name(signal).text);
    return outcome;
}

static struct error *run_cont(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct resumption parsed = {0};
    TRY(parse(session, call, &parsed));
    if (parsed.line)
        TRY(jump_to_line(session, parsed.line));
    if (session_state(session) == SESSION_ACTING && parsed.step.signal <= 0)
        return NULL; /* The target goes on after a `when` anyway. */
    int lost = lost_signal(session, &parsed);
    TRY(note_lost_signal(lost, session_continue(session, parsed.step.signal, parsed.follow)));
    return stops_await(dbx_of(shell), NULL, false);
}

static struct error *run_step(struct shell *shell, const struct invocation *call)
{
    enum step_kind kind = *(const enum step_kind *)call->command->data;
    struct resumption parsed = {.step = {.kind = kind, .count = 1}};
    TRY(parse(session_of(shell), call, &parsed));
    if (parsed.step.signal && parsed.step.signal != SIGNAL_CAUGHT)
        shell_forbid_repeat(shell);
    int lost = lost_signal(session_of(shell), &parsed);
    TRY(note_lost_signal(lost, session_step(session_of(shell), parsed.step)));
    return stops_await(dbx_of(shell), NULL,
                       kind == STEP_INSTRUCTION || kind == STEP_OVER_INSTRUCTION);
}

static struct error *show_caller(struct dbx *dbx)
{
    struct frame_info frame;
    TRY(session_current_frame(dbx->session, &frame));
    family_commands_show_prefix(dbx->session, stdout);
    printf("stopped ");
    show_place(dbx, &frame);
    return NULL;
}

static struct error *run_return(struct shell *shell, const struct invocation *call)
{
    TRY(session_return(session_of(shell), *call->text ? call->text : NULL));
    return show_caller(dbx_of(shell));
}

static struct error *run_pop(struct shell *shell, const struct invocation *call)
{
    bool names_frame = call->argc > 1 && strcmp(call->argv[1], "-f") == 0;
    struct frame_handle frame;
    uint64_t number = 1;
    if (call->argc > 2 + names_frame || (names_frame && call->argc != 3))
        return command_usage_error(call->command);
    if (call->argc > 1)
        TRY(units_parse_count(call->argv[call->argc - 1], 1 + names_frame, INT_MAX, &number));
    TRY(session_frame_numbered(session_of(shell), number - names_frame, &frame));
    TRY(session_pop(session_of(shell), frame));
    return show_caller(dbx_of(shell));
}

static void list_signals(const struct session *session, bool caught)
{
    enum { WIDTH = 78 };
    int column = 0;
    result_list("signals");
    for (int signal = 1; signal < NSIG; signal++) {
        if (session_catches(session, signal) != caught)
            continue;
        RESULT_ITEM("signals");
        fields_of_signal(signal);
        struct units_text name = signals_name(signal);
        bool wraps = column + (int)strlen(name.text) > WIDTH;
        int printed = printf("%s%s", wraps ? "\n" : column ? " " : "", name.text);
        column = wraps ? printed - 1 : column + printed;
    }
    putchar('\n');
}

/* In gdb the two numbers would have been a breakpoint and a count. */
static void note_numbered_signals(const char *first, const bool named[NSIG])
{
    AUTO_BUFFER struct buffer names = {0};
    for (int signal = 1; signal < NSIG; signal++)
        if (named[signal])
            buffer_format(&names, " %s", signals_name(signal).text);
    terminal_note("there is no handler %s, so these signals are ignored now:%s; \"catch%s\" undoes "
                  "that",
                  first, names.bytes, names.bytes);
}

static struct error *run_catch(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    bool catches = call->command->data != NULL;
    bool named[NSIG] = {0};
    if (catches ? gdb_handlers_is_catchpoint(call) : gdb_handlers_is_ignore_count(session, call))
        return (catches ? gdb_handlers_catch : gdb_handlers_ignore)(shell, call);
    if (call->argc == 1)
        list_signals(session, catches);
    for (int index = 1; index < call->argc; index++) {
        int signal;
        TRY(signals_parse(call->argv[index], &signal));
        if (catches && signal == SIGKILL)
            return error_of_kind(ERROR_USAGE, "KILL cannot be caught");
        named[signal] = true;
    }
    for (int signal = 1; signal < NSIG; signal++)
        if (named[signal])
            session_set_catch(session, signal, catches);
    if (!catches && call->argc == 3 && text_is_number(call->argv[1]) &&
        text_is_number(call->argv[2]))
        note_numbered_signals(call->argv[1], named);
    return NULL;
}

static struct error *run_cancel(struct shell *shell, UNUSED const struct invocation *call)
{
    return session_cancel_signal(session_of(shell));
}

static void complete_resumption(struct shell *shell, struct completion *completion)
{
    const char *previous = completion->argv[completion->argc - 1];
    if (strcmp(previous, "-sig") == 0)
        complete_signal(shell, completion);
    else if (strcmp(previous, "to") == 0)
        complete_function(shell, completion);
    else
        completion_offer_words(completion, strcmp(previous, "step") == 0 ? "up to -sig" : "-sig");
}

static const struct command commands[] = {
    {
        .name = "cont",
        .arguments = "[at LINE] [THREAD] [-sig SIGNAL | -pass] [-follow parent|child|both]",
        .summary = "Let the program run on",
        .help =
            "A signal that stopped the program is dropped, unless -pass or -sig delivers it, as "
            "in\n"
            "\"cont -sig $sig\". An abort, and a fault that nothing has mended, end the program.",
        .example = "cont\ncont -sig USR1",
        .flags = COMMAND_REPEATS_BARE,
        .run = run_cont,
        .complete = complete_resumption,
    },
    {
        .name = "step",
        .arguments = "[COUNT] [THREAD] [-sig SIGNAL]\nup\nto [FUNCTION]",
        .summary = "Run to the next line, entering calls",
        .help = "Only functions that have source are entered. \"step up\" runs until the current\n"
                "frame has returned, and shows its result. \"step to\" enters only FUNCTION,\n"
                "or else the last call of the line.",
        .example = "step\nstep up",
        .data = &(const enum step_kind){STEP_INTO},
        .flags = COMMAND_REPEATS,
        .run = run_step,
        .complete = complete_resumption,
    },
    {
        .name = "next",
        .arguments = "[COUNT] [THREAD] [-sig SIGNAL] [-forward]",
        .summary = "Run to the next line, across calls",
        .help = "With -forward, a jump back does not end the step, so it leaves a loop.",
        .example = "next 3",
        .data = &(const enum step_kind){STEP_OVER},
        .flags = COMMAND_REPEATS,
        .run = run_step,
        .complete = complete_resumption,
    },
    {
        .name = "stepi",
        .arguments = "[COUNT] [THREAD] [-sig SIGNAL]",
        .summary = "Run one instruction",
        .example = "stepi",
        .data = &(const enum step_kind){STEP_INSTRUCTION},
        .flags = COMMAND_REPEATS,
        .run = run_step,
        .complete = complete_resumption,
    },
    {
        .name = "nexti",
        .arguments = "[COUNT] [THREAD] [-sig SIGNAL]",
        .summary = "Run one instruction, or a whole call",
        .example = "nexti",
        .data = &(const enum step_kind){STEP_OVER_INSTRUCTION},
        .flags = COMMAND_REPEATS,
        .run = run_step,
        .complete = complete_resumption,
    },
    {
        .name = "return",
        .arguments = "[EXPRESSION]",
        .summary = "Make the current frame return now, without running the rest of it",
        .example = "return -1",
        .flags = COMMAND_RAW,
        .run = run_return,
        .complete = complete_expression,
    },
    {
        .name = "pop",
        .arguments = "[COUNT]\n-f FRAME",
        .summary = "Remove frames, and go back to the start of the line that made the call",
        .help = "-f removes all that are further in than FRAME. What the calls changed stays so.",
        .example = "pop",
        .run = run_pop,
    },
    {
        .name = "catch",
        .arguments = "[SIGNAL...]",
        .summary = "Make signals stop the program, or list those that do",
        .help = "gdb's \"catch throw\", \"catch syscall\" and the like make handlers.",
        .example = "catch ALRM",
        .data = "catches",
        .run = run_catch,
        .complete = complete_signal,
    },
    {
        .name = "ignore",
        .arguments = "[SIGNAL...]\nID COUNT",
        .summary = "Pass signals to the program without a stop, or list those that are",
        .help = "Two numbers, of which the first is a handler's, mean \"handler -ignore\".",
        .example = "ignore PIPE USR1",
        .run = run_catch,
        .complete = complete_signal,
    },
    {
        .name = "cancel",
        .summary = "In the body of \"when sig\", keep the signal from the program",
        .example = "when sig PIPE { where; cancel; }",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_cancel,
    },
    {0},
};

static const struct dbx_family family = {.title = "Running", .order = 12, .commands = commands};
DBX_FAMILY(family);
