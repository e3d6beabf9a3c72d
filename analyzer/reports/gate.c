#include "analyzer/reports/gate.h"

#include "analyzer/model/runs.h"

#include <math.h>

/* `fail_above` ignores rows with less of the baseline's total, whose percentages are erratic. */
static const double smallest_judged_share = 0.01;

/* The baseline's first experiment of the same MPI rank, or else its very first. */
static uint32_t find_reference(const struct catalog *catalog, int rank)
{
    for (uint32_t i = 0; i < catalog->experiments.count; i++)
        if (catalog->experiments.items[i].input == 0 && catalog->experiments.items[i].rank == rank)
            return i;
    return 0;
}

/* Why the experiment's costs are not those of a run like the baseline's, or NULL. */
static char *find_flaw(const struct catalog *catalog, uint32_t index)
{
    const struct catalog_experiment *experiment = &catalog->experiments.items[index];
    if (experiment->status.halt != HALT_NONE || experiment->status.damage)
        return string_format("%s holds only part of its run, so the costs cannot be compared",
                             experiment->path);
    uint32_t reference = find_reference(catalog, experiment->rank);
    AUTO_FREE char *outcome = runs_describe_outcome(catalog, index) ?: string_copy("no process");
    AUTO_FREE char *expected =
        runs_describe_outcome(catalog, reference) ?: string_copy("no process");
    if (!strcmp(outcome, expected))
        return NULL;
    return string_format("%s ended differently (%s) from %s (%s), so the costs cannot be compared",
                         experiment->path, outcome, catalog->experiments.items[reference].path,
                         expected);
}

/* One row, in percent of its cost in the baseline. */
struct rise {
    uint32_t group;
    double percent, margin_percent;
    bool is_significant;
};

/* False if `fail_above` does not judge the row. */
static bool measure_rise(const struct cost_comparison *comparison, struct metric_column column,
                         uint32_t group, struct rise *rise)
{
    struct difference difference = comparison_measure(comparison, column, group);
    double total = view_cost(comparison->view, &comparison->base.mean, column, 0);
    if (difference.base == 0) {
        *rise = (struct rise){group, INFINITY, INFINITY, difference.is_significant};
        return group == 0 && difference.other > 0;
    }
    *rise = (struct rise){group, 100 * (difference.other - difference.base) / difference.base,
                          100 * difference.margin / difference.base, difference.is_significant};
    return difference.base >= smallest_judged_share * total;
}

struct verdict {
    struct rise worst;   /* of the significant rises */
    struct rise doubted; /* of those above the threshold but within noise, the best measured */
    struct rise total;
    struct rise finest; /* the best measured of the other rows; group 0 if there is none */
};

static struct verdict find_verdict(const struct cost_comparison *comparison,
                                   struct metric_column column)
{
    struct verdict verdict = {0};
    for (uint32_t group = 0; group < comparison->list.frames.count; group++) {
        struct rise rise;
        if (!measure_rise(comparison, column, group, &rise))
            continue;
        if (group == 0)
            verdict.total = rise;
        else if (!verdict.finest.group || rise.margin_percent < verdict.finest.margin_percent)
            verdict.finest = rise;
        if (rise.percent <= comparison->view->fail_above_percent)
            continue;
        if (rise.is_significant && rise.percent > verdict.worst.percent)
            verdict.worst = rise;
        /* A rise in what has no stack points at no code. */
        bool is_placed = strcmp(cost_list_name(&comparison->list, group), "<Unattributed>") != 0;
        if (!rise.is_significant && is_placed &&
            (verdict.doubted.percent == 0 || rise.margin_percent < verdict.doubted.margin_percent))
            verdict.doubted = rise;
    }
    return verdict;
}

static void describe_doubt(const struct cost_comparison *comparison, const struct verdict *verdict,
                           const char *metric, struct report *report)
{
    double threshold = comparison->view->fail_above_percent;
    const struct rise *total = &verdict->total;
    bool is_total_in_doubt =
        total->margin_percent > threshold && total->percent + total->margin_percent > threshold;
    const struct rise *rise = is_total_in_doubt ? total : &verdict->doubted;
    if (is_total_in_doubt || verdict->doubted.percent > 0)
        report_warn(report,
                    "the data cannot resolve the %g%% of fail_above: %s of %s changed by %+.1f%%, "
                    "and up to %.1f%% may be noise; compare more or longer runs",
                    threshold, metric, cost_list_name(&comparison->list, rise->group),
                    rise->percent, rise->margin_percent);
    else if (verdict->finest.margin_percent > threshold)
        report_note(report,
                    "The data cannot resolve the %g%% of fail_above in any row but <Total>: their "
                    "noise is %.1f%% or more. More or longer runs lessen it.",
                    threshold, verdict->finest.margin_percent);
}

static void check_rise(const struct cost_comparison *comparison, struct report *report)
{
    const struct view *view = comparison->view;
    struct metric_column column = view->order.column;
    column.metric = view_main_metric(view);
    const struct metric *about = &comparison->catalog->metrics[column.metric];
    AUTO_FREE char *metric = string_format("%s.%s", column.is_inclusive ? "i" : "e", about->name);
    struct verdict verdict = find_verdict(comparison, column);
    if (verdict.worst.is_significant)
        report->failure = string_format(
            "%s of %s rose by %.1f%%, which is significant and above the %g%% of fail_above",
            metric, cost_list_name(&comparison->list, verdict.worst.group), verdict.worst.percent,
            view->fail_above_percent);
    else
        describe_doubt(comparison, &verdict, metric, report);
    if (about->unit == UNIT_NANOSECONDS && !comparison_has_several_runs(comparison))
        report_note(report, "One run on each side does not show how much runs vary; compare groups "
                            "of runs to allow for that.");
}

void gate_judge(const struct cost_comparison *comparison, struct report *report)
{
    bool has_fail_above = comparison->view->has_fail_above;
    for (uint32_t i = 0; i < comparison->catalog->experiments.count; i++) {
        AUTO_FREE char *flaw = find_flaw(comparison->catalog, i);
        if (flaw && has_fail_above && !report->failure)
            report->failure = TAKE(flaw);
        else if (flaw)
            report_warn(report, "%s", flaw);
    }
    if (has_fail_above && !report->failure)
        check_rise(comparison, report);
}
