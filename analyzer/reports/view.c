#include "analyzer/reports/view.h"

#include "common/symbols/cache.h"
#include "common/symbols/source_file.h"
#include "common/text.h"

#include <inttypes.h>

enum {
    DEFAULT_STACK_LIMIT = 20,
    DEFAULT_SCREEN_LIMIT = 40,
    /* In text a deeper stack loses its middle. */
    INNER_FRAMES_SHOWN = 24,
    OUTER_FRAMES_SHOWN = 8,
};

void view_init(struct view *view, const char *buildid_directory)
{
    *view = (struct view){.sources = source_files_create()};
    view->options.buildid_directory =
        string_copy(buildid_directory) ?: symbols_cache_default_folder();
    view->analysis = analysis_create(&view->options);
}

struct error *view_add_experiment(struct view *view, const char *path)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    size_t known = catalog->experiments.count;
    TRY(analysis_add(view->analysis, path));
    for (size_t i = known; i < catalog->experiments.count; i++)
        if (catalog->experiments.items[i].archive)
            source_files_add_store(view->sources, catalog->experiments.items[i].archive);
    return NULL;
}

void view_clear(struct view *view)
{
    bool hide_external = view->selection.hide_external;
    bool shows_recorded_stacks = view->selection.shows_recorded_stacks;
    enum selection_frames frames = view->selection.frames;
    analysis_destroy(view->analysis);
    selection_deinit(&view->selection);
    view->selection.frames = frames;
    view->selection.hide_external = hide_external;
    view->selection.shows_recorded_stacks = shows_recorded_stacks;
    view->analysis = analysis_create(&view->options);
}

struct error *view_prefer_python(struct view *view)
{
    TRY(analysis_update(view->analysis));
    if (!view->has_frames && analysis_catalog(view->analysis)->has_python)
        view->selection.frames = FRAMES_PYTHON;
    return NULL;
}

void view_deinit(struct view *view)
{
    analysis_destroy(view->analysis);
    source_files_destroy(view->sources);
    selection_deinit(&view->selection);
    free(view->options.buildid_directory);
    free(view->metrics);
    free(view->sort);
    ARRAY_DEINIT(&view->columns);
}

static void show_sort_column(struct view *view)
{
    ARRAY_FOREACH(column, &view->columns)
        if (column->metric == view->order.column.metric &&
            column->is_inclusive == view->order.column.is_inclusive)
            return;
    ARRAY_PUSH(&view->columns, view->order.column);
}

struct error *view_refresh(struct view *view)
{
    TRY(analysis_update(view->analysis));
    const struct catalog *catalog = analysis_catalog(view->analysis);
    view->columns.count = 0;
    if (view->metrics)
        TRY(error_prefix(metric_spec_parse(catalog, view->metrics, &view->columns), "metrics"));
    else
        metric_spec_default(catalog, view->is_for_programs, &view->columns);
    view->order = (struct sort_order){.column.metric = METRIC_CPU};
    if (view->columns.count)
        view->order.column = view->columns.items[0];
    if (view->sort)
        TRY(error_prefix(metric_spec_parse_sort(catalog, view->sort, &view->order), "sort"));
    if (view->sort && !view->order.is_by_name)
        show_sort_column(view);
    return NULL;
}

struct error *view_profile(const struct view *view, const struct profile **result)
{
    return analysis_profile(view->analysis, &view->selection, result);
}

struct error *view_replay(const struct view *view, unsigned flags, event_visitor *visit,
                          void *context)
{
    return analysis_replay(view->analysis, &view->selection, flags, visit, context);
}

int view_main_metric(const struct view *view)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    unsigned metric = view->order.column.metric;
    if (metric == METRIC_IPC)
        return catalog_find_metric(catalog, "cycles");
    return catalog->metrics[metric].is_recorded ? (int)metric : -1;
}

struct error *view_check_sort(const struct view *view, struct report *report)
{
    int metric = view_main_metric(view);
    if (view->order.is_by_name || metric < 0)
        return NULL;
    const struct profile *profile;
    TRY(analysis_path_profile(view->analysis, &view->selection, &profile));
    if (profile->totals[metric] == 0)
        (view->sort ? report_warn : report_note)(
            report,
            "%s is zero everywhere%s, so it does not order the rows; `overview` shows the "
            "total of each metric.",
            analysis_catalog(view->analysis)->metrics[metric].name,
            selection_has_windows(&view->selection) || selection_has_functions(&view->selection)
                ? " in the selection"
                : "");
    return NULL;
}

size_t view_limit(const struct view *view, size_t count)
{
    return view->limit ? MIN(view->limit, count) : count;
}

size_t view_limit_usual(const struct view *view, size_t count, size_t usual)
{
    return view->has_limit || view->is_for_programs ? view_limit(view, count)
                                                    : MIN(view_limit(view, count), usual);
}

size_t view_limit_list(const struct view *view, size_t count, struct sheet *sheet)
{
    size_t usual = view->is_for_screen && !view->limit ? DEFAULT_SCREEN_LIMIT : SIZE_MAX;
    size_t shown = view_limit_usual(view, count, usual);
    sheet->rows_left_out = count - shown;
    return shown;
}

static size_t limit_rows(const struct view *view, size_t count, size_t usual, const char *things,
                         struct report *report)
{
    size_t shown = view_limit_usual(view, count, usual);
    if (shown < count)
        report_note(report, "Showing %zu of %zu %s; `limit none` shows all.", shown, count, things);
    return shown;
}

size_t view_limit_stacks(const struct view *view, size_t count, const char *things,
                         struct report *report)
{
    return limit_rows(view, count, DEFAULT_STACK_LIMIT, things, report);
}

size_t view_limit_sheet(const struct view *view, size_t count, size_t usual,
                        const struct sheet *sheet, struct report *report)
{
    AUTO_FREE char *things = string_format("rows of \"%s\"", sheet->title);
    return limit_rows(view, count, usual, things, report);
}

void view_add_metric_columns(const struct view *view, struct sheet *sheet)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    ARRAY_FOREACH(column, &view->columns)
        metric_add_column(sheet, catalog, column->is_inclusive ? "i" : "e",
                          column->is_inclusive ? "Incl." : "Excl.", column->metric,
                          column->is_percent);
}

double view_cost(const struct view *view, const struct grouping *grouping,
                 struct metric_column column, uint32_t group)
{
    return metric_value(analysis_catalog(view->analysis),
                        column.is_inclusive ? &grouping->inclusive : &grouping->exclusive,
                        column.metric, group);
}

void view_put_metrics(const struct view *view, struct sheet *sheet, const struct profile *profile,
                      const struct grouping *grouping, uint32_t group)
{
    ARRAY_FOREACH(column, &view->columns) {
        if (group == NO_GROUP) {
            sheet_skip(sheet);
            continue;
        }
        double cost = view_cost(view, grouping, *column, group);
        if (column->is_percent && cost != 0)
            cost = 100 * cost / profile->totals[column->metric];
        sheet_put_number(sheet, cost);
    }
}

void view_put_elapsed(const struct view *view, struct sheet *sheet, uint32_t experiment,
                      uint64_t time_ns)
{
    uint64_t origin_ns = analysis_catalog(view->analysis)->experiments.items[experiment].origin_ns;
    sheet_put_number(sheet, (int64_t)(time_ns - origin_ns));
}

char *view_describe_thread(const struct view *view, uint32_t thread)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    const struct catalog_thread *entry = &catalog->threads.items[thread];
    /* A thread that was never named has the start of its program's name. */
    if (text_starts_with(basename(catalog->processes.items[entry->process].path), entry->name))
        return string_format("%" PRIu32, thread + 1);
    AUTO_FREE char *name = text_safe(entry->name);
    return string_format("%" PRIu32 " (%s)", thread + 1, name);
}

void view_add_thread_column(const struct view *view, struct sheet *sheet, const char *key,
                            const char *heading)
{
    sheet_add_column(sheet, key, heading, view->is_for_programs ? COLUMN_COUNT : COLUMN_TEXT);
}

void view_put_thread(const struct view *view, struct sheet *sheet, uint32_t thread)
{
    if (thread == ANY_THREAD) {
        sheet_skip(sheet);
    } else if (view->is_for_programs) {
        sheet_put_number(sheet, thread + 1);
    } else {
        AUTO_FREE char *description = view_describe_thread(view, thread);
        sheet_put_text(sheet, description);
    }
}

void view_add_place_columns(struct sheet *sheet, const char *prefix, const char *heading)
{
    static const char *const keys[] = {"function", "object", "file", "line"};
    sheet_add_text_column(sheet, heading);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        AUTO_FREE char *key = string_format("%s%s", prefix, keys[i]);
        sheet_add_program_column(sheet, key, strcmp(keys[i], "line") ? COLUMN_TEXT : COLUMN_COUNT);
    }
}

void view_put_place(const struct view *view, struct sheet *sheet, uint32_t stack)
{
    const struct stacks *stacks = analysis_known_stacks(view->analysis);
    const struct code_frame *frame = stacks_frame(stacks, stack);
    AUTO_FREE char *place = stack == ROOT_STACK ? NULL : view_describe_frame(view, stack);
    sheet_put_text(sheet, place);
    sheet_link_cell(sheet, stack);
    sheet_put_text(sheet, place ? stacks_function(stacks, stack)->name : NULL);
    sheet_put_text(sheet, stacks_object_name(stacks, frame->function));
    sheet_put_text(sheet, frame->file);
    sheet_put_number_if(sheet, frame->file, frame->line);
}

char *view_describe_frame(const struct view *view, uint32_t stack)
{
    const struct stacks *stacks = analysis_known_stacks(view->analysis);
    const struct code_frame *frame = stacks_frame(stacks, stack);
    const struct function *function = stacks_function(stacks, stack);
    if (frame->file)
        return string_format("%s at %s:%" PRIu32, function->name, frame->file, frame->line);
    if (function->object == NO_OBJECT || *function->name == '<')
        return string_copy(function->name);
    return string_format("%s in %s", function->name, stacks->objects.items[function->object].name);
}

/* How many frames are outside the outermost `main`. Text leaves out this start-up code. */
static uint32_t count_startup_frames(const struct stacks *stacks, uint32_t stack)
{
    uint32_t count = 0;
    for (; stack != ROOT_STACK; stack = stacks->stacks.items[stack].parent)
        if (!strcmp(stacks_function(stacks, stack)->name, "main"))
            count = stacks->stacks.items[stack].depth - 1;
    return count;
}

void view_describe_stack(const struct view *view, uint32_t stack, struct buffer *lines)
{
    const struct stacks *stacks = analysis_known_stacks(view->analysis);
    uint32_t depth = stacks->stacks.items[stack].depth;
    if (!view->is_for_programs)
        depth -= count_startup_frames(stacks, stack);
    bool is_cut = !view->is_for_programs && depth > INNER_FRAMES_SHOWN + OUTER_FRAMES_SHOWN + 1;
    for (uint32_t level = 0; level < depth; level++, stack = stacks->stacks.items[stack].parent) {
        if (is_cut && level == INNER_FRAMES_SHOWN)
            buffer_format(lines, "... %" PRIu32 " more frames ...\n",
                          depth - INNER_FRAMES_SHOWN - OUTER_FRAMES_SHOWN);
        if (is_cut && level >= INNER_FRAMES_SHOWN && level < depth - OUTER_FRAMES_SHOWN)
            continue;
        AUTO_FREE char *description = view_describe_frame(view, stack);
        text_append_safe(lines, description);
        buffer_append_char(lines, '\n');
    }
}

void view_put_stack(const struct view *view, struct sheet *sheet, uint32_t stack)
{
    AUTO_BUFFER struct buffer lines = {0};
    view_describe_stack(view, stack, &lines);
    sheet_put_text(sheet, lines.bytes);
    sheet_link_cell(sheet, stack);
}
