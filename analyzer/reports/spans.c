/* The `spans` report: how long the calls of each followed function took, and the slowest. */
#include "analyzer/reports/report.h"
#include "analyzer/reports/span_summary.h"
#include "common/units.h"

#include <inttypes.h>

enum { SLOWEST_SHOWN_IN_TEXT = 10, MOST_LISTED = 100000, BAR_WIDTH = 30 };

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

static void link_span(struct sheet *sheet, const struct span *span)
{
    sheet_link_row(sheet,
                   (struct occurrence){span->start_ns, span->end_ns, span->thread, ROOT_STACK});
}

static void add_function_row(const struct view *view, struct sheet *sheet,
                             const struct span_function *function)
{
    sheet_add_row(sheet, 0);
    sheet_put_number(sheet, function->count);
    sheet_put_number(sheet, function->typical[SPAN_MEDIAN].wall_ns);
    sheet_put_number(sheet, function->typical[SPAN_P99].wall_ns);
    sheet_put_number(sheet, function->longest_ns);
    sheet_put_number(sheet, function->total.wall_ns);
    put_split(view, sheet, &function->total);
    sheet_put_text(sheet, function->name);
}

static void add_typical_row(const struct view *view, struct sheet *sheet, const char *which,
                            const struct span *span)
{
    sheet_add_row(sheet, 0);
    link_span(sheet, span);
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

static void add_summaries(const struct view *view, struct report *report,
                          const struct span_summary *summary)
{
    struct sheet *functions = add_function_sheet(view, report);
    struct sheet *typical = add_typical_sheet(view, report);

    ARRAY_FOREACH(function, &summary->functions) {
        add_function_row(view, functions, function);
        add_typical_row(view, typical, "median", &function->typical[SPAN_MEDIAN]);
        add_typical_row(view, typical, "p99", &function->typical[SPAN_P99]);
    }
}

/* Empty bins between the first and the last are shown too, so that a gap looks like one. */
static void add_bin_rows(struct sheet *sheet, const struct span_function *function)
{
    uint64_t fullest = 1, counted = 0;

    for (size_t bin = 0; bin < SPAN_BINS; bin++)
        fullest = MAX(fullest, function->bins[bin]);
    for (size_t bin = 0; counted < function->count; bin++) {
        uint64_t count = function->bins[bin];
        bool starts_group = !counted && sheet->rows.count > 0;
        char bar[BAR_WIDTH + 1] = "";

        if (!counted && !count)
            continue;
        sheet_add_row(sheet, 0)->starts_group = starts_group;
        counted += count;
        memset(bar, '#', count ? MAX(count * BAR_WIDTH / fullest, 1) : 0);
        sheet_put_number(sheet, span_bin_start_ns(bin));
        sheet_put_number(sheet, span_bin_start_ns(bin + 1));
        sheet_put_text(sheet, units_format_time(span_bin_start_ns(bin + 1)).text);
        sheet_put_number(sheet, count);
        sheet_put_number(sheet, 100.0 * counted / function->count);
        sheet_put_text(sheet, bar);
        sheet_put_text(sheet, function->name);
    }
}

static void add_histogram(struct report *report, const struct span_summary *summary)
{
    struct sheet *sheet = report_add_sheet(report, "histogram", SHEET_COLUMNS, "Spans by duration");

    sheet_add_program_column(sheet, "from_seconds", COLUMN_LATENCY);
    sheet_add_program_column(sheet, "to_seconds", COLUMN_LATENCY);
    sheet_add_text_column(sheet, "Under");
    sheet_add_column(sheet, "count", "Count", COLUMN_COUNT);
    sheet_add_column(sheet, "cumulative_percent", "So far\n%", COLUMN_PERCENT);
    sheet_add_text_column(sheet, "");
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    ARRAY_FOREACH(function, &summary->functions)
        add_bin_rows(sheet, function);
}

static void add_span_rows(const struct view *view, struct sheet *sheet,
                          const struct span_listing *listing)
{
    const span_array *spans = &listing->slowest.spans;

    sheet_add_column(sheet, "position", "No.", COLUMN_COUNT);
    sheet_add_column(sheet, "wall_seconds", "Wall\nsec.", COLUMN_LATENCY);
    add_split_columns(view, sheet);
    sheet_add_column(sheet, "start_seconds", "Start\nsec.", COLUMN_TIME);
    sheet_add_column(sheet, "thread", "Thread", COLUMN_COUNT);
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    sheet_add_column(sheet, "label", "Label", COLUMN_TEXT);
    for (size_t i = 0; i < spans->count; i++) {
        const struct span *span = &spans->items[i];

        sheet_add_row(sheet, 0);
        link_span(sheet, span);
        sheet_put_number(sheet, listing->positions[i]);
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
    CLEANUP(span_summary_deinit) struct span_summary summary;
    size_t most = view_limit_usual(view, view->limit ?: MOST_LISTED, SLOWEST_SHOWN_IN_TEXT);

    TRY(span_summary_init(&summary, view->analysis, &view->selection, MAX(most, 1)));
    uint64_t finished = summary.finished.slowest.offered;
    uint64_t unfinished = summary.unfinished.slowest.offered;
    if (finished > 0 || view->is_for_programs) {
        add_summaries(view, report, &summary);
        add_span_rows(view, report_add_sheet(report, "slowest", SHEET_COLUMNS, "Slowest spans"),
                      &summary.finished);
    }
    if (unfinished > 0 || view->is_for_programs) {
        AUTO_FREE char *title = string_format(
            "Unfinished spans (%" PRIu64 "), as far as they came; not counted above", unfinished);

        add_span_rows(view, report_add_sheet(report, "unfinished", SHEET_COLUMNS, title),
                      &summary.unfinished);
    }
    if (finished > 0 || view->is_for_programs)
        add_histogram(report, &summary);
    if (most == MOST_LISTED && !view->limit && MAX(finished, unfinished) > most)
        report_note(report, "Only the slowest %d spans are listed; \"limit\" sets another number.",
                    MOST_LISTED);
    if (finished + unfinished == 0)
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
