#include "analyzer/reports/coverage.h"

#include "common/clock.h"

static const double tolerated_share = 0.05;
/* Less time than this is what any brief run leaves unsampled, and gets a note and not a warning. */
static const double notable_ns = 50 * NS_PER_MS;

static bool is_ring_engine_used(const struct catalog *catalog)
{
    ARRAY_FOREACH(experiment, &catalog->experiments)
        if (experiment->interval_ns && !strcmp(experiment->clock_engine, "ring"))
            return true;
    return false;
}

static const char *explain_cpu(const struct catalog *catalog, const struct profile *profile)
{
    if (profile->startup_cpu_ns > sums_get(&profile->by_path, METRIC_CPU, UNATTRIBUTED_PATH))
        return "most of that is <Startup>, the creation and loading of processes, which the signal "
               "engine cannot sample. Record as root with `--engine ring` to see inside it";
    if (catalog->has_python && !is_ring_engine_used(catalog))
        return "it is <Unattributed>, as threads ended or stopped before their next sample. Record "
               "a longer run, or use `-p hi`, which samples Python at every tick of the kernel";
    if (is_ring_engine_used(catalog))
        return "it is <Unattributed>, as threads ended before a sample, samples were lost or the "
               "kernel's code was hidden. Record as root or with a shorter interval (`-p hi`, `-p "
               "100u`)";
    return "it is <Unattributed>, as threads ended or stopped before their next sample. Record a "
           "longer run, or sample more often with `-p hi` or `--engine ring -p 200u`";
}

static const char *explain(const struct catalog *catalog, const struct profile *profile,
                           unsigned metric)
{
    switch (catalog->metrics[metric].kind) {
    case DATA_CLOCK:
        return explain_cpu(catalog, profile);
    case DATA_OFFCPU:
        return "it is <Unattributed>, as the collector could not see where those waits were. "
               "Record as root or with CAP_PERFMON, or on a machine that is less busy";
    case DATA_COUNTERS:
        return "it is <Unattributed>, as threads ended or stopped before their next sample, or "
               "samples were lost. Give the counter a shorter interval, unless a warning counts "
               "lost records";
    default:
        return "it is <Unattributed>, as stacks could not be recorded. See `header` for a limit "
               "that was reached";
    }
}

/* The later metrics of a kind count the same events as its first, so they would repeat it. */
static bool is_described(const struct view *view, const struct catalog *catalog, unsigned metric)
{
    if (metric == 0 || metric >= METRIC_FIRST_COUNTER ||
        catalog->metrics[metric].kind != catalog->metrics[metric - 1].kind ||
        metric == view->order.column.metric)
        return true;
    ARRAY_FOREACH(column, &view->columns)
        if (view->metrics && column->metric == metric)
            return true;
    return false;
}

static void describe_unsplit(const struct view *view, const struct profile *profile,
                             const char *where, struct report *report)
{
    const double *totals = profile->totals;
    double unsplit_ns = totals[METRIC_CPU] - totals[METRIC_USER_CPU] - totals[METRIC_SYSTEM_CPU];
    bool is_asked_for = false;
    ARRAY_FOREACH(column, &view->columns)
        is_asked_for |= column->metric == METRIC_USER_CPU || column->metric == METRIC_SYSTEM_CPU;
    if (view->metrics && is_asked_for && unsplit_ns > tolerated_share * totals[METRIC_CPU])
        report_note(report,
                    "%.1f%% of totalcpu%s has no sample that tells user from system time, and is "
                    "in neither.",
                    100 * unsplit_ns / totals[METRIC_CPU], where);
}

void coverage_describe(const struct view *view, const struct profile *profile, const char *subject,
                       struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    AUTO_FREE char *where = subject ? string_format(" in %s", subject) : string_copy("");
    for (unsigned metric = 0; metric < catalog->metric_count; metric++) {
        double missing = sums_get(&profile->by_path, metric, UNATTRIBUTED_PATH) +
                         (metric == METRIC_CPU ? profile->startup_cpu_ns : 0);
        if (missing <= tolerated_share * profile->totals[metric] ||
            !is_described(view, catalog, metric))
            continue;
        bool is_notable =
            catalog->metrics[metric].unit != UNIT_NANOSECONDS || missing >= notable_ns;
        (is_notable ? report_warn : report_note)(
            report, "%.1f%% of %s%s has no stack: %s.", 100 * missing / profile->totals[metric],
            catalog->metrics[metric].name, where, explain(catalog, profile, metric));
    }
    describe_unsplit(view, profile, where, report);
    if (profile->stand_in_cpu_ns > tolerated_share * profile->totals[METRIC_CPU])
        report_note(
            report,
            "%.1f%% of totalcpu%s was used by brief threads after their last sample, and is "
            "spread over the stacks sampled in threads like them.",
            100 * profile->stand_in_cpu_ns / profile->totals[METRIC_CPU], where);
}

struct error *coverage_check(const struct view *view, struct report *report)
{
    const struct profile *profile;
    TRY(analysis_path_profile(view->analysis, &view->selection, &profile));
    coverage_describe(view, profile, NULL, report);
    return NULL;
}
