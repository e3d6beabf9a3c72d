#include "analyzer/reports/cost_list.h"

#include "analyzer/reports/call_costs.h"
#include "analyzer/reports/labels.h"
#include "analyzer/reports/ranking.h"

#include <inttypes.h>

void cost_list_init(struct cost_list *list, const struct cost_list_kind *kind,
                    const struct view *view)
{
    const struct stacks *stacks = analysis_stacks(view->analysis);
    *list = (struct cost_list){.kind = kind, .stacks = stacks};
    AUTO_NUMBERING struct numbering keys = {0};
    AUTO_FREE uint32_t *groups = memory_allocate_array(stacks->frames.count, sizeof *groups);
    ARRAY_RESIZE(&list->frames, 1);
    /* Frame 0 is <Total>'s, and the frames of an address are numbered from the outermost. */
    for (uint32_t frame = 0; frame < stacks->frames.count; frame++) {
        struct key key = kind->key(stacks, &stacks->frames.items[frame], view->is_comparing);
        groups[frame] = numbering_get(&keys, key);
        ARRAY_RESIZE(&list->frames, keys.keys.count);
        list->frames.items[groups[frame]] = frame;
    }
    list->group_of_stack = memory_allocate_array(stacks->stacks.count, sizeof(uint32_t));
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++)
        list->group_of_stack[stack] = groups[stacks->stacks.items[stack].frame];
}

void cost_list_deinit(struct cost_list *list)
{
    free(list->group_of_stack);
    ARRAY_DEINIT(&list->frames);
}

void cost_list_group(const struct cost_list *list, const struct profile *profile,
                     struct grouping *result)
{
    profile_group(profile, list->stacks, list->group_of_stack, list->frames.count, result);
    grouping_set_total(result, 0);
}

static const struct code_frame *frame_of(const struct cost_list *list, uint32_t group)
{
    return &list->stacks->frames.items[list->frames.items[group]];
}

const char *cost_list_name(const struct cost_list *list, uint32_t group)
{
    return list->kind->name(list->stacks, frame_of(list, group));
}

struct sheet *cost_list_add_sheet(const struct cost_list *list, const char *title,
                                  struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, title);
    sheet->has_long_names = true;
    if (list->kind->starts_with_location)
        sheet_add_text_column(sheet, "Line");
    return sheet;
}

void cost_list_start_row(const struct cost_list *list, struct sheet *sheet, uint32_t group)
{
    const struct code_frame *frame = frame_of(list, group);
    sheet_add_row(sheet, 0);
    if (list->kind->starts_with_location && frame->file)
        sheet_put_format(sheet, "%s:%" PRIu32 ":", frame->file, frame->line);
    else if (list->kind->starts_with_location)
        sheet_put_text(sheet, "-");
}

void cost_list_end_row(const struct cost_list *list, struct sheet *sheet, uint32_t group)
{
    list->kind->put_cells(sheet, list->stacks, frame_of(list, group));
}

struct error *cost_list_build(const struct cost_list_kind *kind, const struct view *view,
                              struct report *report)
{
    const struct profile *profile;
    TRY(view_profile(view, &profile));
    CLEANUP(cost_list_deinit) struct cost_list list;
    cost_list_init(&list, kind, view);
    AUTO_GROUPING struct grouping grouping;
    cost_list_group(&list, profile, &grouping);

    AUTO_ARRAY ranking ranks = {0};
    for (uint32_t group = 1; group < list.frames.count; group++)
        if (ranking_has_cost(view, &grouping, group))
            ranking_add(&ranks, view, &grouping, group, cost_list_name(&list, group));
    ranking_sort(&ranks, &view->order);

    AUTO_FREE char *title = ranking_title(view, kind->title);
    struct sheet *sheet = cost_list_add_sheet(&list, title, report);
    view_add_metric_columns(view, sheet);
    CLEANUP(call_costs_deinit) struct counted_costs costs = {0};
    bool has_costs = kind->has_call_costs && call_costs_init(&costs, view, profile);
    if (has_costs)
        call_costs_add_columns(sheet);
    size_t name_column = sheet->columns.count;
    kind->add_columns(sheet);
    CLEANUP(string_array_deinit) string_array labels = {0};
    if (kind->has_labels) {
        labels_make(list.stacks, &labels);
        sheet->columns.items[name_column].flags = COLUMN_NOT_IN_TEXT;
        sheet_add_text_column(sheet, "Name");
    }
    for (size_t row = 0; row <= view_limit_list(view, ranks.count, sheet); row++) {
        uint32_t group = row ? ranks.items[row - 1].group : 0;
        cost_list_start_row(&list, sheet, group);
        view_put_metrics(view, sheet, profile, &grouping, group);
        if (has_costs)
            call_costs_put(&costs, sheet, frame_of(&list, group)->function);
        cost_list_end_row(&list, sheet, group);
        if (kind->has_labels)
            sheet_put_text(sheet, labels.items[frame_of(&list, group)->function]);
    }
    return NULL;
}
