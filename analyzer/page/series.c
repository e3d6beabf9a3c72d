#include "analyzer/page/series.h"

#include "common/clock.h"

#include <math.h>

enum {
    USUAL_POINTS = 200000,
    MOST_POINTS = 1500000,
    MOST_SLICES = 200000,
    FEWEST_SLICES = 1500,  /* a wide timeline has that many pixels */
    FRACTION_SCALE = 1024, /* a sampled heap has fractions of blocks and bytes */
};

void series_init(struct series *series, const struct page *page, const struct metric *metric)
{
    *series =
        (struct series){.metric = *metric,
                        .duration_us = page->duration_us,
                        .resolution_us = 1,
                        .usual_limit = metric->kind == DATA_CLOCK ? MOST_POINTS : USUAL_POINTS};
}

void series_deinit(struct series *series)
{
    ARRAY_DEINIT(&series->points);
    numbering_deinit(&series->keys);
}

static unsigned scale_of(const struct metric *metric)
{
    return metric->is_sampled && metric->unit != UNIT_NANOSECONDS ? FRACTION_SCALE : 1;
}

double series_round(const struct series *series, double value)
{
    return round(value * scale_of(&series->metric)) / scale_of(&series->metric);
}

static void merge_as_is(struct series *series, struct point point)
{
    struct key key = {point.time_us, (uint64_t)point.owner << 32 | point.stack, point.length_us};
    uint32_t number = numbering_get(&series->keys, key);
    if (number == series->points.count)
        ARRAY_PUSH(&series->points, point);
    else
        series->points.items[number].value += point.value;
}

static uint64_t next_border(const struct series *series, const struct point *point)
{
    uint64_t border_us = roundup(point->time_us, series->resolution_us);
    for (size_t i = 0; series->borders && i < COUNT_OF(series->borders->times_us); i++)
        if (series->borders[point->owner].times_us[i] >= point->time_us)
            border_us = MIN(border_us, series->borders[point->owner].times_us[i]);
    return border_us;
}

/* Takes up to `part_us` from the time in `whole`, and gives it to the slice ending at `end_us`. */
static void merge_part(struct series *series, struct point *whole, uint64_t part_us,
                       uint64_t end_us)
{
    double value = MIN(whole->value, (double)(part_us * NS_PER_US));
    merge_as_is(series, (struct point){end_us, whole->owner, whole->stack, value, 0});
    whole->value -= value;
}

/* A count belongs to every slice that its event touches. A time is shared out: the slices at its
 * two ends get their parts, and it keeps those that it covers whole. */
static void merge_point(struct series *series, struct point point)
{
    uint64_t slice_us = series->resolution_us, start_us = point.time_us - point.length_us;
    uint64_t first_us = start_us - start_us % slice_us, last_us = next_border(series, &point);
    if (!point.length_us || last_us - first_us <= slice_us) {
        first_us = last_us;
    } else if (series->metric.unit == UNIT_NANOSECONDS) {
        first_us += slice_us;
        merge_part(series, &point, first_us - start_us, first_us);
        if (last_us - first_us > slice_us) {
            merge_part(series, &point, point.time_us + slice_us - last_us, last_us);
            last_us -= slice_us;
        }
    }
    point.time_us = last_us;
    point.length_us = last_us - first_us;
    merge_as_is(series, point);
}

/* 1, 5, 10, 50 and so on: each divides the next, and a round time that is typed is a border. */
static uint64_t coarser(uint64_t resolution_us)
{
    uint64_t leading = resolution_us;
    while (leading % 10 == 0)
        leading /= 10;
    return resolution_us * (leading == 1 ? 5 : 2);
}

static void merge_all(struct series *series)
{
    AUTO_FREE struct point *points = series->points.items;
    size_t count = series->points.count;
    memset(&series->points, 0, sizeof series->points);
    numbering_deinit(&series->keys);
    for (size_t i = 0; i < count; i++)
        merge_point(series, points[i]);
}

static bool should_coarsen(const struct series *series)
{
    if (series->points.count <= series->usual_limit)
        return false;
    return series->duration_us / coarser(series->resolution_us) >= FEWEST_SLICES ||
           (series->points.count > MOST_POINTS && series->resolution_us < series->duration_us);
}

void series_add(struct series *series, struct point point)
{
    if (series->resolution_us == 1)
        ARRAY_PUSH(&series->points, point);
    else
        merge_point(series, point);
    if (!should_coarsen(series))
        return;
    do
        series->resolution_us = coarser(series->resolution_us);
    while (series->duration_us / series->resolution_us > MOST_SLICES);
    merge_all(series);
}

static int compare_points(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return COMPARE(a->time_us, b->time_us) ?: COMPARE(a->owner, b->owner) ?: COMPARE(a->stack, b->stack);
}

static void drop_zeros(struct series *series)
{
    size_t kept = 0;
    ARRAY_FOREACH(point, &series->points)
        if (point->value != 0)
            series->points.items[kept++] = *point;
    series->points.count = kept;
}

/* With `is_signed`, 0, -1, 1, -2 are stored as 0, 1, 2, 3. */
static void put_columns(struct buffer *out, const struct series *series, bool is_signed, bool lasts)
{
    ARRAY_FOREACH(point, &series->points)
        page_put_number(out,
                        point->time_us - (point == series->points.items ? 0 : point[-1].time_us));
    ARRAY_FOREACH(point, &series->points)
        page_put_number(out, point->owner);
    ARRAY_FOREACH(point, &series->points)
        page_put_number(out, point->stack);
    ARRAY_FOREACH(point, &series->points) {
        uint64_t size = (uint64_t)llround(fabs(point->value) * scale_of(&series->metric));
        page_put_number(out, is_signed && size ? 2 * size - (point->value < 0) : size);
    }
    for (size_t i = 0; lasts && i < series->points.count; i++)
        page_put_number(out, series->points.items[i].length_us);
}

json_t *series_put(struct series *series, struct page *page)
{
    static const char *const units[] = {
        [UNIT_NANOSECONDS] = "ns", [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes"};
    const struct metric *metric = &series->metric;
    bool is_signed = false, lasts = false;
    drop_zeros(series);
    ARRAY_SORT(&series->points, compare_points);
    ARRAY_FOREACH(point, &series->points) {
        is_signed |= point->value < 0;
        lasts |= point->length_us > 0;
    }
    put_columns(&page->series, series, is_signed, lasts);
    json_t *described =
        json_pack("{so so ss sI si sI sb sb sb}", "name", export_json_text(metric->name), "title",
                  export_json_text(metric->title), "unit", units[metric->unit], "count",
                  (json_int_t)series->points.count, "scale", scale_of(metric), "resolutionUs",
                  (json_int_t)series->resolution_us, "lasts", lasts, "isSigned", is_signed,
                  "isSampled", metric->is_sampled);
    json_array_append_new(json_object_get(page->description, "metrics"), described);
    return described;
}
