#include "analyzer/model/tally.h"

static void add_to_totals(struct profile *profile, struct charge charge, uint32_t thread,
                          uint64_t event_count)
{
    if (thread != ANY_THREAD)
        sums_add(&profile->by_thread, charge.metric, thread, charge.value);
    profile->totals[charge.metric] += charge.value;
    profile->event_counts[charge.metric] += event_count;
}

void tally_add_charges(struct tally *tally, const struct event *event)
{
    for (unsigned i = 0; i < event->charge_count; i++) {
        struct charge charge = event->charges[i];
        sums_add(&tally->profile.by_path, charge.metric, event->path, charge.value);
        add_to_totals(&tally->profile, charge, event->thread, 1);
    }
}

uint64_t tally_elapsed_ns(const struct tally *tally, const struct event *event)
{
    uint64_t start_ns = tally->filter.model->catalog.experiments.items[event->experiment].start_ns;
    return event->time_ns - MIN(start_ns, event->time_ns);
}

static void set_resident(struct tally *tally, const struct event *event, uint32_t process,
                         uint64_t bytes)
{
    const struct filter *filter = &tally->filter;
    if (!bytes || selection_takes(&filter->selection, process, ANY_THREAD, event->time_ns))
        heap_profile_set_resident(&tally->heap, process, bytes, tally_elapsed_ns(tally, event));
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

/* If the heap is followed over time, its sites hold the sums by path until tally_conclude(). */
void tally_add_heap(struct tally *tally, const struct heap_changes *changes)
{
    uint64_t start_ns =
        tally->filter.model->catalog.experiments.items[changes->experiment].start_ns;
    struct heap_allocations made = tally->skips_heap_profile
                                       ? add_allocations(&tally->profile.by_path, changes)
                                       : heap_profile_add(&tally->heap, changes, start_ns);
    if (!made.recorded_count)
        return;
    add_to_totals(&tally->profile, (struct charge){METRIC_HEAP_ALLOC_COUNT, made.amount.count},
                  changes->thread, made.recorded_count);
    add_to_totals(&tally->profile, (struct charge){METRIC_HEAP_ALLOC_BYTES, made.amount.bytes},
                  changes->thread, made.recorded_count);
}

static struct error *add_event(void *tally, const struct event *event)
{
    const struct kind_reader *reader = kind_reader_of_record[event->record->kind];
    if (reader->sum)
        reader->sum(tally, event);
    else if (reader->kind)
        tally_add_charges(tally, event);
    else
        follow_resident(tally, event);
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

struct error *tally_conclude(struct tally *tally, const struct pass *first)
{
    REGISTRY_FOREACH(reader, kind_readers)
        if ((*reader)->conclude)
            (*reader)->conclude(tally, first);
    for (uint32_t experiment = 0; experiment < first->model->catalog.experiments.count;
         experiment++)
        TRY(pass_each_unfinished(first, experiment, filter_visit, &tally->filter));
    return NULL;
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
