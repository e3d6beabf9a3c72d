#include "analyzer/reports/compare.h"

#include "analyzer/reports/ranking.h"

#include <math.h>

/* A difference counts from this many standard errors. It is strict because a list makes hundreds
 * of comparisons at once. */
static const double significant_errors = 3;
/* `fail_above` ignores rows with less of the baseline's total, whose percentages are erratic. */
static const double smallest_judged_share = 0.01;

struct side {
    struct profile profile; /* only the sums by stack, the totals and the counts */
    struct grouping grouping;
};

struct comparison {
    const struct view *view;
    const struct catalog *catalog;
    struct cost_list list;
    struct side base, other;
    metric_column_array columns;
};

struct difference {
    double base, other;
    bool is_significant;
};

static void comparison_deinit(struct comparison *comparison)
{
    cost_list_deinit(&comparison->list);
    sums_deinit(&comparison->base.profile.by_stack);
    sums_deinit(&comparison->other.profile.by_stack);
    grouping_deinit(&comparison->base.grouping);
    grouping_deinit(&comparison->other.grouping);
    ARRAY_DEINIT(&comparison->columns);
}

static struct error *read_side(const struct view *view, uint32_t input, struct side *side)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    AUTO_ARRAY window_array windows = {0};
    for (uint32_t i = 0; i < catalog->processes.count; i++)
        if (catalog_experiment_of(catalog, i)->input == input)
            ARRAY_PUSH(&windows, window_of_process(i));
    CLEANUP(selection_deinit) struct selection selection;
    selection_copy(&selection, &view->selection);
    selection_set(&selection, SELECT_INPUT, "compare", windows.items, windows.count);

    const struct profile *profile;
    TRY(analysis_profile(view->analysis, &selection, &profile));
    memcpy(side->profile.totals, profile->totals, sizeof profile->totals);
    memcpy(side->profile.event_counts, profile->event_counts, sizeof profile->event_counts);
    sums_copy(&side->profile.by_stack, &profile->by_stack);
    return NULL;
}

/* A cost is a Poisson number of events, each of about the mean weight. */
static double variance(const struct side *side, unsigned metric, double cost)
{
    uint64_t count = side->profile.event_counts[metric];
    return count ? cost * side->profile.totals[metric] / count : 0;
}

static struct difference measure(const struct comparison *comparison, struct metric_column column,
                                 uint32_t group)
{
    struct difference difference = {
        .base = view_cost(comparison->view, &comparison->base.grouping, column, group),
        .other = view_cost(comparison->view, &comparison->other.grouping, column, group),
    };
    const struct metric *metric = &comparison->catalog->metrics[column.metric];
    double noise = 0;
    if (metric->is_sampled || metric->unit == UNIT_NANOSECONDS)
        noise = sqrt(variance(&comparison->base, column.metric, difference.base) +
                     variance(&comparison->other, column.metric, difference.other));
    difference.is_significant =
        fabs(difference.other - difference.base) > significant_errors * noise;
    return difference;
}

/* A compared metric takes five columns, so by default text shows only the sort metric. */
static void choose_columns(struct comparison *comparison)
{
    const struct view *view = comparison->view;
    ARRAY_FOREACH(column, &view->columns) {
        struct metric_column value = {column->metric, column->is_inclusive, false};
        const struct metric_column *last =
            comparison->columns.count ? ARRAY_LAST(&comparison->columns) : NULL;
        bool is_repeat =
            last && last->metric == value.metric && last->is_inclusive == value.is_inclusive;
        bool is_wanted =
            view->metrics || view->is_for_programs || value.metric == view->order.column.metric;
        if (is_wanted && !is_repeat && value.metric != METRIC_IPC)
            ARRAY_PUSH(&comparison->columns, value);
    }
}

static void add_columns(const struct comparison *comparison, struct sheet *sheet)
{
    ARRAY_FOREACH(column, &comparison->columns) {
        const struct metric *metric = &comparison->catalog->metrics[column->metric];
        const char *flavour = column->is_inclusive ? "i" : "e";
        const char *title = column->is_inclusive ? "Incl." : "Excl.";
        enum column_type type = metric_column_type(metric);
        AUTO_FREE char *heading = string_format("%s\n%s\nbase", title, metric->title);
        const struct {
            const char *prefix, *heading;
            enum column_type type;
            unsigned flags;
        } parts[] = {
            {"base.", heading, type, 0},
            {"", "new", type, 0},
            {"delta.", "delta", type, COLUMN_SIGNED},
            {"percent.", "%", COLUMN_PERCENT, COLUMN_SIGNED},
            {"significant.", "", COLUMN_FLAG, COLUMN_NOT_IN_TEXT},
            {"mark.", "", COLUMN_TEXT, COLUMN_ONLY_IN_TEXT},
        };
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            AUTO_FREE char *key = string_format("%s%s.%s", parts[i].prefix, flavour, metric->name);
            sheet_add_column(sheet, key, parts[i].heading, parts[i].type)->flags = parts[i].flags;
        }
    }
    comparison->list.kind->add_columns(sheet);
}

static void add_row(const struct comparison *comparison, struct sheet *sheet, uint32_t group)
{
    cost_list_start_row(&comparison->list, sheet, group);
    ARRAY_FOREACH(column, &comparison->columns) {
        struct difference difference = measure(comparison, *column, group);
        double delta = difference.other - difference.base;
        sheet_put_number(sheet, difference.base);
        sheet_put_number(sheet, difference.other);
        sheet_put_number(sheet, delta);
        sheet_put_ratio(sheet, 100 * delta, difference.base);
        sheet_put_number(sheet, difference.is_significant);
        sheet_put_text(sheet, difference.is_significant || delta == 0 ? NULL : "~");
    }
    cost_list_end_row(&comparison->list, sheet, group);
}

/* The rise of a row in percent, if `fail_above` judges it; otherwise 0. */
static double judged_rise(const struct comparison *comparison, struct metric_column column,
                          uint32_t group)
{
    struct difference difference = measure(comparison, column, group);
    double total = comparison->base.profile.totals[column.metric];
    if (!difference.is_significant || difference.base < smallest_judged_share * total)
        return 0;
    if (difference.base == 0)
        return group == 0 ? INFINITY : 0;
    return 100 * (difference.other - difference.base) / difference.base;
}

static void check_rise(const struct comparison *comparison, struct report *report)
{
    const struct view *view = comparison->view;
    struct metric_column column = view->order.column;
    column.metric = view_main_metric(view);
    uint32_t worst = 0;
    double worst_rise = 0;
    for (uint32_t group = 0; group < comparison->list.frames.count; group++) {
        double rise = judged_rise(comparison, column, group);
        if (rise > worst_rise) {
            worst = group;
            worst_rise = rise;
        }
    }
    if (worst_rise > view->fail_above_percent)
        report->failure = string_format(
            "%s.%s of %s rose by %.1f%%, which is significant and above the %g%% of fail_above",
            column.is_inclusive ? "i" : "e", comparison->catalog->metrics[column.metric].name,
            cost_list_name(&comparison->list, worst), worst_rise, view->fail_above_percent);
}

/* A row ranks by the larger of its two costs, so that a cost that vanished is as easy to see as one
 * that appeared. */
static void rank_rows(const struct comparison *comparison, ranking *ranks)
{
    const struct view *view = comparison->view;
    const struct grouping *base = &comparison->base.grouping, *other = &comparison->other.grouping;
    for (uint32_t group = 1; group < comparison->list.frames.count; group++) {
        if (!ranking_has_cost(view, base, group) && !ranking_has_cost(view, other, group))
            continue;
        bool is_base_higher = view_cost(view, base, view->order.column, group) >
                              view_cost(view, other, view->order.column, group);
        ranking_add(ranks, view, is_base_higher ? base : other, group,
                    cost_list_name(&comparison->list, group));
    }
    ranking_sort(ranks, &view->order);
}

/* A metric that only one side recorded would read as a cost that appeared or vanished. */
static struct error *check_inputs(const struct view *view, struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    if (catalog->inputs.count != 2)
        return error_format("compare needs two experiments or groups, the baseline first; "
                            "%zu given",
                            catalog->inputs.count);
    int judged = view_main_metric(view);
    if (judged < 0)
        return error_format("these experiments hold no metric to compare");
    ARRAY_FOREACH(experiment, &catalog->experiments)
        for (unsigned metric = 0; metric < catalog->metric_count; metric++) {
            const char *name = catalog->metrics[metric].name;
            if (!catalog->metrics[metric].is_recorded || experiment->metrics >> metric & 1)
                continue;
            if ((int)metric == judged)
                return error_format("%s did not record %s; `sort` by a metric that both have",
                                    experiment->path, name);
            report_warn(report, "%s did not record %s, so its difference means nothing",
                        experiment->path, name);
        }
    return NULL;
}

struct error *compare_build(const struct cost_list_kind *kind, const struct view *view,
                            struct report *report)
{
    TRY(check_inputs(view, report));
    CLEANUP(comparison_deinit)
    struct comparison comparison = {.view = view, .catalog = analysis_catalog(view->analysis)};
    TRY(read_side(view, 0, &comparison.base));
    TRY(read_side(view, 1, &comparison.other));
    cost_list_init(&comparison.list, kind, view);
    cost_list_group(&comparison.list, &comparison.base.profile, &comparison.base.grouping);
    cost_list_group(&comparison.list, &comparison.other.profile, &comparison.other.grouping);
    choose_columns(&comparison);

    AUTO_ARRAY ranking ranks = {0};
    rank_rows(&comparison, &ranks);
    AUTO_FREE char *title = ranking_title(view, kind->title);
    struct sheet *sheet = cost_list_add_sheet(&comparison.list, title, report);
    add_columns(&comparison, sheet);
    add_row(&comparison, sheet, 0);
    for (size_t row = 0; row < view_limit(view, ranks.count); row++)
        add_row(&comparison, sheet, ranks.items[row].group);
    report_note(report, "Base is %s and new is %s; ~ marks a difference within sampling noise.",
                comparison.catalog->inputs.items[0], comparison.catalog->inputs.items[1]);
    if (view->has_fail_above)
        check_rise(&comparison, report);
    return NULL;
}
