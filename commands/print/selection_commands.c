/* The commands that choose which events the reports cover. */
#include "analyzer/model/selectors.h"
#include "analyzer/model/spans.h"
#include "commands/print/interpreter_state.h"

struct selection_command {
    selector *select;
};

static struct error *run_selector(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    const struct selection_command *command = call->command->data;
    AUTO_FREE char *text = print_argument(call);
    TRY(print_update(interpreter));
    return error_prefix(
        command->select(interpreter->view->analysis, text, &interpreter->view->selection), "%s",
        call->command->name);
}

static void complete_sample(struct shell *shell, struct completion *completion)
{
    const struct print_interpreter *interpreter = shell_context(shell);
    completion_offer(completion, "all");
    ARRAY_FOREACH(sample, &analysis_catalog(interpreter->view->analysis)->samples)
        completion_offer(completion, catalog_sample_label(sample));
}

#define SELECTOR(function)                                                                         \
    .flags = COMMAND_NEEDS_ARGUMENTS, .run = run_selector,                                         \
    .data = &(const struct selection_command)                                                      \
    {                                                                                              \
        function                                                                                   \
    }

const struct command print_selection_commands[] = {
    {
        .name = "thread_select",
        .arguments = "LIST|all",
        .summary = "Cover only some threads",
        .help = "LIST has numbers, ranges, kernel IDs or names, as `threads` shows them.",
        .example = "thread_select 1,3-5",
        SELECTOR(select_threads),
    },
    {
        .name = "process_select",
        .arguments = "LIST|all",
        .summary = "Cover only some processes",
        .help = "LIST has numbers, ranges, process IDs, lineages or the names of programs,\n"
                "as `processes` shows them.",
        .example = "process_select _f1_x1",
        SELECTOR(select_processes),
    },
    {
        .name = "rank_select",
        .arguments = "LIST|all",
        .summary = "Cover only some MPI ranks",
        .example = "rank_select 0-3",
        SELECTOR(select_ranks),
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
        SELECTOR(select_samples),
    },
    {
        .name = "span_select",
        .arguments = "LABEL|slowest|all",
        .summary = "Cover only the spans with a label, or the slowest one",
        .example = "span_select slowest",
        SELECTOR(spans_select),
    },
    {
        .name = "time_select",
        .arguments = "FROM-TO|all",
        .summary = "Cover only a range of time",
        .help = "Times count from the start of the experiment, in seconds unless they have\n"
                "a unit. Either end may be left out.",
        .example = "time_select 1.5-2\ntime_select 200ms-",
        SELECTOR(select_time),
    },
    {
        .name = "focus",
        .arguments = "FUNCTION|off",
        .summary = "Cover only the stacks that hold a function",
        .example = "focus parse",
        .complete = print_complete_function,
        SELECTOR(select_focus),
    },
    {0},
};
