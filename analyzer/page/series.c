/* The events of each metric, for the page to sum. Where there are too many, those of one thread and
 * stack are merged within slices of time: totals stay exact, and a selection's edges get coarser.
 */
#include "analyzer/page/page.h"

#include <math.h>

enum {
    MOST_CLOCK_POINTS = 1500000,
    MOST_OTHER_POINTS = 200000,
    FIRST_SLICE_COUNT = 4096,
    COARSENING = 4,
    FRACTION_SCALE = 1024, /* a sampled heap has fractions of blocks and bytes */
};

struct point {
    uint64_t time_us;
    uint32_t thread, stack;
    double value;
    uint64_t length_us; /* of a wait or the like, which ends at `time_us` */
};

struct series {
    bool is_wanted;
    size_t most_points;
    uint64_t resolution_us;
    ARRAY(struct point) points;
    struct numbering keys; /* of the points, once they are being merged */
};

struct gathering {
    const struct page *page;
    uint32_t process; /* whose blocks are being visited */
    struct series series[METRIC_LIMIT];
};

static void merge_point(struct series *series, struct point point, uint64_t duration_us)
{
    point.time_us = MIN(roundup(point.time_us, series->resolution_us), duration_us);
    uint32_t number =
        numbering_get(&series->keys, (struct key){point.time_us, point.thread, point.stack});
    if (number == series->points.count) {
        ARRAY_PUSH(&series->points, point);
        return;
    }
    struct point *merged = &series->points.items[number];
    merged->value += point.value;
    merged->length_us = MAX(merged->length_us, point.length_us);
}

static void coarsen(struct series *series, uint64_t duration_us)
{
    series->resolution_us =
        MAX(series->resolution_us * COARSENING, duration_us / FIRST_SLICE_COUNT);
    AUTO_FREE struct point *points = series->points.items;
    size_t count = series->points.count;
    memset(&series->points, 0, sizeof series->points);
    numbering_deinit(&series->keys);
    for (size_t i = 0; i < count; i++)
        merge_point(series, points[i], duration_us);
}

static void add_point(struct gathering *gathering, unsigned metric, struct point point)
{
    struct series *series = &gathering->series[metric];
    if (!series->is_wanted || point.value <= 0)
        return;
    if (series->resolution_us == 1)
        ARRAY_PUSH(&series->points, point);
    else
        merge_point(series, point, gathering->page->duration_us);
    if (series->points.count > series->most_points &&
        series->resolution_us < gathering->page->duration_us)
        coarsen(series, gathering->page->duration_us);
}

static void add_part(struct gathering *gathering, const struct event *event, struct charge charge,
                     struct time_interval part)
{
    uint64_t start_us = page_time_us(gathering->page, event->process, part.from_ns);
    uint64_t end_us = page_time_us(gathering->page, event->process, part.to_ns);
    add_point(gathering, charge.metric,
              (struct point){end_us, event->thread, event->stack, charge.value, end_us - start_us});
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

static bool has_focus(const struct page *page, uint32_t stack)
{
    const char *focus = page->view.selection.focus;
    for (; focus && stack != ROOT_STACK; stack = page->stacks->stacks.items[stack].parent)
        if (function_is_called(stacks_function(page->stacks, stack), focus))
            return true;
    return !focus;
}

/* A leak has no event of its own, so its point is at the time of its allocation. */
static void add_leak(void *context, const struct block *block, bool is_mapping, double scale)
{
    struct gathering *gathering = context;
    const struct page *page = gathering->page;
    if (!selection_takes(&page->view.selection, gathering->process, block->thread,
                         block->time_ns) ||
        !has_focus(page, block->stack))
        return;
    struct point point = {page_time_us(page, gathering->process, block->time_ns), block->thread,
                          block->stack, scale, 0};
    if (!is_mapping)
        add_point(gathering, METRIC_HEAP_LEAK_COUNT, point);
    point.value *= (double)block->size;
    add_point(gathering, is_mapping ? METRIC_MMAP_LEAK_BYTES : METRIC_HEAP_LEAK_BYTES, point);
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(((const struct point *)left)->time_us, ((const struct point *)right)->time_us);
}

static void put_columns(struct buffer *out, struct series *series, unsigned scale)
{
    ARRAY_SORT(&series->points, compare_times);
    ARRAY_FOREACH(point, &series->points)
        page_put_number(out,
                        point->time_us - (point == series->points.items ? 0 : point[-1].time_us));
    ARRAY_FOREACH(point, &series->points)
        page_put_number(out, point->thread == ANY_THREAD ? 0 : point->thread + 1);
    ARRAY_FOREACH(point, &series->points)
        page_put_number(out, point->stack);
    ARRAY_FOREACH(point, &series->points)
        page_put_number(out, (uint64_t)llround(point->value * scale));
}

/* Bytes count where their call ended. */
static bool has_lengths(const struct metric *metric, const struct series *series)
{
    ARRAY_FOREACH(point, &series->points)
        if (point->length_us)
            return metric->unit != UNIT_BYTES;
    return false;
}

static json_t *put_series(struct page *page, const struct metric *metric, struct series *series)
{
    static const char *const units[] = {
        [UNIT_NANOSECONDS] = "ns", [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes"};
    unsigned scale = metric->is_sampled && metric->unit != UNIT_NANOSECONDS ? FRACTION_SCALE : 1;
    put_columns(&page->series, series, scale);
    bool lasts = has_lengths(metric, series);
    for (size_t i = 0; lasts && i < series->points.count; i++)
        page_put_number(&page->series, series->points.items[i].length_us);
    return json_pack("{so so ss sI si sI sb}", "name", export_json_text(metric->name), "title",
                     export_json_text(metric->title), "unit", units[metric->unit], "count",
                     (json_int_t)series->points.count, "scale", scale, "resolutionUs",
                     (json_int_t)series->resolution_us, "lasts", lasts);
}

struct error *page_add_series(struct page *page)
{
    struct gathering gathering = {.page = page};
    ARRAY_FOREACH(metric, &page->metrics)
        gathering.series[*metric] = (struct series){
            .is_wanted = true,
            .most_points = *metric == METRIC_CPU ? MOST_CLOCK_POINTS : MOST_OTHER_POINTS,
            .resolution_us = 1};
    struct error *error = view_replay(&page->view, 0, add_event, &gathering);
    for (; gathering.process < page->catalog->processes.count; gathering.process++)
        analysis_each_block(page->view.analysis, gathering.process, add_leak, &gathering);

    json_t *metrics = json_array();
    ARRAY_FOREACH(metric, &page->metrics) {
        struct series *series = &gathering.series[*metric];
        json_array_append_new(metrics, put_series(page, &page->catalog->metrics[*metric], series));
        ARRAY_DEINIT(&series->points);
        numbering_deinit(&series->keys);
    }
    json_object_set_new(page->description, "metrics", metrics);
    return error;
}
