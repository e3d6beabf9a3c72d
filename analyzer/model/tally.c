#include "analyzer/model/tally.h"

static void add_to_totals(struct profile *profile, struct charge charge, uint32_t thread,
                          uint64_t event_count)
{
    if (thread != ANY_THREAD)
        sums_add(&profile->by_thread, charge.metric, thread, charge.value);
    profile->totals[charge.metric] += charge.value;
    profile->event_counts[charge.metric] += event_count;
}

static void add_charge(struct profile *profile, struct charge charge, uint32_t path,
                       uint32_t thread)
{
    sums_add(&profile->by_path, charge.metric, path, charge.value);
    add_to_totals(profile, charge, thread, 1);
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

static struct heap_allocations add_allocations(struct sums *by_path,
                                               const struct heap_changes *changes)
{
    struct heap_allocations made = {0};
    for (size_t i = 0; i < changes->count; i++) {
        const struct heap_change *change = &changes->items[i];
        if (change->kind != CHANGE_ALLOCATION)
            continue;
        struct heap_amount amount = heap_amount_of(changes, change->size);
        sums_add(by_path, METRIC_HEAP_ALLOC_COUNT, change->path, amount.count);
        sums_add(by_path, METRIC_HEAP_ALLOC_BYTES, change->path, amount.bytes);
        heap_amount_add(&made.amount, amount);
        made.recorded_count++;
    }
    return made;
}

/* If the heap's course is followed, its sites hold the sums by path until the conclusion. */
void tally_add_heap(struct tally *tally, const struct heap_changes *changes)
{
    uint64_t start_ns =
        tally->filter.model->catalog.experiments.items[changes->experiment].start_ns;
    struct heap_allocations made = tally->skips_heap_course
                                       ? add_allocations(&tally->profile.by_path, changes)
                                       : heap_profile_add(&tally->heap, changes, start_ns);
    if (!made.recorded_count)
        return;
    add_to_totals(&tally->profile, (struct charge){METRIC_HEAP_ALLOC_COUNT, made.amount.count},
                  changes->thread, made.recorded_count);
    add_to_totals(&tally->profile, (struct charge){METRIC_HEAP_ALLOC_BYTES, made.amount.bytes},
                  changes->thread, made.recorded_count);
}

static struct error *add_event(void *context, const struct event *event)
{
    struct tally *tally = context;
    const struct record *record = event->record;
    if (record->kind == RECORD_ALLOCATION || record->kind == RECORD_RELEASE) {
        struct heap_change change = heap_change_of_event(event);
        uint64_t sample_bytes =
            tally->filter.model->catalog.experiments.items[event->experiment].heap_sample_bytes;
        tally_add_heap(tally, &(struct heap_changes){event->experiment, event->process,
                                                     event->thread, sample_bytes, &change, 1});
        return NULL;
    }
    for (unsigned i = 0; i < event->charge_count; i++)
        add_charge(&tally->profile, event->charges[i], event->path, event->thread);
    switch (record->kind) {
    case RECORD_CLOCK:
        tally->profile.clock_sample_count += event->path != UNATTRIBUTED_PATH;
        break;
    case RECORD_MAP:
        heap_profile_add_mapping(&tally->heap, (double)record->map.size, elapsed_ns(tally, event));
        break;
    case RECORD_UNMAP:
        heap_profile_add_mapping(&tally->heap, event->released ? -(double)event->released->size : 0,
                                 elapsed_ns(tally, event));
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
    sums_deinit(&tally->profile.by_path);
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
    sums_copy(&copy->profile.by_path, &tally->profile.by_path);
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
    add_charge(profile, bytes, block.path, block.thread);
    if (!is_mapping)
        add_charge(profile, (struct charge){METRIC_HEAP_LEAK_COUNT, scale}, block.path,
                   block.thread);
}

void tally_conclude(struct tally *tally, const struct pass *first)
{
    const struct catalog *catalog = &first->model->catalog;
    struct sums *by_path = &tally->profile.by_path;
    ARRAY_FOREACH(site, &tally->profile.heap->site_list) {
        sums_add(by_path, METRIC_HEAP_ALLOC_COUNT, site->path, site->allocated.count);
        sums_add(by_path, METRIC_HEAP_ALLOC_BYTES, site->path, site->allocated.bytes);
    }
    for (uint32_t process = 0; process < catalog->processes.count; process++)
        pass_each_block(first, process, add_leak, &(struct leak_search){tally, process});
    for (uint32_t experiment = 0; experiment < catalog->experiments.count; experiment++)
        error_destroy(pass_each_open_wait(first, experiment, filter_visit, &tally->filter));
}

void tally_add_stacks(struct tally *tally)
{
    const struct stack_builder *builder = &tally->filter.model->builder;
    struct profile *profile = &tally->profile;
    if (tally->has_stacks)
        return;
    tally->has_stacks = true;
    for (unsigned metric = 0; metric < METRIC_LIMIT; metric++) {
        if (!profile->by_path.counts[metric])
            continue;
        sums_grow(&profile->by_stack, metric, builder->stacks.stacks.count - 1);
        for (size_t path = 0; path < profile->by_path.counts[metric]; path++)
            if (profile->by_path.values[metric][path] != 0)
                sums_add(&profile->by_stack, metric, builder->paths.items[path].stack,
                         profile->by_path.values[metric][path]);
    }
    ARRAY_FOREACH(contention, &tally->locks.contentions)
        model_resolve_wait(tally->filter.model, &contention->wait);
}
