/* The sample points, and the use of resources between them. */
#include "analyzer/model/heap_profile.h"
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/report.h"

static const double microjoules_per_joule = 1e6;

/* A sample point belongs to its whole process, so a selection of threads does not affect it. */
static bool is_selected(const struct view *view, const struct sample_point *point)
{
    struct selection selection = view->selection;
    selection.parts[SELECT_THREADS] = (struct window_set){0};
    return selection_takes(&selection, point->process, ANY_THREAD, point->time_ns);
}

/* The columns that put_use() fills. Records have room for longer headings. */
static void add_use_columns(const struct catalog *catalog, struct sheet *sheet)
{
    bool is_long = sheet->layout == SHEET_RECORDS;
    unsigned detail = is_long ? 0 : COLUMN_NOT_IN_TEXT;
    sheet_add_column(sheet, "user_seconds", is_long ? "User CPU (sec.)" : "User\nsec.",
                     COLUMN_TIME);
    sheet_add_column(sheet, "system_seconds", is_long ? "System CPU (sec.)" : "System\nsec.",
                     COLUMN_TIME);
    sheet_add_column(sheet, "resident_bytes", is_long ? "Most resident (bytes)" : "Resident\nbytes",
                     COLUMN_BYTES);
    sheet_add_column(sheet, "minor_faults", is_long ? "Minor page faults" : "Minor\nfaults",
                     COLUMN_COUNT);
    sheet_add_column(sheet, "major_faults", "Major page faults", COLUMN_COUNT)->flags = detail;
    sheet_add_column(sheet, "voluntary_switches", "Voluntary context switches", COLUMN_COUNT)
        ->flags = detail;
    sheet_add_column(sheet, "involuntary_switches", "Involuntary context switches", COLUMN_COUNT)
        ->flags = detail;
    if (catalog->has_energy)
        sheet_add_column(sheet, "energy_joules", is_long ? "Package energy (J)" : "Energy\nJ",
                         COLUMN_REAL);
    for (unsigned metric = METRIC_FIRST_COUNTER; metric < catalog->metric_count; metric++)
        metric_add_column(sheet, catalog, "", "", metric, false);
    if (metric_has_ipc(catalog))
        metric_add_column(sheet, catalog, "", "", METRIC_IPC, false);
}

static void put_use(const struct catalog *catalog, struct sheet *sheet,
                    const struct resource_use *use, const struct sums *counts, size_t index)
{
    sheet_put_number(sheet, use->user_ns);
    sheet_put_number(sheet, use->system_ns);
    /* A process that has ended has no size. */
    sheet_put_number_if(sheet, use->resident_bytes != 0, use->resident_bytes);
    sheet_put_number(sheet, use->minor_faults);
    sheet_put_number(sheet, use->major_faults);
    sheet_put_number(sheet, use->voluntary_switches);
    sheet_put_number(sheet, use->involuntary_switches);
    if (catalog->has_energy)
        sheet_put_number(sheet, use->energy_microjoules / microjoules_per_joule);
    for (unsigned metric = METRIC_FIRST_COUNTER; metric < catalog->metric_count; metric++)
        sheet_put_number(sheet, sums_get(counts, metric, index));
    if (metric_has_ipc(catalog))
        sheet_put_number(sheet, metric_value(catalog, counts, METRIC_IPC, index));
}

static struct sheet *add_samples_sheet(const struct catalog *catalog, struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS,
                                           "Samples, each with the stretch that it ends");
    sheet_add_column(sheet, "sample", "Sample", COLUMN_COUNT);
    sheet_add_column(sheet, "process", "Process", COLUMN_COUNT)->flags =
        catalog->processes.count > 1 ? 0 : COLUMN_NOT_IN_TEXT;
    sheet_add_column(sheet, "time_seconds", "Time\nsec.", COLUMN_TIME);
    sheet_add_column(sheet, "duration_seconds", "Length\nsec.", COLUMN_TIME);
    add_use_columns(catalog, sheet);
    sheet_add_column(sheet, "reason", "Reason", COLUMN_TEXT);
    sheet_add_column(sheet, "label", "Label", COLUMN_TEXT);
    return sheet;
}

/* Leaves out the time paused or stopped in the debugger. */
static uint64_t length_ns(const struct catalog *catalog, const struct sample_point *point)
{
    return catalog_recorded_ns(catalog_experiment_of(catalog, point->process),
                               (struct time_interval){point->previous_ns, point->time_ns});
}

static struct error *build_samples(const struct view *view, struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    struct sheet *sheet = add_samples_sheet(catalog, report);
    size_t count = 0;
    for (size_t i = 0; i < catalog->sample_points.count; i++) {
        const struct sample_point *point = &catalog->sample_points.items[i];
        if (!is_selected(view, point))
            continue;
        if (view_limit_list(view, ++count, sheet) == sheet->rows.count)
            continue;
        sheet_add_row(sheet, 0);
        sheet_put_number(sheet, point->number);
        sheet_put_number(sheet, point->process + 1);
        view_put_elapsed(view, sheet, catalog->processes.items[point->process].experiment,
                         point->time_ns);
        sheet_put_number(sheet, length_ns(catalog, point));
        put_use(catalog, sheet, &point->spent, &catalog->counts_by_point, i);
        sheet_put_text(sheet, sample_point_reason(point));
        sheet_put_text(sheet, point->label);
    }
    if (!count)
        report_note(report, "There are no samples.");
    else if (count > sheet->rows.count)
        report_note(report, "The limit leaves out %zu later samples.", count - sheet->rows.count);
    return NULL;
}

static const struct report_kind samples = {
    .name = "samples",
    .synonyms = "sample_list",
    .summary = "The sample points, and the resources used between them",
    .help = "The length of a stretch leaves out time paused or stopped in the debugger.",
    .build = build_samples,
};
REGISTRY_ADD(reports, samples);

static void add_use(struct resource_use *total, const struct resource_use *more)
{
    total->user_ns += more->user_ns;
    total->system_ns += more->system_ns;
    total->resident_bytes = MAX(total->resident_bytes, more->resident_bytes);
    total->minor_faults += more->minor_faults;
    total->major_faults += more->major_faults;
    total->voluntary_switches += more->voluntary_switches;
    total->involuntary_switches += more->involuntary_switches;
    total->energy_microjoules += more->energy_microjoules;
}

static struct error *build_statistics(const struct view *view, struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    CLEANUP(sums_deinit) struct sums counts = {0};
    struct resource_use total = {0};
    uint64_t sample_count = 0, duration_ns = 0;
    /* The resident size is also recorded between sample points. */
    const struct profile *profile;
    TRY(analysis_path_profile(view->analysis, &view->selection, &profile));
    total.resident_bytes = whole_number(heap_profile_highest(profile->heap).resident_bytes);
    for (size_t i = 0; i < catalog->sample_points.count; i++) {
        const struct sample_point *point = &catalog->sample_points.items[i];
        if (!is_selected(view, point) || point->reason == SAMPLE_RESUME)
            continue;
        sample_count++;
        duration_ns += length_ns(catalog, point);
        add_use(&total, &point->spent);
        for (unsigned metric = METRIC_FIRST_COUNTER; metric < catalog->metric_count; metric++)
            sums_add(&counts, metric, 0, sums_get(&catalog->counts_by_point, metric, i));
    }
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_RECORDS, "Execution statistics");
    sheet_add_column(sheet, "samples", "Samples", COLUMN_COUNT);
    sheet_add_column(sheet, "duration_seconds", "Duration (sec.)", COLUMN_TIME);
    add_use_columns(catalog, sheet);
    sheet_add_row(sheet, 0);
    sheet_put_number(sheet, sample_count);
    sheet_put_number(sheet, duration_ns);
    put_use(catalog, sheet, &total, &counts, 0);
    if (catalog->processes.count > catalog->experiments.count)
        report_note(report, "These cover only processes that have samples; `processes` has the "
                            "costs of the descendants.");
    return NULL;
}

static const struct report_kind statistics = {
    .name = "statistics",
    .summary = "The resources that the kernel accounted for, over the selected samples",
    .help = "What was used while paused is left out.",
    .build = build_statistics,
};
REGISTRY_ADD(reports, statistics);
