/* What the timeline draws besides metrics: processes, threads, sample points, spans and waits. */
#include "analyzer/export/slices.h"
#include "analyzer/model/runs.h"
#include "analyzer/page/page.h"
#include "common/format/records.h"

enum { MOST_INTERVALS = 20000 };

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
    bool has_spans; /* and not only markers and calls, which are drawn as spans are */
};

static json_t *named_range(const struct page *page, uint32_t process, uint64_t start_ns,
                           uint64_t end_ns, const char *name)
{
    return json_pack("{sI sI so}", "fromUs", page_time_us(page, process, start_ns), "toUs",
                     page_time_us(page, process, end_ns), "name", export_json_text(name));
}

static json_t *describe_processes(const struct page *page)
{
    const struct catalog *catalog = page->catalog;
    AUTO_FREE uint32_t *runs = runs_number(catalog);
    json_t *processes = json_array();
    for (uint32_t i = 0; i < catalog->processes.count; i++) {
        const struct catalog_process *process = &catalog->processes.items[i];
        const struct catalog_experiment *experiment = catalog_experiment_of(catalog, i);
        AUTO_FREE char *fate = catalog_describe_fate(process);
        json_t *described =
            named_range(page, i, process->start_ns, process->end_ns, process->title);
        json_object_update_new(
            described, json_pack("{sI si si si so}", "pid", (json_int_t)process->pid, "rank",
                                 experiment->rank, "input", experiment->input, "run",
                                 runs[process->experiment], "fate", export_json_text(fate)));
        json_array_append_new(processes, described);
    }
    return processes;
}

static json_t *describe_threads(const struct page *page)
{
    const struct catalog *catalog = page->catalog;
    json_t *threads = json_array();
    for (uint32_t i = 0; i < catalog->threads.count; i++) {
        const struct catalog_thread *thread = &catalog->threads.items[i];
        AUTO_FREE char *description = view_describe_thread(&page->view, i);
        AUTO_FREE char *name = string_format("Thread %s", description);
        json_t *described =
            named_range(page, thread->process, thread->start_ns, thread->end_ns, name);
        json_object_update_new(described, json_pack("{si sI}", "process", thread->process, "tid",
                                                    (json_int_t)thread->tid));
        json_array_append_new(threads, described);
    }
    return threads;
}

/* As in `sample_select`, a point that is not periodic stands for the time since the last such. */
static json_t *describe_samples(const struct page *page)
{
    json_t *samples = json_array();
    uint64_t marked_ns = 0;
    ARRAY_FOREACH(point, &page->catalog->sample_points) {
        bool is_routine = point->reason == SAMPLE_PERIODIC || point->reason == SAMPLE_START ||
                          point->reason == SAMPLE_END;
        if (point->number == 1)
            marked_ns = 0;
        AUTO_FREE char *name = sample_point_describe(point);
        json_t *described =
            named_range(page, point->process, is_routine ? point->previous_ns : marked_ns,
                        point->time_ns, name);
        json_object_set_new(described, "isRoutine", json_boolean(is_routine));
        json_array_append_new(samples, described);
        if (point->reason != SAMPLE_PERIODIC)
            marked_ns = point->time_ns;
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
    lists->has_spans |= slice->kind == SLICE_SPAN;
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

struct error *page_add_timeline(struct page *page)
{
    json_t *description = page->description;
    struct interval_lists lists = {0};
    struct error *error = slices_replay(&page->view, add_slice, &lists);
    json_object_set_new(description, "spans", describe_intervals(page, &lists.spans, "spans"));
    json_object_set_new(description, "waits", describe_intervals(page, &lists.waits, "lock waits"));
    json_object_set_new(description, "threads", describe_threads(page));
    json_object_set_new(description, "samples", describe_samples(page));
    json_object_set_new(description, "processes", describe_processes(page));
    page->has_spans = lists.has_spans;
    return error;
}
