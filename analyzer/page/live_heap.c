/* The live heap, as one more metric. An allocation adds its bytes and a release takes them away,
 * both under the thread and stack that allocated. So the sum up to a moment is what each stack held
 * then, and the sum over a range is how it grew. */
#include "analyzer/page/series.h"
#include "common/format/records.h"

struct heap_peak {
    double live_bytes, bytes;
    uint64_t time_us;
    uint64_t change_number; /* of the allocation that reached it */
};

/* A peak may last less than a microsecond. A first reading finds that of each thread, process and
 * experiment, and the second keeps the changes before and after each one apart. */
struct live_heap {
    struct page *page;
    struct series series;
    struct heap_peak *peaks; /* by owner, and then by experiment */
    uint32_t owner_count;
    uint64_t change_number;
};

enum { PEAK_LEVELS = COUNT_OF(((struct series_borders *)NULL)->times_us) };

/* Level 0 is the owner's own peak, 1 that of its process, and 2 that of its experiment. */
static struct heap_peak *peak_of(const struct live_heap *heap, uint32_t owner, int level)
{
    const struct catalog *catalog = heap->page->catalog;
    bool is_thread = owner < catalog->threads.count;
    uint32_t process =
        is_thread ? catalog->threads.items[owner].process : owner - catalog->threads.count;
    if (level == 2)
        return &heap->peaks[heap->owner_count + catalog->processes.items[process].experiment];
    return &heap->peaks[level == 0 ? owner : page_owner(heap->page, process, ANY_THREAD)];
}

/* False if the event does not change the heap. */
static bool read_change(struct live_heap *heap, const struct event *event, struct point *point)
{
    const struct record *record = event->record;
    const struct block *released = record->kind == RECORD_RELEASE ? event->released : NULL;
    if (event->process == ANY_PROCESS || (record->kind != RECORD_ALLOCATION && !released))
        return false;
    double bytes =
        series_round(&heap->series,
                     event->scale * (double)(released ? released->size : record->allocation.size));
    *point = (struct point){
        page_time_us(heap->page, event->process, event->time_ns),
        page_owner(heap->page, event->process, released ? released->thread : event->thread),
        released ? released->stack : event->stack, released ? -bytes : bytes, 0};
    heap->change_number++;
    return true;
}

static struct error *find_peaks(void *context, const struct event *event)
{
    struct live_heap *heap = context;
    struct point point;
    if (!read_change(heap, event, &point))
        return NULL;
    /* An owner that is a process has no peak apart from that process's. */
    for (int level = point.owner >= heap->page->catalog->threads.count; level < PEAK_LEVELS;
         level++) {
        struct heap_peak *peak = peak_of(heap, point.owner, level);
        peak->live_bytes += point.value;
        if (peak->live_bytes > peak->bytes)
            *peak = (struct heap_peak){peak->live_bytes, peak->live_bytes, point.time_us,
                                       heap->change_number};
    }
    return NULL;
}

static struct error *add_change(void *context, const struct event *event)
{
    struct live_heap *heap = context;
    struct point point;
    if (!read_change(heap, event, &point))
        return NULL;
    for (int level = 0; level < PEAK_LEVELS; level++) {
        const struct heap_peak *peak = peak_of(heap, point.owner, level);
        point.time_us = heap->change_number > peak->change_number
                            ? MAX(point.time_us, peak->time_us + 1)
                            : MIN(point.time_us, peak->time_us);
    }
    series_add(&heap->series, point);
    return NULL;
}

static struct series_borders *list_borders(const struct live_heap *heap)
{
    struct series_borders *borders = memory_allocate_array(heap->owner_count, sizeof *borders);
    for (uint32_t owner = 0; owner < heap->owner_count; owner++)
        for (int level = 0; level < PEAK_LEVELS; level++)
            borders[owner].times_us[level] = peak_of(heap, owner, level)->time_us;
    return borders;
}

static json_t *describe_borders(const struct series_borders *borders, uint32_t count)
{
    json_t *all = json_array();
    for (uint32_t owner = 0; owner < count; owner++) {
        json_t *times = json_array();
        for (int level = 0; level < PEAK_LEVELS; level++)
            json_array_append_new(times, json_integer((json_int_t)borders[owner].times_us[level]));
        json_array_append_new(all, times);
    }
    return all;
}

static struct error *add_series(struct live_heap *heap)
{
    const struct view *view = &heap->page->view;
    TRY(view_replay(view, REPLAY_BLOCKS | REPLAY_ABANDONED, find_peaks, heap));
    AUTO_FREE struct series_borders *borders = list_borders(heap);
    heap->series.borders = borders;
    heap->change_number = 0;
    TRY(view_replay(view, REPLAY_BLOCKS | REPLAY_ABANDONED, add_change, heap));
    json_object_set_new(series_put(&heap->series, heap->page), "peaksUs",
                        describe_borders(borders, heap->owner_count));
    return NULL;
}

struct error *page_add_live_heap(struct page *page)
{
    struct metric metric = page->catalog->metrics[METRIC_HEAP_ALLOC_BYTES];
    if (!metric.is_recorded)
        return NULL;
    metric.name = "heaplive";
    metric.title = "Live heap";
    struct live_heap heap = {.page = page,
                             .owner_count = page_owner(page, ANY_PROCESS, ANY_THREAD)};
    heap.peaks = memory_allocate_array(heap.owner_count + page->catalog->experiments.count,
                                       sizeof *heap.peaks);
    series_init(&heap.series, page, &metric);
    struct error *error = add_series(&heap);
    series_deinit(&heap.series);
    free(heap.peaks);
    return error;
}
