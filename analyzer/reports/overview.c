/* The totals of every metric. */
#include "analyzer/reports/report.h"
#include "common/clock.h"

#include <math.h>

static const char *const unit_names[] = {
    [UNIT_NANOSECONDS] = "seconds", [UNIT_COUNT] = "events", [UNIT_BYTES] = "bytes"};

static void add_summary(const struct view *view, const struct profile *profile,
                        struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    uint64_t elapsed_ns = 0, recorded_ns = 0;
    ARRAY_FOREACH(experiment, &catalog->experiments) {
        struct time_interval life = {experiment->start_ns, experiment->end_ns};
        elapsed_ns = MAX(elapsed_ns, life.to_ns - life.from_ns);
        recorded_ns = MAX(recorded_ns, catalog_recorded_ns(experiment, life));
    }
    double sample_count =
        catalog->metrics[METRIC_CPU].is_recorded ? (double)profile->clock_sample_count : NAN;
    double sampled_ns = profile->totals[METRIC_CPU] - profile->startup_cpu_ns -
                        sums_get(&profile->by_stack, METRIC_CPU, UNATTRIBUTED_STACK);
    const struct sheet_field fields[] = {
        {"command", "Target command", COLUMN_TEXT,
         .text = catalog->processes.count ? catalog->processes.items[0].command : NULL},
        {"experiments", "Experiments", COLUMN_COUNT, .number = catalog->experiments.count},
        {"processes", "Processes", COLUMN_COUNT, .number = catalog->processes.count},
        {"threads", "Threads", COLUMN_COUNT, .number = catalog->threads.count},
        {"elapsed_seconds", "Elapsed (sec.)", COLUMN_TIME, .number = elapsed_ns},
        {"recorded_seconds", "Not paused or stopped (sec.)", COLUMN_TIME, .number = recorded_ns},
        {"clock_samples", "Clock samples", COLUMN_COUNT, .number = sample_count},
        {"interval_seconds", "Interval achieved (sec.)", COLUMN_LATENCY,
         .number = sample_count > 0 ? sampled_ns / sample_count : NAN},
    };
    sheet_add_fields(report_add_sheet(report, "summary", SHEET_RECORDS, "Overview"), fields,
                     COUNT_OF(fields));
}

/* What the kernel counted, as `perf stat` would show it; NAN if unknown. It cannot follow a
 * selection. */
static double exact_count(const struct view *view, unsigned metric)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    if (!catalog->counts_by_experiment.counts[metric] || selection_has_windows(&view->selection) ||
        selection_has_functions(&view->selection))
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
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, NULL);
    sheet_add_program_column(sheet, "total", COLUMN_REAL);
    sheet_add_text_column(sheet, "          Total");
    sheet_add_program_column(sheet, "exact", COLUMN_REAL);
    sheet_add_column(sheet, "exact_text", "    Exact count", COLUMN_TEXT)->flags =
        COLUMN_ONLY_IN_TEXT | (has_counters ? 0 : COLUMN_NOT_IN_TEXT);
    sheet_add_column(sheet, "unit", "Unit", COLUMN_TEXT);
    sheet_add_column(sheet, "name", "Metric", COLUMN_TEXT);
    sheet_add_column(sheet, "title", "Meaning", COLUMN_TEXT);
    for (unsigned i = 0; i < catalog->metric_count; i++) {
        const struct metric *metric = &catalog->metrics[i];
        bool is_time = metric->unit == UNIT_NANOSECONDS;
        if (metric->is_recorded)
            add_metric(sheet, metric, unit_names[metric->unit],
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

static struct error *build_overview(const struct view *view, struct report *report)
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
    .shows_costs = true,
    .build = build_overview,
};
REGISTRY_ADD(reports, overview);

static struct error *build_metric_list(const struct view *view, struct report *report)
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
