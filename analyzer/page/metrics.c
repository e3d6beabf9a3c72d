/* Gathers the series of each recorded metric. */
#include "analyzer/model/function_choice.h"
#include "analyzer/page/series.h"

#include <math.h>

struct gathering {
    const struct page *page;
    uint32_t process; /* whose blocks are being visited */
    uint64_t wanted;  /* METRIC_BIT of each series in use */
    struct series series[METRIC_LIMIT];
};

static void add_point(struct gathering *gathering, unsigned metric, struct point point)
{
    if (gathering->wanted & METRIC_BIT(metric) && point.value > 0)
        series_add(&gathering->series[metric], point);
}

static void add_part(struct gathering *gathering, const struct event *event, struct charge charge,
                     struct time_interval part)
{
    /* The start is rounded down, so that the point touches every range that the event does. */
    uint64_t start_us = MAX(page_time_us(gathering->page, event->process, part.from_ns + 1), 1) - 1;
    uint64_t end_us = page_time_us(gathering->page, event->process, part.to_ns);
    /* Bytes count where their call ended. */
    bool lasts = part.to_ns > part.from_ns &&
                 gathering->page->catalog->metrics[charge.metric].unit != UNIT_BYTES;
    add_point(gathering, charge.metric,
              (struct point){end_us, page_owner(gathering->page, event->process, event->thread),
                             event->stack, charge.value, lasts ? end_us - start_us : 0});
}

/* A duration leaves out pauses and stops, so it is split into one point for each stretch between
 * them. */
static void add_charge(struct gathering *gathering, const struct event *event, struct charge charge)
{
    const struct catalog *catalog = gathering->page->catalog;
    const struct catalog_experiment *experiment = &catalog->experiments.items[event->experiment];
    struct time_interval remaining = {event->start_ns, event->time_ns};
    uint64_t left_ns = catalog->metrics[charge.metric].unit == UNIT_NANOSECONDS
                           ? catalog_recorded_ns(experiment, remaining)
                           : 0;
    for (size_t i = 0;
         i < experiment->gaps.count && left_ns && left_ns < remaining.to_ns - remaining.from_ns;
         i++) {
        struct time_interval gap = experiment->gaps.items[i];
        if (gap.to_ns <= remaining.from_ns)
            continue;
        uint64_t part_ns = MIN(gap.from_ns - MIN(gap.from_ns, remaining.from_ns), left_ns);
        struct charge part = {charge.metric,
                              round(charge.value * (double)part_ns / (double)left_ns)};
        add_part(gathering, event, part,
                 (struct time_interval){remaining.from_ns, remaining.from_ns + part_ns});
        charge.value -= part.value;
        left_ns -= part_ns;
        remaining.from_ns = MIN(gap.to_ns, remaining.to_ns);
    }
    add_part(gathering, event, charge, remaining);
}

static struct error *add_event(void *context, const struct event *event)
{
    for (unsigned i = 0; i < event->charge_count; i++)
        add_charge(context, event, event->charges[i]);
    return NULL;
}

/* A leak has no event of its own, so its point is at the time of its allocation. */
static void add_leak(void *context, const struct block *block, bool is_mapping, double scale)
{
    struct gathering *gathering = context;
    const struct page *page = gathering->page;
    if (!selection_takes(&page->view.selection, gathering->process, block->thread,
                         block->time_ns) ||
        !function_choice_takes_stack(&page->view.selection, page->stacks, block->stack))
        return;
    struct point point = {page_time_us(page, gathering->process, block->time_ns),
                          page_owner(page, gathering->process, block->thread), block->stack, scale,
                          0};
    if (!is_mapping)
        add_point(gathering, METRIC_HEAP_LEAK_COUNT, point);
    point.value *= (double)block->size;
    add_point(gathering, is_mapping ? METRIC_MMAP_LEAK_BYTES : METRIC_HEAP_LEAK_BYTES, point);
}

struct error *page_add_metrics(struct page *page)
{
    struct gathering gathering = {.page = page};
    ARRAY_FOREACH(metric, &page->metrics) {
        gathering.wanted |= METRIC_BIT(*metric);
        series_init(&gathering.series[*metric], page, &page->catalog->metrics[*metric]);
    }
    struct error *error = view_replay(&page->view, 0, add_event, &gathering);
    for (; gathering.process < page->catalog->processes.count; gathering.process++)
        analysis_each_block(page->view.analysis, gathering.process, add_leak, &gathering);

    json_object_set_new(page->description, "metrics", json_array());
    ARRAY_FOREACH(metric, &page->metrics) {
        series_put(&gathering.series[*metric], page);
        series_deinit(&gathering.series[*metric]);
    }
    return error;
}
