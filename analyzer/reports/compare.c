#include "analyzer/reports/compare.h"

#include "analyzer/reports/coverage.h"
#include "analyzer/reports/gate.h"
#include "analyzer/reports/ranking.h"

/* A compared metric takes five columns, so by default text shows only the sort metric. */
static void choose_columns(const struct view *view, metric_column_array *columns)
{
    ARRAY_FOREACH(column, &view->columns) {
        struct metric_column value = {column->metric, column->is_inclusive, false};
        const struct metric_column *last = columns->count ? ARRAY_LAST(columns) : NULL;
        bool is_repeat =
            last && last->metric == value.metric && last->is_inclusive == value.is_inclusive;
        bool is_wanted =
            view->metrics || view->is_for_programs || value.metric == view->order.column.metric;
        if (is_wanted && !is_repeat && value.metric != METRIC_IPC)
            ARRAY_PUSH(columns, value);
    }
}

static void add_columns(const struct cost_comparison *comparison,
                        const metric_column_array *columns, struct sheet *sheet)
{
    ARRAY_FOREACH(column, columns) {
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
            {"spread.base.", "spread\nbase", type, 0},
            {"spread.", "new", type, 0},
        };
        size_t count = COUNT_OF(parts) - (comparison_has_several_runs(comparison) ? 0 : 2);
        for (size_t i = 0; i < count; i++) {
            AUTO_FREE char *key = string_format("%s%s.%s", parts[i].prefix, flavour, metric->name);
            sheet_add_column(sheet, key, parts[i].heading, parts[i].type)->flags = parts[i].flags;
        }
    }
    comparison->list.kind->add_columns(sheet);
}

static void add_row(const struct cost_comparison *comparison, const metric_column_array *columns,
                    struct sheet *sheet, uint32_t group)
{
    cost_list_start_row(&comparison->list, sheet, group);
    ARRAY_FOREACH(column, columns) {
        struct difference difference = comparison_measure(comparison, *column, group);
        double delta = difference.other - difference.base;
        sheet_put_number(sheet, difference.base);
        sheet_put_number(sheet, difference.other);
        sheet_put_number(sheet, delta);
        sheet_put_ratio(sheet, 100 * delta, difference.base);
        sheet_put_number(sheet, difference.is_significant);
        sheet_put_text(sheet, difference.is_significant || delta == 0 ? NULL : "~");
        if (comparison_has_several_runs(comparison)) {
            sheet_put_number_if(sheet, comparison->base.runs.count > 1, difference.base_spread);
            sheet_put_number_if(sheet, comparison->other.runs.count > 1, difference.other_spread);
        }
    }
    cost_list_end_row(&comparison->list, sheet, group);
}

/* A row ranks by the larger of its two costs, so that a cost that vanished is as easy to see as one
 * that appeared. */
static void rank_rows(const struct cost_comparison *comparison, ranking *ranks)
{
    const struct view *view = comparison->view;
    const struct grouping *base = &comparison->base.mean, *other = &comparison->other.mean;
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
struct error *compare_check_inputs(const struct view *view, struct report *report)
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
            if (catalog->metrics[metric].kind == DATA_CPU_MODES && !view->metrics)
                continue;
            report_warn(report, "%s did not record %s, so its difference means nothing",
                        experiment->path, name);
        }
    return NULL;
}

static void describe_sides(const struct cost_comparison *comparison, struct report *report)
{
    char *const *names = comparison->catalog->inputs.items;
    if (comparison_has_several_runs(comparison))
        report_note(report,
                    "Base is the mean run of %s (%zu), and new that of %s (%zu). The spread is the "
                    "standard deviation between runs; ~ marks a difference within noise.",
                    names[0], comparison->base.runs.count, names[1], comparison->other.runs.count);
    else
        report_note(report, "Base is %s and new is %s; ~ marks a difference within sampling noise.",
                    names[0], names[1]);
    coverage_describe(comparison->view, &comparison->base.whole, names[0], report);
    coverage_describe(comparison->view, &comparison->other.whole, names[1], report);
}

struct error *compare_build(const struct cost_list_kind *kind, const struct view *view,
                            struct report *report)
{
    TRY(compare_check_inputs(view, report));
    CLEANUP(comparison_deinit) struct cost_comparison comparison;
    TRY(comparison_init(&comparison, kind, view));
    AUTO_ARRAY metric_column_array columns = {0};
    choose_columns(view, &columns);

    AUTO_ARRAY ranking ranks = {0};
    rank_rows(&comparison, &ranks);
    AUTO_FREE char *title = ranking_title(view, kind->title);
    struct sheet *sheet = cost_list_add_sheet(&comparison.list, title, report);
    add_columns(&comparison, &columns, sheet);
    add_row(&comparison, &columns, sheet, 0);
    for (size_t row = 0; row < view_limit_list(view, ranks.count, sheet); row++)
        add_row(&comparison, &columns, sheet, ranks.items[row].group);
    describe_sides(&comparison, report);
    gate_judge(&comparison, report);
    return NULL;
}
