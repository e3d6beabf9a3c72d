/* The `spans` report: how long the calls of each followed function took, and the slowest. */
#include "analyzer/model/spans.h"
#include "analyzer/reports/report.h"

enum { SLOWEST_SHOWN_IN_TEXT = 10 };

typedef ARRAY(const struct span *) span_list;

static bool has_io(const struct view *view)
{
    return catalog_has_data(analysis_catalog(view->analysis), DATA_IO);
}

static void add_split_columns(const struct view *view, struct sheet *sheet)
{
    sheet_add_column(sheet, "cpu_seconds", "CPU\nsec.", COLUMN_LATENCY);
    sheet_add_column(sheet, "lock_seconds", "Lock\nsec.", COLUMN_LATENCY);
    sheet_add_column(sheet, "io_seconds", "I/O wait\nsec.", COLUMN_LATENCY)->flags =
        has_io(view) ? 0 : COLUMN_NOT_IN_TEXT;
    sheet_add_column(sheet, "other_seconds", "Other wait\nsec.", COLUMN_LATENCY);
}

static void put_split(const struct view *view, struct sheet *sheet, const struct span *span)
{
    sheet_put_number(sheet, span->cpu_ns);
    sheet_put_number_if(sheet, spans_lock_metric(analysis_catalog(view->analysis)) >= 0,
                        span->lock_ns);
    sheet_put_number_if(sheet, has_io(view), span->io_ns);
    sheet_put_number(sheet, span->wall_ns - span->cpu_ns - span->lock_ns - span->io_ns);
}

/* By nearest rank, so that it is a real span. `spans` has the slowest first. */
static const struct span *at_percentile(const span_list *spans, size_t percent)
{
    return spans->items[spans->count - (spans->count * percent + 99) / 100];
}

static void add_function_row(const struct view *view, struct sheet *sheet, const span_list *spans)
{
    struct span total = {0};

    ARRAY_FOREACH(span, spans) {
        total.wall_ns += (*span)->wall_ns;
        total.cpu_ns += (*span)->cpu_ns;
        total.lock_ns += (*span)->lock_ns;
        total.io_ns += (*span)->io_ns;
    }
    sheet_add_row(sheet, 0);
    sheet_put_number(sheet, spans->count);
    sheet_put_number(sheet, at_percentile(spans, 50)->wall_ns);
    sheet_put_number(sheet, at_percentile(spans, 99)->wall_ns);
    sheet_put_number(sheet, spans->items[0]->wall_ns);
    sheet_put_number(sheet, total.wall_ns);
    put_split(view, sheet, &total);
    sheet_put_text(sheet, spans->items[0]->name);
}

static void add_typical_row(const struct view *view, struct sheet *sheet, const char *which,
                            const struct span *span)
{
    sheet_add_row(sheet, 0);
    sheet_put_text(sheet, which);
    sheet_put_number(sheet, span->wall_ns);
    put_split(view, sheet, span);
    sheet_put_text(sheet, span->name);
    sheet_put_text(sheet, span->label);
}

static struct sheet *add_function_sheet(const struct view *view, struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, "Spans by function");

    sheet_add_column(sheet, "count", "Count", COLUMN_COUNT);
    sheet_add_column(sheet, "median_seconds", "Median\nsec.", COLUMN_LATENCY);
    sheet_add_column(sheet, "p99_seconds", "99th pct.\nsec.", COLUMN_LATENCY);
    sheet_add_column(sheet, "longest_seconds", "Slowest\nsec.", COLUMN_LATENCY);
    sheet_add_column(sheet, "total_seconds", "Total\nsec.", COLUMN_LATENCY);
    add_split_columns(view, sheet);
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    return sheet;
}

static struct sheet *add_typical_sheet(const struct view *view, struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "typical", SHEET_COLUMNS, "Typical spans");

    sheet_add_column(sheet, "which", "Which", COLUMN_TEXT);
    sheet_add_column(sheet, "wall_seconds", "Wall\nsec.", COLUMN_LATENCY);
    add_split_columns(view, sheet);
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    sheet_add_column(sheet, "label", "Label", COLUMN_TEXT);
    return sheet;
}

static int compare_by_name(const void *left, const void *right)
{
    const struct span *a = *(const struct span *const *)left,
                      *b = *(const struct span *const *)right;

    return strcmp(a->name, b->name) ?: COMPARE(b->wall_ns, a->wall_ns);
}

static void add_summaries(const struct view *view, struct report *report, const span_list *unsorted)
{
    AUTO_ARRAY span_list spans = {0};
    struct sheet *functions = add_function_sheet(view, report);
    struct sheet *typical = add_typical_sheet(view, report);

    ARRAY_FOREACH(span, unsorted)
        ARRAY_PUSH(&spans, *span);
    ARRAY_SORT(&spans, compare_by_name);
    for (size_t first = 0; first < spans.count;) {
        span_list group = {.items = spans.items + first};

        while (first < spans.count && strcmp(spans.items[first]->name, group.items[0]->name) == 0) {
            first++;
            group.count++;
        }
        add_function_row(view, functions, &group);
        add_typical_row(view, typical, "median", at_percentile(&group, 50));
        add_typical_row(view, typical, "p99", at_percentile(&group, 99));
    }
}

static void add_span_rows(const struct view *view, struct sheet *sheet, const span_array *all,
                          const span_list *spans)
{
    size_t shown = view_limit_usual(view, spans->count, SLOWEST_SHOWN_IN_TEXT);

    sheet_add_column(sheet, "position", "No.", COLUMN_COUNT);
    sheet_add_column(sheet, "wall_seconds", "Wall\nsec.", COLUMN_LATENCY);
    add_split_columns(view, sheet);
    sheet_add_column(sheet, "start_seconds", "Start\nsec.", COLUMN_TIME);
    sheet_add_column(sheet, "thread", "Thread", COLUMN_COUNT);
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    sheet_add_column(sheet, "label", "Label", COLUMN_TEXT);
    for (size_t i = 0; i < MIN(shown, spans->count); i++) {
        const struct span *span = spans->items[i];

        sheet_add_row(sheet, 0);
        sheet_put_number(sheet, span - all->items + 1);
        sheet_put_number(sheet, span->wall_ns);
        put_split(view, sheet, span);
        view_put_elapsed(
            view, sheet,
            analysis_catalog(view->analysis)->processes.items[span->process].experiment,
            span->start_ns);
        sheet_put_number(sheet, span->thread + 1);
        sheet_put_text(sheet, span->name);
        sheet_put_text(sheet, span->label);
    }
}

static struct error *build(const struct view *view, struct report *report)
{
    AUTO_SPANS span_array spans = {0};
    AUTO_ARRAY span_list finished = {0};
    AUTO_ARRAY span_list unfinished = {0};

    TRY(spans_read(view->analysis, &spans));
    TRY(spans_add_waits(view->analysis, &spans));
    ARRAY_FOREACH(span, &spans) {
        if (selection_takes(&view->selection, span->process, span->thread, span->end_ns))
            ARRAY_PUSH(span->is_unfinished ? &unfinished : &finished, span);
    }
    if (finished.count > 0 || view->is_for_programs) {
        add_summaries(view, report, &finished);
        add_span_rows(view, report_add_sheet(report, "slowest", SHEET_COLUMNS, "Slowest spans"),
                      &spans, &finished);
    }
    if (unfinished.count > 0 || view->is_for_programs) {
        AUTO_FREE char *title = string_format(
            "Unfinished spans (%zu), as far as they came; not counted above", unfinished.count);

        add_span_rows(view, report_add_sheet(report, "unfinished", SHEET_COLUMNS, title), &spans,
                      &unfinished);
    }
    if (finished.count + unfinished.count == 0)
        report_note(report, "No spans. In cdbx, \"collector span FUNCTION\" records them.");
    else if (spans_lock_metric(analysis_catalog(view->analysis)) < 0)
        report_note(
            report,
            "Lock waits count as other waiting; \"collector synctrace on\" separates them.");
    return NULL;
}

static const struct report_kind spans_report = {
    .name = "spans",
    .summary = "Times of the calls that \"collector span\" followed, and the slowest",
    .help = "Each time is split into CPU, waiting for locks, for I/O, and other waiting.\n"
            "\"span_select slowest\" then narrows any report to the slowest span.",
    .build = build,
};
REGISTRY_ADD(reports, spans_report);
