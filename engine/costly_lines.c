#include "engine/costly_lines.h"

#include "engine/session_state.h"

static int compare_lines(const void *left, const void *right)
{
    const struct costly_line *one = left, *other = right;
    return strcmp(one->file, other->file) ?: COMPARE(one->line, other->line);
}

/* Lists each line that a stack ends on, and gives for each stack the index of its line. */
static void group_by_line(const struct stacks *stacks, uint32_t *line_of_stack,
                          costly_line_array *lines)
{
    CLEANUP(table_deinit) struct table files = {0};
    CLEANUP(table_deinit) struct table known = {0};
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        const struct code_frame *frame = stacks_frame(stacks, stack);
        line_of_stack[stack] = NO_GROUP;
        if (!frame->file || !frame->line)
            continue;
        uint64_t *file = table_insert(&files, (uintptr_t)frame->file);
        *file = *file ?: files.count;
        uint64_t *number = table_insert(&known, *file << 32 | frame->line);
        if (!*number) {
            ARRAY_PUSH(lines, (struct costly_line){frame->file, .line = (int)frame->line});
            *number = lines->count;
        }
        line_of_stack[stack] = (uint32_t)*number - 1;
    }
}

struct error *session_costly_lines(struct session *session, costly_line_array *result)
{
    struct view *view = session_view(session);
    const struct profile *profile;
    if (session->costs.is_off || !session->live->extension.recording)
        return NULL;
    TRY(session_update_view(session));
    TRY(view_refresh(view));
    TRY(view_profile(view, &profile));
    int metric = view_main_metric(view);
    if (metric < 0 || profile->totals[metric] == 0)
        return NULL;

    const struct stacks *stacks = analysis_stacks(view->analysis);
    AUTO_FREE uint32_t *line_of_stack =
        memory_allocate_array(stacks->stacks.count, sizeof *line_of_stack);
    AUTO_ARRAY costly_line_array lines = {0};
    AUTO_GROUPING struct grouping by_line;
    group_by_line(stacks, line_of_stack, &lines);
    profile_group(profile, stacks, line_of_stack, lines.count, &by_line);
    enum metric_unit unit = analysis_catalog(view->analysis)->metrics[metric].unit;
    ARRAY_FOREACH(line, &lines) {
        double amount = sums_get(&by_line.inclusive, metric, line - lines.items);
        line->cost = (struct line_cost){amount, amount / profile->totals[metric], unit};
        if (amount > 0)
            ARRAY_PUSH(result, *line);
    }
    ARRAY_SORT(result, compare_lines);
    return NULL;
}
