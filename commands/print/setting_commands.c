/* The commands that shape the reports. */
#include "commands/print/interpreter_state.h"
#include "common/symbols/source_file.h"
#include "common/units.h"

#include <math.h>

static struct view *view_of(struct shell *shell)
{
    return ((struct print_interpreter *)shell_context(shell))->view;
}

/* For a command whose arguments read "one|two|three": which of them was given. */
static struct error *parse_choice(const struct invocation *call, int *choice)
{
    const char *choices = call->command->arguments;
    for (*choice = 0; call->argc == 2 && *choices; ++*choice) {
        size_t length = strcspn(choices, "|");
        if (strlen(call->argv[1]) == length && !strncasecmp(choices, call->argv[1], length))
            return NULL;
        choices += length + (choices[length] == '|');
    }
    return command_usage_error(call->command);
}

static void complete_choice(struct shell *shell, struct completion *completion)
{
    const struct command *command;
    if (!error_occurred(shell_find_command(shell, completion->argv[0], &command)))
        completion_offer_words(completion, command->arguments);
}

/* Sets `metrics` or `sort`. If the new text is not valid for these experiments, the old one
 * stays. */
static struct error *run_metric_spec(struct shell *shell, const struct invocation *call)
{
    struct view *view = view_of(shell);
    bool is_sort = !strcmp(call->command->name, "sort");
    char **setting = is_sort ? &view->sort : &view->metrics;
    TRY(print_update(shell_context(shell)));
    AUTO_FREE char *text = print_argument(call);
    struct view trial = {.analysis = view->analysis};
    *(is_sort ? &trial.sort : &trial.metrics) = text;
    bool is_default = !strcmp(text, "default");
    struct error *error = is_default ? NULL : view_refresh(&trial);
    ARRAY_DEINIT(&trial.columns);
    if (!error) {
        free(*setting);
        *setting = is_default ? NULL : TAKE(text);
    }
    return error;
}

static void complete_metric(struct shell *shell, struct completion *completion)
{
    error_destroy(analysis_update(view_of(shell)->analysis));
    const struct catalog *catalog = analysis_catalog(view_of(shell)->analysis);
    completion_offer_words(completion, "default name");
    for (unsigned metric = 0; metric < catalog->metric_count; metric++)
        for (const char *flavour = "ei"; *flavour && catalog->metrics[metric].is_recorded;
             flavour++) {
            AUTO_FREE char *name = string_format("%c.%s", *flavour, catalog->metrics[metric].name);
            completion_offer(completion, name);
        }
}

static struct error *run_limit(struct shell *shell, const struct invocation *call)
{
    AUTO_FREE char *text = print_argument(call);
    uint64_t limit = 0;
    if (strcmp(text, "none") != 0 && strcmp(text, "all") != 0)
        TRY(error_prefix(units_parse_count(text, 0, UINT32_MAX, &limit), "limit"));
    view_of(shell)->limit = limit;
    view_of(shell)->has_limit = true;
    return NULL;
}

static struct error *run_printmode(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    int mode;
    TRY(parse_choice(call, &mode));
    interpreter->mode = mode;
    interpreter->view->is_for_programs = mode != PRINT_TEXT;
    return NULL;
}

static struct error *run_external(struct shell *shell, const struct invocation *call)
{
    int hides;
    TRY(parse_choice(call, &hides));
    view_of(shell)->selection.hide_external = hides;
    return NULL;
}

static struct error *run_frames(struct shell *shell, const struct invocation *call)
{
    int frames;
    TRY(parse_choice(call, &frames));
    view_of(shell)->selection.frames = frames;
    view_of(shell)->has_frames = true;
    return NULL;
}

static struct error *run_viewmode(struct shell *shell, const struct invocation *call)
{
    int is_machine;
    TRY(parse_choice(call, &is_machine));
    view_of(shell)->selection.shows_recorded_stacks = is_machine;
    return NULL;
}

static struct error *run_compare(struct shell *shell, const struct invocation *call)
{
    int is_off;
    TRY(parse_choice(call, &is_off));
    view_of(shell)->is_comparing = !is_off;
    return NULL;
}

static struct error *run_fail_above(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    AUTO_FREE char *text = print_argument(call);
    char *end;
    double percent = strtod(text, &end);
    bool is_off = !strcmp(text, "off");
    if (!is_off &&
        (end == text || (*end && strcmp(end, "%") != 0) || !isfinite(percent) || percent < 0))
        return error_of_kind(ERROR_USAGE,
                             "fail_above: \"%s\" is not a percentage; write one such as 5 or 2.5%%",
                             text);
    interpreter->view->has_fail_above = !is_off;
    interpreter->view->fail_above_percent = percent;
    interpreter->has_checked_rise = false;
    return NULL;
}

static struct error *run_pathmap(struct shell *shell, const struct invocation *call)
{
    if (call->argc != 3)
        return command_usage_error(call->command);
    source_files_map(view_of(shell)->sources, call->argv[1], call->argv[2]);
    return NULL;
}

const struct command print_setting_commands[] = {
    {
        .name = "metrics",
        .arguments = "LIST|all|default",
        .summary = "Choose the columns",
        .help = "LIST has items with colons between. An item is e (exclusive), i (inclusive)\n"
                "or both; then . (the value), % or both; then a name from `metric_list`.",
        .example = "metrics e.%totalcpu:i.totalcpu:i.heapallocbytes",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_metric_spec,
        .complete = complete_metric,
    },
    {
        .name = "sort",
        .arguments = "METRIC|name|default",
        .summary = "Choose the order of the rows",
        .help = "The dearest row comes first, unless a minus precedes the metric. The default\n"
                "is the first column.",
        .example = "sort i.totalcpu",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_metric_spec,
        .complete = complete_metric,
    },
    {
        .name = "limit",
        .arguments = "N|none",
        .summary = "Show at most N rows of each report, besides <Total>",
        .example = "limit 20",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_limit,
    },
    {
        .name = "printmode",
        .arguments = "text|csv|json",
        .summary = "Print for people, for spreadsheets or for programs",
        .help = "In JSON each report is one object on one line. CSV and JSON have every\n"
                "metric, unless `metrics` says otherwise.",
        .example = "printmode json",
        .run = run_printmode,
        .complete = complete_choice,
    },
    {
        .name = "external",
        .arguments = "show|hide",
        .summary = "Fold each run of system-library frames into [External Code]",
        .example = "external hide",
        .run = run_external,
        .complete = complete_choice,
    },
    {
        .name = "frames",
        .arguments = "mixed|python|native",
        .summary = "Choose the frames of a Python program",
        .help = "`mixed` shows Python's frames among the native ones. `python` leaves out the\n"
                "interpreter, so that exclusive cost falls on Python functions and on the native\n"
                "code that they call. `native` leaves out Python's frames.",
        .example = "frames python",
        .run = run_frames,
        .complete = complete_choice,
    },
    {
        .name = "viewmode",
        .arguments = "user|machine",
        .summary = "Show OpenMP's stacks as the source reads, or as they were recorded",
        .help = "With `user`, a worker's stack stands under the call that opened its region,\n"
                "and waits have names such as <OpenMP barrier>.",
        .example = "viewmode machine",
        .run = run_viewmode,
        .complete = complete_choice,
    },
    {
        .name = "compare",
        .arguments = "on|off",
        .summary = "Show two experiments side by side",
        .help = "The first experiment or group is the baseline. It applies to `functions`,\n"
                "`lines` and `objects`, whose rows are matched by name. A group counts as\n"
                "its mean run.",
        .example = "compare on",
        .run = run_compare,
        .complete = complete_choice,
    },
    {
        .name = "fail_above",
        .arguments = "PERCENT|off",
        .summary = "Make a comparison fail on a larger, significant rise",
        .help = "It judges the sort metric of <Total>, and of each row with at least 1% of\n"
                "the baseline. A run that ended differently fails too.",
        .example = "fail_above 10",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_fail_above,
    },
    {
        .name = "pathmap",
        .arguments = "FROM TO",
        .summary = "Look in the folder TO for sources that were built in FROM",
        .example = "pathmap /build/app ~/src/app",
        .run = run_pathmap,
        .complete = completion_files,
    },
    {0},
};
