/* Heap blocks and anonymous mappings. Allocations and releases are too many for a call each: the
 * model pairs and sums them in batches (pass_heap.c), and only a selection brings them here. */
#include "analyzer/model/tally.h"
#include "common/units.h"

static void note_sampling(struct model *model, const struct event *event)
{
    if (event->record->kind != RECORD_EXPERIMENT || !event->record->experiment.heap_sample_bytes)
        return;
    for (unsigned metric = METRIC_HEAP_ALLOC_COUNT; metric <= METRIC_HEAP_LEAK_BYTES; metric++)
        model->catalog.metrics[metric].is_sampled = true;
}

static void end_heap(struct pass *pass, const struct event *cause, uint32_t process,
                     uint32_t thread)
{
    if (thread == ANY_THREAD)
        pass_abandon_memory(pass, cause, process);
}

static void sum_heap(struct tally *tally, const struct event *event)
{
    const struct record *record = event->record;
    if (record->kind == RECORD_MAP || record->kind == RECORD_UNMAP) {
        double unmapped = event->released ? (double)event->released->size : 0;
        tally_add_charges(tally, event);
        heap_profile_add_mapping(&tally->heap,
                                 record->kind == RECORD_MAP ? (double)record->map.size : -unmapped,
                                 tally_elapsed_ns(tally, event));
        return;
    }
    struct heap_change change = heap_change_of_event(event);
    uint64_t sample_bytes =
        tally->filter.model->catalog.experiments.items[event->experiment].heap_sample_bytes;
    tally_add_heap(tally, &(struct heap_changes){event->experiment, event->process, event->thread,
                                                 sample_bytes, &change, 1});
}

struct leak_walk {
    struct tally *tally;
    uint32_t process;
};

static void add_leak(void *context, const struct block *live, bool is_mapping, double scale)
{
    const struct leak_walk *walk = context;
    struct block block = *live;
    if (!filter_block(&walk->tally->filter, walk->process, &block))
        return;
    struct event leak = {.path = block.path, .thread = block.thread};
    event_charge(&leak, is_mapping ? METRIC_MMAP_LEAK_BYTES : METRIC_HEAP_LEAK_BYTES,
                 scale * (double)block.size);
    if (!is_mapping)
        event_charge(&leak, METRIC_HEAP_LEAK_COUNT, scale);
    tally_add_charges(walk->tally, &leak);
}

static void conclude_heap(struct tally *tally, const struct pass *first)
{
    struct sums *by_path = &tally->profile.by_path;
    ARRAY_FOREACH(site, &tally->profile.heap->site_list) {
        sums_add(by_path, METRIC_HEAP_ALLOC_COUNT, site->path, site->allocated.count);
        sums_add(by_path, METRIC_HEAP_ALLOC_BYTES, site->path, site->allocated.bytes);
    }
    for (uint32_t process = 0; process < first->model->catalog.processes.count; process++)
        pass_each_block(first, process, add_leak, &(struct leak_walk){tally, process});
}

static void describe_heap(UNUSED const struct catalog *catalog,
                          const struct catalog_experiment *experiment, const char *label,
                          struct buffer *lines)
{
    if (experiment->heap_sample_bytes)
        buffer_format(lines, "%s, sampled every %s\n", label,
                      units_format_size(experiment->heap_sample_bytes).text);
    else
        buffer_format(lines, "%s\n", label);
}

static const struct kind_reader heap_reader = {
    .kind = DATA_HEAP,
    .optional_metrics = METRIC_BIT(METRIC_MMAP_BYTES) | METRIC_BIT(METRIC_MMAP_LEAK_BYTES),
    .note = note_sampling,
    .take = pass_take_mapping,
    .end = end_heap,
    .sum = sum_heap,
    .conclude = conclude_heap,
    .describe = describe_heap,
};
REGISTRY_ADD(kind_readers, heap_reader);
