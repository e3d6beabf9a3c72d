/* What the timeline draws besides CPU use: threads, sample points, spans, lock waits and the heap.
 */
#include "analyzer/export/slices.h"
#include "analyzer/model/whole_number.h"
#include "analyzer/page/page.h"
#include "common/format/records.h"

enum { HEAP_SLICES = 4096, MOST_INTERVALS = 20000 };

struct named_interval {
    uint64_t start_ns, end_ns;
    uint32_t thread;
    char *name;
};

/* Keeps only the longest intervals, since short ones are too narrow to see. */
struct interval_list {
    ARRAY(struct named_interval) kept;
    uint64_t shortest_ns;
    size_t seen_count;
};

struct interval_lists {
    struct interval_list spans, waits;
};

struct heap_curve {
    const struct page *page;
    double live_bytes;
    size_t slice;
    double peaks[HEAP_SLICES];
};

static json_t *named_range(const struct page *page, uint32_t process, uint64_t start_ns,
                           uint64_t end_ns, const char *name)
{
    return json_pack("{sI sI so}", "fromUs", page_time_us(page, process, start_ns), "toUs",
                     page_time_us(page, process, end_ns), "name", export_json_text(name));
}

static json_t *describe_threads(const struct page *page)
{
    const struct catalog *catalog = page->catalog;
    json_t *threads = json_array();
    ARRAY_FOREACH(thread, &catalog->threads) {
        const struct catalog_process *process = &catalog->processes.items[thread->process];
        int rank = catalog_experiment_of(catalog, thread->process)->rank;
        AUTO_BUFFER struct buffer name = {0};
        buffer_format(&name, "Thread %td", thread - catalog->threads.items + 1);
        if (rank != NO_RANK)
            buffer_format(&name, ", rank %d", rank);
        if (*thread->name)
            buffer_format(&name, " (%s%s)", thread->name, process->lineage);
        if (catalog_has_own_title(catalog, thread->process))
            buffer_format(&name, " of %.80s", process->title);
        json_t *described =
            named_range(page, thread->process, thread->start_ns, thread->end_ns, name.bytes);
        json_object_set_new(described, "rank", json_integer(rank));
        json_object_set_new(described, "process", json_integer(thread->process));
        json_array_append_new(threads, described);
    }
    return threads;
}

static json_t *describe_samples(const struct page *page)
{
    json_t *samples = json_array();
    ARRAY_FOREACH(point, &page->catalog->sample_points) {
        AUTO_FREE char *name = sample_point_describe(point);
        json_t *described =
            named_range(page, point->process, point->previous_ns, point->time_ns, name);
        bool is_routine = point->reason == SAMPLE_PERIODIC || point->reason == SAMPLE_START ||
                          point->reason == SAMPLE_END;
        json_object_set_new(described, "isRoutine", json_boolean(is_routine));
        json_array_append_new(samples, described);
    }
    return samples;
}

static int compare_longest_first(const void *left, const void *right)
{
    const struct named_interval *a = left;
    const struct named_interval *b = right;
    return COMPARE(b->end_ns - b->start_ns, a->end_ns - a->start_ns);
}

static void keep_longest(struct interval_list *list)
{
    ARRAY_SORT(&list->kept, compare_longest_first);
    for (; list->kept.count > MOST_INTERVALS; list->kept.count--) {
        struct named_interval *last = ARRAY_LAST(&list->kept);
        list->shortest_ns = last->end_ns - last->start_ns + 1;
        free(last->name);
    }
}

static void add_slice(void *context, const struct timeline_slice *slice)
{
    struct interval_lists *lists = context;
    if (slice->kind == SLICE_THREAD_STATE || slice->kind == SLICE_IDLE_WAIT)
        return;
    bool is_wait = slice->kind == SLICE_LOCK_WAIT;
    struct interval_list *list = is_wait ? &lists->waits : &lists->spans;
    list->seen_count++;
    if (slice->end_ns - slice->start_ns < list->shortest_ns)
        return;
    ARRAY_PUSH(&list->kept, (struct named_interval){
                                slice->start_ns, slice->end_ns, slice->thread,
                                string_format("%s%s", is_wait ? "Waiting for " : "", slice->name)});
    if (list->kept.count >= 2 * MOST_INTERVALS)
        keep_longest(list);
}

/* Empties `list`. */
static json_t *describe_intervals(struct page *page, struct interval_list *list, const char *what)
{
    keep_longest(list);
    if (list->seen_count > list->kept.count)
        report_warn(&page->report,
                    "the timeline draws only the %zu longest of %zu %s; costs count them all",
                    list->kept.count, list->seen_count, what);
    json_t *intervals = json_array();
    ARRAY_FOREACH(interval, &list->kept) {
        uint32_t process = page->catalog->threads.items[interval->thread].process;
        json_t *described =
            named_range(page, process, interval->start_ns, interval->end_ns, interval->name);
        json_object_set_new(described, "thread", json_integer(interval->thread));
        json_array_append_new(intervals, described);
        free(interval->name);
    }
    ARRAY_DEINIT(&list->kept);
    return intervals;
}

/* Experiments are read one after another, each on a curve of its own. */
static struct error *add_to_curve(void *context, const struct event *event)
{
    struct heap_curve *curves = context;
    struct heap_curve *curve = &curves[event->experiment];
    bool is_allocation = event->record->kind == RECORD_ALLOCATION;
    if (!is_allocation && (event->record->kind != RECORD_RELEASE || !event->released))
        return NULL;
    size_t slice = page_time_us(curve->page, event->process, event->time_ns) * HEAP_SLICES /
                   (curve->page->duration_us + 1);
    while (curve->slice < slice)
        curve->peaks[++curve->slice] = curve->live_bytes;
    curve->live_bytes += event->scale * (is_allocation ? (double)event->record->allocation.size
                                                       : -(double)event->released->size);
    curve->peaks[curve->slice] = MAX(curve->peaks[curve->slice], curve->live_bytes);
    return NULL;
}

static struct error *describe_heap(const struct page *page, json_t *heap)
{
    const struct catalog *catalog = page->catalog;
    if (!catalog->metrics[METRIC_HEAP_ALLOC_BYTES].is_recorded)
        return NULL;
    AUTO_FREE struct heap_curve *curves =
        memory_allocate_array(catalog->experiments.count, sizeof *curves);
    for (size_t i = 0; i < catalog->experiments.count; i++)
        curves[i].page = page;
    TRY(view_replay(&page->view, REPLAY_BLOCKS | REPLAY_ABANDONED, add_to_curve, curves));
    for (size_t slice = 0; slice < HEAP_SLICES; slice++) {
        double bytes = 0;
        for (size_t i = 0; i < catalog->experiments.count; i++)
            bytes += slice <= curves[i].slice ? curves[i].peaks[slice] : curves[i].live_bytes;
        json_array_append_new(heap, json_integer((json_int_t)whole_number(bytes)));
    }
    return NULL;
}

struct error *page_add_timeline(struct page *page)
{
    json_t *description = page->description;
    struct interval_lists lists = {0};
    struct error *error = slices_replay(&page->view, add_slice, &lists);
    json_object_set_new(description, "spans", describe_intervals(page, &lists.spans, "spans"));
    json_object_set_new(description, "waits", describe_intervals(page, &lists.waits, "lock waits"));
    json_object_set_new(description, "threads", describe_threads(page));
    json_object_set_new(description, "samples", describe_samples(page));
    json_object_set_new(description, "heap", json_array());
    return error ? error : describe_heap(page, json_object_get(description, "heap"));
}
