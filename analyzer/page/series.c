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
    if (number < series->points.count)
        series->points.items[number].value += point.value;
    else
        ARRAY_PUSH(&series->points, point);
}

static void coarsen(struct series *series, uint64_t duration_us)
{
    series->resolution_us =
        MAX(series->resolution_us * COARSENING, duration_us / FIRST_SLICE_COUNT);
    AUTO_FREE struct point *points = series->points.items;
    size_t count = series->points.count;
    memset(&series->points, 0, sizeof series->points);
    numbering_deinit(&series->keys);
    series->keys = (struct numbering){0};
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

static struct error *add_event(void *context, const struct event *event)
{
    struct gathering *gathering = context;
    for (unsigned i = 0; i < event->charge_count; i++)
        add_point(gathering, event->charges[i].metric,
                  (struct point){page_time_us(gathering->page, event->process, event->time_ns),
                                 event->thread, event->stack, event->charges[i].value});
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

/* A leak is no event: it stands at the time of its allocation. */
static void add_leak(void *context, const struct block *block, bool is_mapping, double scale)
{
    struct gathering *gathering = context;
    const struct page *page = gathering->page;
    if (!selection_takes(&page->view.selection, gathering->process, block->thread,
                         block->time_ns) ||
        !has_focus(page, block->stack))
        return;
    struct point point = {page_time_us(page, gathering->process, block->time_ns), block->thread,
                          block->stack, scale};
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

static json_t *put_series(struct page *page, const struct metric *metric, struct series *series)
{
    static const char *const units[] = {
        [UNIT_NANOSECONDS] = "ns", [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes"};
    unsigned scale = metric->is_sampled && metric->unit != UNIT_NANOSECONDS ? FRACTION_SCALE : 1;
    put_columns(&page->series, series, scale);
    return json_pack("{so so ss sI si sI}", "name", export_json_text(metric->name), "title",
                     export_json_text(metric->title), "unit", units[metric->unit], "count",
                     (json_int_t)series->points.count, "scale", scale, "resolutionUs",
                     (json_int_t)series->resolution_us);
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
