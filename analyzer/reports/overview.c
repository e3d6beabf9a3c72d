/* The totals of every metric. */
#include "analyzer/reports/report.h"
#include "common/clock.h"

#include <math.h>

static const char *unit_name(const struct metric *metric)
{
    static const char *const names[] = {
        [UNIT_NANOSECONDS] = "seconds", [UNIT_COUNT] = "events", [UNIT_BYTES] = "bytes"};
    return names[metric->unit];
}

static void add_summary(const struct view *view, const struct profile *profile,
                        struct report *report)
{
    static const struct column_description columns[] = {
        {"command", "Target command", COLUMN_TEXT, 0},
        {"experiments", "Experiments", COLUMN_COUNT, 0},
        {"processes", "Processes", COLUMN_COUNT, 0},
        {"threads", "Threads", COLUMN_COUNT, 0},
        {"elapsed_seconds", "Elapsed (sec.)", COLUMN_TIME, 0},
        {"recorded_seconds", "Not paused or stopped (sec.)", COLUMN_TIME, 0},
        {"clock_samples", "Clock samples", COLUMN_COUNT, 0},
        {"interval_seconds", "Interval achieved (sec.)", COLUMN_LATENCY, 0},
    };
    const struct catalog *catalog = analysis_catalog(view->analysis);
    uint64_t elapsed_ns = 0, recorded_ns = 0;
    ARRAY_FOREACH(experiment, &catalog->experiments) {
        struct time_interval life = {experiment->start_ns, experiment->end_ns};
        elapsed_ns = MAX(elapsed_ns, life.to_ns - life.from_ns);
        uint64_t own_ns =
            catalog_recorded_ns(experiment, &(struct selection){0}, ANY_PROCESS, ANY_THREAD, life);
        recorded_ns = MAX(recorded_ns, own_ns);
    }
    struct sheet *sheet = report_add_sheet(report, "summary", SHEET_RECORDS, "Overview");
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet_add_row(sheet, 0);
    sheet_put_text(sheet, catalog->processes.count ? catalog->processes.items[0].command : NULL);
    sheet_put_number(sheet, catalog->experiments.count);
    sheet_put_number(sheet, catalog->processes.count);
    sheet_put_number(sheet, catalog->threads.count);
    sheet_put_number(sheet, elapsed_ns);
    sheet_put_number(sheet, recorded_ns);
    if (!catalog->metrics[METRIC_CPU].is_recorded)
        return;
    sheet_put_number(sheet, profile->clock_sample_count);
    sheet_put_ratio(sheet,
                    profile->totals[METRIC_CPU] -
                        sums_get(&profile->by_stack, METRIC_CPU, UNATTRIBUTED_STACK),
                    profile->clock_sample_count);
}

/* What the kernel counted, as `perf stat` would show it; NAN if unknown. It cannot follow a
 * selection. */
static double exact_count(const struct view *view, unsigned metric)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    if (!catalog->counts_by_experiment.counts[metric] || selection_has_windows(&view->selection) ||
        view->selection.focus)
        return NAN;
    double count = 0;
    for (size_t i = 0; i < catalog->experiments.count; i++)
        count += sums_get(&catalog->counts_by_experiment, metric, i);
    return count;
}

/* The units differ from row to row, so text gets the numbers ready formatted. */
static void put_amount(struct sheet *sheet, double amount, int places)
{
    if (isfinite(amount)) {
        sheet_put_number(sheet, places ? amount : round(amount));
        sheet_put_format(sheet, "%15.*f", places, amount);
    } else {
        sheet_skip(sheet);
        sheet_skip(sheet);
    }
}

static void add_metric(struct sheet *sheet, const struct metric *metric, const char *unit,
                       double total, double exact, int places)
{
    sheet_add_row(sheet, 0);
    put_amount(sheet, total, places);
    put_amount(sheet, exact, places);
    sheet_put_text(sheet, unit);
    sheet_put_text(sheet, metric->name);
    sheet_put_text(sheet, metric->title);
}

static void add_metrics(const struct view *view, const struct profile *profile,
                        struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    bool has_counters = catalog->metric_count > METRIC_FIRST_COUNTER;
    const struct column_description columns[] = {
        {"total", "", COLUMN_REAL, COLUMN_NOT_IN_TEXT},
        {"total_text", "          Total", COLUMN_TEXT, COLUMN_ONLY_IN_TEXT},
        {"exact", "", COLUMN_REAL, COLUMN_NOT_IN_TEXT},
        {"exact_text", "    Exact count", COLUMN_TEXT,
         COLUMN_ONLY_IN_TEXT | (has_counters ? 0 : COLUMN_NOT_IN_TEXT)},
        {"unit", "Unit", COLUMN_TEXT, 0},
        {"name", "Metric", COLUMN_TEXT, 0},
        {"title", "Meaning", COLUMN_TEXT, 0},
    };
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, NULL);
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    for (unsigned i = 0; i < catalog->metric_count; i++) {
        const struct metric *metric = &catalog->metrics[i];
        bool is_time = metric->unit == UNIT_NANOSECONDS;
        if (metric->is_recorded)
            add_metric(sheet, metric, unit_name(metric),
                       profile->totals[i] / (is_time ? NS_PER_S : 1), exact_count(view, i),
                       is_time ? 3 : 0);
    }
    if (metric_has_ipc(catalog)) {
        int instructions = catalog_find_metric(catalog, "instructions");
        int cycles = catalog_find_metric(catalog, "cycles");
        add_metric(sheet, metric_at(catalog, METRIC_IPC), "ratio",
                   profile->totals[instructions] / profile->totals[cycles],
                   exact_count(view, instructions) / exact_count(view, cycles), 2);
    }
    if (!sheet->rows.count)
        report_note(report, "No metric was recorded; `samples` shows the use of resources.");
}

static struct error *build_overview(const struct view *view, UNUSED const char *argument,
                                    struct report *report)
{
    const struct profile *profile;
    TRY(view_profile(view, &profile));
    add_summary(view, profile, report);
    add_metrics(view, profile, report);
    return NULL;
}

static const struct report_kind overview = {
    .name = "overview",
    .summary = "The extent of the experiments, and the total of each metric",
    .help = "A counter's total is the sum of its samples; its exact count is the kernel's.",
    .needs_only_sums = true,
    .build = build_overview,
};
REGISTRY_ADD(reports, overview);

static struct error *build_metric_list(const struct view *view, UNUSED const char *argument,
                                       struct report *report)
{
    const struct profile *profile;
    TRY(view_profile(view, &profile));
    add_metrics(view, profile, report);
    return NULL;
}

static const struct report_kind metric_list = {
    .name = "metric_list",
    .summary = "The metrics that `metrics` and `sort` can name",
    .needs_only_sums = true,
    .build = build_metric_list,
};
REGISTRY_ADD(reports, metric_list);
