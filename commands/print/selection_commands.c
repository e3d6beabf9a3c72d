/* The commands that choose which events the reports cover. */
#include "analyzer/model/selectors.h"
#include "commands/print/interpreter_state.h"

static struct error *run_selector(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    struct view *view = interpreter->view;
    const char *name = call->command->name;
    AUTO_FREE char *text = print_argument(call);
    TRY(print_update(interpreter));
    return error_prefix(selectors_apply(view->analysis, name, text, &view->selection), "%s", name);
}

static void complete_sample(struct shell *shell, struct completion *completion)
{
    const struct print_interpreter *interpreter = shell_context(shell);
    completion_offer(completion, "all");
    ARRAY_FOREACH(point, &analysis_catalog(interpreter->view->analysis)->sample_points)
        completion_offer(completion, sample_point_label(point));
}

const struct command print_selection_commands[] = {
    {
        .name = "thread_select",
        .arguments = "LIST|all",
        .summary = "Cover only some threads",
        .help = "LIST has numbers, ranges, kernel IDs or names, as `threads` shows them.\n"
                "A name may be a glob.",
        .example = "thread_select 1,3-5",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_selector,
    },
    {
        .name = "process_select",
        .arguments = "LIST|all",
        .summary = "Cover only some processes",
        .help = "LIST has numbers, ranges, process IDs, lineages or the names of programs,\n"
                "as `processes` shows them. A name may be a glob.",
        .example = "process_select _f1_x1",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_selector,
    },
    {
        .name = "rank_select",
        .arguments = "LIST|all",
        .summary = "Cover only some MPI ranks",
        .example = "rank_select 0-3",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_selector,
    },
    {
        .name = "sample_select",
        .arguments = "LIST|all",
        .summary = "Cover only the stretches that end at some samples",
        .help = "LIST has numbers, ranges or labels, as `samples` shows them. A number covers\n"
                "the stretch since the sample before; a label covers that since the last\n"
                "sample that was not periodic. FIRST..LAST covers what lies between two.",
        .example = "sample_select 3-4\nsample_select parse..report",
        .complete = complete_sample,
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_selector,
    },
    {
        .name = "span_select",
        .arguments = "LABEL|slowest|all",
        .summary = "Cover only the spans with a label, or the slowest one",
        .example = "span_select slowest",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_selector,
    },
    {
        .name = "time_select",
        .arguments = "FROM-TO|all",
        .summary = "Cover only a range of time",
        .help = "Times count from the start of the experiment, in seconds unless they have\n"
                "a unit. Either end may be left out.",
        .example = "time_select 1.5-2\ntime_select 200ms-",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_selector,
    },
    {
        .name = "focus",
        .arguments = "FUNCTION|off",
        .summary = "Cover only the stacks that hold a function",
        .help = "FUNCTION may be a glob, or a list of names and globs with commas between.",
        .example = "focus parse\nfocus parse_*,lex_*",
        .complete = print_complete_function,
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_selector,
    },
    {
        .name = "exclude",
        .arguments = "FUNCTION|off",
        .summary = "Leave out the stacks that hold a function",
        .help = "FUNCTION is as for `focus`. Each use replaces the one before.",
        .example = "exclude load_config,test_*",
        .complete = print_complete_function,
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_selector,
    },
    {0},
};
