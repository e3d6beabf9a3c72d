/* gdb's words for going on, and for what signals do. Unlike dbx's, they deliver a caught signal. */
#include "commands/dbx/gdb_running.h"
#include "commands/dbx/completers.h"
#include "commands/dbx/fields.h"
#include "commands/dbx/id_ranges.h"
#include "commands/shell/terminal.h"
#include "common/os/signal_names.h"
#include "common/text.h"
#include "engine/code_places.h"
#include "engine/step_control.h"

struct error *gdb_running_resolve_offset(struct session *session, const char *place, char **result)
{
    struct frame_info frame;
    uint64_t distance;
    *result = NULL;
    if ((*place != '+' && *place != '-') || !text_is_number(place + 1))
        return NULL;
    struct source_position from = session_source_position(session);
    if (!error_occurred(session_current_frame(session, &frame)) && frame.file &&
        !session_focused_caller(session))
        from = (struct source_position){frame.file, frame.line};
    if (!from.file)
        return error_of_kind(ERROR_STATE, "there is no current line to count from; give FILE:LINE");
    TRY(units_parse_count(place + 1, 0, INT_MAX, &distance));
    int64_t line = from.line + (*place == '+' ? (int64_t)distance : -(int64_t)distance);
    *result = string_format("\"%s\":%ld", session_shortest_file_name(session, from.file),
                            (long)MAX(line, 1));
    return NULL;
}

/* `data` is the dbx command. */
static struct error *run_passing(struct shell *shell, const struct invocation *call)
{
    AUTO_FREE char *text =
        string_format("%s -pass %s", (const char *)call->command->data, call->text);
    return shell_run_text(shell, text);
}

static struct error *run_continue(struct shell *shell, const struct invocation *call)
{
    uint64_t count;
    if (call->argc != 2 || !text_is_number(call->argv[1]))
        return run_passing(shell, call);
    TRY(units_parse_count(call->argv[1], 1, INT64_MAX, &count));
    if (session_state(session_of(shell)) == SESSION_STOPPED &&
        !session_ignore_next_hits(session_of(shell), count - 1))
        terminal_warning("no handler caused this stop, so the count has no effect");
    return shell_run_text(shell, "cont -pass");
}

static struct error *run_signal(struct shell *shell, const struct invocation *call)
{
    if (call->argc != 2)
        return command_usage_error(call->command);
    return shell_run_words(shell, 3, (char *[]){"cont", "-sig", call->argv[1], NULL});
}

static struct error *run_jump(struct shell *shell, const struct invocation *call)
{
    AUTO_FREE char *line = NULL;
    TRY(gdb_running_resolve_offset(session_of(shell), call->text, &line));
    if (*call->text != '*' && !line && !text_is_number(call->text) && !strchr(call->text, ':'))
        return error_of_kind(ERROR_USAGE, "jump takes a line of the current function, or *ADDRESS");
    AUTO_FREE char *text = *call->text == '*'
                               ? string_format("assign $pc = %s; cont -pass", call->text + 1)
                               : string_format("cont -pass at %s", line ?: call->text);
    return shell_run_text(shell, text);
}

static void show_policies(const struct session *session, const bool named[NSIG])
{
    printf("%-13s %-5s %-6s %-16s %s\n", "Signal", "Stop", "Print", "Pass to program",
           "Description");
    for (int signal = 1; signal < NSIG; signal++) {
        struct signal_policy policy = session_signal_policy(session, signal);
        if (!named[signal])
            continue;
        RESULT_ITEM("signals");
        fields_of_signal(signal);
        result_flag("stops", policy.stops);
        result_flag("prints", policy.prints);
        result_flag("passes", policy.passes);
        printf("SIG%-10s %-5s %-6s %-16s %s\n", signals_name(signal).text,
               policy.stops ? "Yes" : "No", policy.prints ? "Yes" : "No",
               policy.passes ? "Yes" : "No", strsignal(signal));
    }
}

/* Returns false if `word` is no action, or start of one. */
static bool apply_action(const char *word, struct signal_policy *policy)
{
    bool is_on = !text_starts_with(word, "no");
    word += is_on ? 0 : strlen("no");
    if (*word && text_starts_with("stop", word)) {
        policy->stops = is_on;
        policy->prints |= is_on;
    } else if (strlen(word) > 1 && text_starts_with("print", word)) {
        policy->prints = is_on;
        policy->stops &= is_on;
    } else if (strlen(word) > 1 && text_starts_with("pass", word)) {
        policy->passes = is_on;
    } else if (*word && text_starts_with("ignore", word)) {
        policy->passes = !is_on;
    } else {
        return false;
    }
    return true;
}

static struct error *name_signals(const char *word, bool named[NSIG])
{
    int signal;
    if (strcmp(word, "all") == 0) {
        for (signal = 1; signal < NSIG; signal++)
            named[signal] |= signal != SIGINT && signal != SIGTRAP;
        return NULL;
    }
    struct id_range range;
    if (id_range_parse(word, &range) && range.last < NSIG) {
        for (signal = range.first; signal <= range.last; signal++)
            named[signal] = true;
        return NULL;
    }
    TRY(signals_parse(word, &signal));
    named[signal] = true;
    return NULL;
}

static struct error *run_handle(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    bool named[NSIG] = {0}, has_signal = false;
    for (int index = 1; index < call->argc; index++) {
        if (apply_action(call->argv[index], &(struct signal_policy){0}))
            continue;
        TRY(name_signals(call->argv[index], named));
        has_signal = true;
    }
    if (!has_signal && call->argc > 1)
        return command_usage_error(call->command);
    for (int signal = 1; signal < NSIG; signal++) {
        struct signal_policy policy = session_signal_policy(session, signal);
        named[signal] |= !has_signal;
        for (int index = 1; index < call->argc; index++)
            apply_action(call->argv[index], &policy);
        if (named[signal] && signal != SIGKILL && call->argc > 2)
            session_set_signal_policy(session, signal, policy);
    }
    show_policies(session, named);
    return NULL;
}

static void complete_handle(struct shell *shell, struct completion *completion)
{
    complete_signal(shell, completion);
    if (completion->argc > 1)
        completion_offer_words(completion, "stop nostop print noprint pass nopass");
}

#define PASSING(gdb, short_forms, usage, dbx, instance)                                            \
    {                                                                                              \
        .name = gdb, .synonyms = short_forms, .arguments = usage,                                  \
        .summary = "The same as \"" dbx " -pass\"", .example = instance, .data = dbx,              \
        .flags = COMMAND_REPEATS, .run = run_passing,                                              \
    }

static const struct command commands[] = {
    {
        .name = "continue",
        .synonyms = "c",
        .arguments = "[COUNT]",
        .summary = "The same as \"cont -pass\"; with COUNT, to that hit of this breakpoint",
        .example = "c\nc 10",
        .data = "cont",
        .flags = COMMAND_REPEATS_BARE,
        .run = run_continue,
    },
    PASSING("n", NULL, "[COUNT]", "next", "n 3"),
    PASSING("s", NULL, "[COUNT]", "step", "s"),
    PASSING("ni", NULL, "[COUNT]", "nexti", "ni"),
    PASSING("si", NULL, "[COUNT]", "stepi", "si"),
    PASSING("finish", "fin", NULL, "step up", "finish"),
    {
        .name = "jump",
        .arguments = "[FILE:]LINE | +COUNT | -COUNT | *ADDRESS",
        .summary = "The same as \"cont at\"",
        .example = "tbreak +1; jump +1",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_jump,
    },
    {
        .name = "signal",
        .arguments = "SIGNAL | 0",
        .summary = "The same as \"cont -sig\"",
        .example = "signal SIGHUP",
        .run = run_signal,
        .complete = complete_signal,
    },
    {
        .name = "handle",
        .arguments = "[SIGNAL... | all] [stop|nostop] [print|noprint] [pass|nopass]",
        .summary = "Like \"catch\" and \"ignore\": choose or show what signals do",
        .example = "handle SIGPIPE nostop noprint pass",
        .run = run_handle,
        .complete = complete_handle,
    },
    {0},
};

static const struct dbx_family family = {.title = "gdb's words", .order = 81, .commands = commands};
DBX_FAMILY(family);
