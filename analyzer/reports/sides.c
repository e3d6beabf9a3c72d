#include "analyzer/reports/sides.h"

#include "analyzer/model/runs.h"

#include <math.h>

/* A difference counts from this many standard errors. It is strict because a list makes hundreds
 * of comparisons at once. */
static const double significant_errors = 3;

static void side_deinit(struct side *side)
{
    ARRAY_FOREACH(run, &side->runs)
        sums_deinit(run);
    ARRAY_DEINIT(&side->runs);
    sums_deinit(&side->whole.by_path);
    grouping_deinit(&side->mean);
    grouping_deinit(&side->squares);
}

void comparison_deinit(struct cost_comparison *comparison)
{
    cost_list_deinit(&comparison->list);
    side_deinit(&comparison->base);
    side_deinit(&comparison->other);
}

static struct error *read_run(const struct view *view, const window_array *processes,
                              struct side *side)
{
    CLEANUP(selection_deinit) struct selection selection;
    selection_copy(&selection, &view->selection);
    selection_set(&selection, SELECT_INPUT, "compare", processes->items, processes->count);
    const struct profile *run;
    TRY(analysis_profile(view->analysis, &selection, &run));
    sums_copy(ARRAY_PUSH(&side->runs, (struct sums){0}), &run->by_stack);
    struct profile *whole = &side->whole;
    for (unsigned metric = 0; metric < METRIC_LIMIT; metric++) {
        whole->totals[metric] += run->totals[metric];
        whole->event_counts[metric] += run->event_counts[metric];
        sums_add(&whole->by_path, metric, UNATTRIBUTED_PATH,
                 sums_get(&run->by_path, metric, UNATTRIBUTED_PATH));
    }
    whole->clock_sample_count += run->clock_sample_count;
    whole->startup_cpu_ns += run->startup_cpu_ns;
    whole->stand_in_cpu_ns += run->stand_in_cpu_ns;
    return NULL;
}

static struct error *read_side(const struct view *view, uint32_t input, struct side *side)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    AUTO_FREE uint32_t *runs = runs_number(catalog);
    uint32_t last_run = 0;
    for (size_t i = 0; i < catalog->experiments.count; i++)
        if (catalog->experiments.items[i].input == input)
            last_run = MAX(last_run, runs[i]);
    for (uint32_t run = 0; run <= last_run; run++) {
        AUTO_ARRAY window_array processes = {0};
        for (uint32_t i = 0; i < catalog->processes.count; i++)
            if (catalog_experiment_of(catalog, i)->input == input &&
                runs[catalog->processes.items[i].experiment] == run)
                ARRAY_PUSH(&processes, window_of_process(i));
        TRY(read_run(view, &processes, side));
    }
    return NULL;
}

/* Welford's method, for the run with this `number`, from 1. */
static void add_to_mean(const struct sums *run, size_t number, struct sums *mean,
                        struct sums *squares)
{
    for (unsigned metric = 0; metric < METRIC_LIMIT; metric++) {
        for (size_t group = MAX(run->counts[metric], mean->counts[metric]); group--;) {
            double cost = sums_get(run, metric, group);
            double distance = cost - sums_get(mean, metric, group);
            if (distance == 0)
                continue;
            sums_add(mean, metric, group, distance / (double)number);
            sums_add(squares, metric, group, distance * (cost - sums_get(mean, metric, group)));
        }
    }
}

static void group_side(const struct cost_list *list, struct side *side)
{
    for (size_t i = 0; i < side->runs.count; i++) {
        AUTO_GROUPING struct grouping run;
        cost_list_group(list, &(struct profile){.by_stack = side->runs.items[i]}, &run);
        add_to_mean(&run.exclusive, i + 1, &side->mean.exclusive, &side->squares.exclusive);
        add_to_mean(&run.inclusive, i + 1, &side->mean.inclusive, &side->squares.inclusive);
    }
}

struct error *comparison_init(struct cost_comparison *comparison, const struct cost_list_kind *kind,
                              const struct view *view)
{
    *comparison =
        (struct cost_comparison){.view = view, .catalog = analysis_catalog(view->analysis)};
    TRY(read_side(view, 0, &comparison->base));
    TRY(read_side(view, 1, &comparison->other));
    cost_list_init(&comparison->list, kind, view);
    group_side(&comparison->list, &comparison->base);
    group_side(&comparison->list, &comparison->other);
    return NULL;
}

/* Samples divide a total among stacks, but the total itself is read from a clock or a counter. That
 * does not hold for a sampled heap, or for the stacks that `focus` picks. */
static bool is_exact(const struct cost_comparison *comparison, unsigned metric, uint32_t group)
{
    const struct metric *about = &comparison->catalog->metrics[metric];
    if (!about->is_sampled && about->unit != UNIT_NANOSECONDS)
        return true;
    return group == 0 && about->kind != DATA_HEAP &&
           !selection_has_functions(&comparison->view->selection);
}

/* In one run, a cost is a Poisson number of events, each of about the mean weight. */
static double sampling_variance(const struct side *side, unsigned metric, double cost)
{
    const struct profile *whole = &side->whole;
    uint64_t count = metric == METRIC_CPU ? whole->clock_sample_count : whole->event_counts[metric];
    return cost * whole->totals[metric] / (double)MAX(count, 1);
}

static double spread(const struct cost_comparison *comparison, const struct side *side,
                     struct metric_column column, uint32_t group)
{
    double squares = view_cost(comparison->view, &side->squares, column, group);
    return side->runs.count > 1 ? sqrt(MAX(squares, 0) / (double)(side->runs.count - 1)) : 0;
}

struct difference comparison_measure(const struct cost_comparison *comparison,
                                     struct metric_column column, uint32_t group)
{
    const struct side *base = &comparison->base, *other = &comparison->other;
    struct difference difference = {
        .base = view_cost(comparison->view, &base->mean, column, group),
        .other = view_cost(comparison->view, &other->mean, column, group),
        .base_spread = spread(comparison, base, column, group),
        .other_spread = spread(comparison, other, column, group),
    };
    /* A lone run is taken to vary as those of the other side do. */
    double base_variance =
        pow(base->runs.count > 1 ? difference.base_spread : difference.other_spread, 2);
    double other_variance =
        pow(other->runs.count > 1 ? difference.other_spread : difference.base_spread, 2);
    /* The spread includes sampling noise, but a few runs may agree by chance. */
    if (!is_exact(comparison, column.metric, group)) {
        base_variance = MAX(base_variance, sampling_variance(base, column.metric, difference.base));
        other_variance =
            MAX(other_variance, sampling_variance(other, column.metric, difference.other));
    }
    difference.margin = significant_errors * sqrt(base_variance / (double)base->runs.count +
                                                  other_variance / (double)other->runs.count);
    difference.is_significant = fabs(difference.other - difference.base) > difference.margin;
    return difference;
}
