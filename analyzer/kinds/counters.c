/* Hardware and software counters. Each one that an experiment names becomes a metric. */
#include "analyzer/model/pass.h"

static void add_counter(struct model *model, uint32_t experiment,
                        const struct record_counter *record)
{
    struct catalog *catalog = &model->catalog;
    const char *name = name_pool_add(&model->builder.names, record->name);
    unsigned metric = METRIC_FIRST_COUNTER;
    while (metric < catalog->metric_count && catalog->metrics[metric].name != name)
        metric++;
    if (metric == METRIC_LIMIT) {
        model_remark(model, "counters are left out because there are too many", true, 1);
        return;
    }
    if (metric == catalog->metric_count)
        catalog->metrics[catalog->metric_count++] =
            (struct metric){name, name, UNIT_COUNT, DATA_COUNTERS, .default_flavours = "ei"};
    catalog->metrics[metric].is_sampled |= record->period != 1;
    catalog_mark_recorded(catalog, experiment, metric);
    *table_insert(&model->experiments.items[experiment].counters, (uint32_t)record->counter) =
        metric;
}

/* NULL if the experiment has not named that counter. */
static const uint64_t *find_metric(const struct model *model, uint32_t experiment, uint64_t counter)
{
    return table_find(&model->experiments.items[experiment].counters, (uint32_t)counter);
}

static void set_count(struct model *model, uint32_t experiment, unsigned metric, double total)
{
    struct catalog *catalog = &model->catalog;
    uint32_t last_point = model->experiments.items[experiment].last_point;
    double more = total - sums_get(&catalog->counts_by_experiment, metric, experiment);
    sums_add(&catalog->counts_by_experiment, metric, experiment, more);
    if (last_point)
        sums_add(&catalog->counts_by_point, metric, last_point - 1, more);
}

/* No exact count follows a sample point that the program makes itself, so the hits so far are used
 * as an estimate. An exact count that does follow replaces it. */
static void estimate_counts(struct model *model, uint32_t experiment)
{
    const struct catalog *catalog = &model->catalog;
    TABLE_FOREACH(counter, &model->experiments.items[experiment].counters) {
        double hits = sums_get(&catalog->hits_by_experiment, counter->value, experiment);
        if (hits > sums_get(&catalog->counts_by_experiment, counter->value, experiment))
            set_count(model, experiment, counter->value, hits);
    }
}

static void note_counters(struct model *model, const struct event *event)
{
    const struct record *record = event->record;
    if (record->kind == RECORD_COUNTER) {
        add_counter(model, event->experiment, &record->counter);
    } else if (record->kind == RECORD_COUNTER_TOTAL) {
        const uint64_t *metric =
            find_metric(model, event->experiment, record->counter_total.counter);
        if (metric)
            set_count(model, event->experiment, *metric, (double)record->counter_total.total);
    } else if (record->kind == RECORD_SAMPLE && event->process != ANY_PROCESS) {
        estimate_counts(model, event->experiment);
    }
}

static void take_hit(struct pass *pass, struct event *event)
{
    const struct record_counter_hit *hit = &event->record->counter_hit;
    const uint64_t *metric = find_metric(pass->model, event->experiment, hit->counter);
    if (metric)
        event_charge(event, *metric, hit->count);
    if (metric && pass->is_first)
        sums_add(&pass->model->catalog.hits_by_experiment, *metric, event->experiment, hit->count);
    pass_deliver(pass, event);
}

static void describe_counters(const struct catalog *catalog,
                              const struct catalog_experiment *experiment, const char *label,
                              struct buffer *lines)
{
    for (unsigned metric = METRIC_FIRST_COUNTER; metric < catalog->metric_count; metric++)
        if (experiment->metrics & METRIC_BIT(metric))
            buffer_format(lines, "%s %s\n", label, catalog->metrics[metric].name);
}

static const struct kind_reader counters_reader = {
    .kind = DATA_COUNTERS,
    .note = note_counters,
    .take = take_hit,
    .describe = describe_counters,
};
REGISTRY_ADD(kind_readers, counters_reader);
