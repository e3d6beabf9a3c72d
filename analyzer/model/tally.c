#include "analyzer/model/tally.h"

static inline void add_to_totals(struct profile *profile, struct charge charge, uint32_t thread)
{
    if (LIKELY(thread != ANY_THREAD))
        sums_add(&profile->by_thread, charge.metric, thread, charge.value);
    profile->totals[charge.metric] += charge.value;
    profile->event_counts[charge.metric]++;
}

static void add_charge(struct profile *profile, struct charge charge, uint32_t stack,
                       uint32_t thread)
{
    sums_add(&profile->by_stack, charge.metric, stack, charge.value);
    add_to_totals(profile, charge, thread);
}

static uint64_t elapsed_ns(const struct tally *tally, const struct event *event)
{
    uint64_t start_ns = tally->filter.model->catalog.experiments.items[event->experiment].start_ns;
    return event->time_ns - MIN(start_ns, event->time_ns);
}

static void set_resident(struct tally *tally, const struct event *event, uint32_t process,
                         uint64_t bytes)
{
    const struct filter *filter = &tally->filter;
    if (!bytes || selection_takes(&filter->selection, process, ANY_THREAD, event->time_ns))
        heap_profile_set_resident(&tally->heap, process, bytes, elapsed_ns(tally, event));
}

static void follow_resident(struct tally *tally, const struct event *event)
{
    const struct model *model = tally->filter.model;
    const struct record *record = event->record;
    if (record->kind == RECORD_STATE && record->state.state == STATE_CLOSED) {
        TABLE_FOREACH(entry, &model->experiments.items[event->experiment].processes)
            set_resident(tally, event, entry->value - 1, 0);
    }
    if (event->process == ANY_PROCESS)
        return;
    const struct catalog_process *process = &model->catalog.processes.items[event->process];
    if (record->kind == RECORD_SAMPLE)
        set_resident(tally, event, event->process, record->sample.resident_bytes);
    else if (record->kind == RECORD_RESIDENT)
        set_resident(tally, event, event->process, record->resident.bytes);
    else if (record->kind == RECORD_PROCESS_END)
        set_resident(tally, event, event->process, 0);
    else if (record->kind == RECORD_PROCESS && record->process_start.origin == ORIGIN_EXEC)
        set_resident(tally, event, process->parent, 0);
}

static struct error *add_event(void *context, const struct event *event)
{
    struct tally *tally = context;
    /* The heap's sites sum allocations by stack, in far less memory, until the conclusion. */
    bool is_allocation = event->record->kind == RECORD_ALLOCATION;
    for (unsigned i = 0; i < event->charge_count; i++)
        if (is_allocation)
            add_to_totals(&tally->profile, event->charges[i], event->thread);
        else
            add_charge(&tally->profile, event->charges[i], event->stack, event->thread);
    switch (event->record->kind) {
    case RECORD_CLOCK:
        tally->profile.clock_sample_count += event->stack != UNATTRIBUTED_STACK;
        break;
    case RECORD_ALLOCATION:
    case RECORD_RELEASE:
    case RECORD_MAP:
    case RECORD_UNMAP:
        heap_profile_add(&tally->heap, event, elapsed_ns(tally, event));
        break;
    case RECORD_WAIT_END:
        lock_profile_add(&tally->locks, event);
        break;
    default:
        follow_resident(tally, event);
    }
    return NULL;
}

struct tally *tally_create(struct model *model, const struct selection *selection)
{
    struct tally *tally = memory_allocate(sizeof *tally);
    filter_init(&tally->filter, model, selection, add_event, tally);
    tally->profile.heap = &tally->heap;
    tally->profile.locks = &tally->locks;
    return tally;
}

void tally_destroy(struct tally *tally)
{
    if (!tally)
        return;
    filter_deinit(&tally->filter);
    sums_deinit(&tally->profile.by_stack);
    sums_deinit(&tally->profile.by_thread);
    heap_profile_deinit(&tally->heap);
    lock_profile_deinit(&tally->locks);
    free(tally);
}

struct tally *tally_copy(struct tally *tally)
{
    struct tally *copy = tally_create(tally->filter.model, &tally->filter.selection);
    copy->profile = tally->profile;
    copy->profile.locks = &copy->locks;
    sums_copy(&copy->profile.by_stack, &tally->profile.by_stack);
    sums_copy(&copy->profile.by_thread, &tally->profile.by_thread);
    lock_profile_add_all(&copy->locks, &tally->locks);
    return copy;
}

struct leak_search {
    struct tally *tally;
    uint32_t process;
};

static void add_leak(void *context, const struct block *live, bool is_mapping, double scale)
{
    const struct leak_search *search = context;
    struct profile *profile = &search->tally->profile;
    struct block block = *live;
    if (!filter_block(&search->tally->filter, search->process, &block))
        return;
    struct charge bytes = {is_mapping ? METRIC_MMAP_LEAK_BYTES : METRIC_HEAP_LEAK_BYTES,
                           scale * (double)block.size};
    add_charge(profile, bytes, block.stack, block.thread);
    if (!is_mapping)
        add_charge(profile, (struct charge){METRIC_HEAP_LEAK_COUNT, scale}, block.stack,
                   block.thread);
}

void tally_conclude(struct tally *tally, const struct pass *first)
{
    const struct catalog *catalog = &first->model->catalog;
    struct sums *by_stack = &tally->profile.by_stack;
    ARRAY_FOREACH(site, &tally->profile.heap->site_list) {
        sums_add(by_stack, METRIC_HEAP_ALLOC_COUNT, site->stack, site->allocated.count);
        sums_add(by_stack, METRIC_HEAP_ALLOC_BYTES, site->stack, site->allocated.bytes);
    }
    for (uint32_t process = 0; process < catalog->processes.count; process++)
        pass_each_block(first, process, add_leak, &(struct leak_search){tally, process});
    for (uint32_t experiment = 0; experiment < catalog->experiments.count; experiment++)
        error_destroy(pass_each_open_wait(first, experiment, filter_visit, &tally->filter));
}
