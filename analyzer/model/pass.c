#include "analyzer/model/pass.h"

enum { RECORDS_PER_READ = 8192 }; /* about; progress is shown in between */

void pass_init(struct pass *pass)
{
    REGISTRY_FOREACH(reader, kind_readers)
        if ((*reader)->state_size)
            pass->kind_states[__builtin_ctz((*reader)->kind)] =
                memory_allocate((*reader)->state_size);
}

void pass_deinit(struct pass *pass)
{
    ARRAY_FOREACH(memory, &pass->memories) {
        block_table_deinit(&memory->blocks);
        range_map_deinit(&memory->mappings);
    }
    ARRAY_DEINIT(&pass->memories);
    openmp_regions_deinit(&pass->openmp);
    REGISTRY_FOREACH(reader, kind_readers) {
        if ((*reader)->deinit_state)
            (*reader)->deinit_state(pass_state(pass, *reader));
        free(pass_state(pass, *reader));
    }
}

void pass_set_context(struct pass *pass, uint32_t process, uint32_t tid, bool may_add_thread)
{
    if (pass->has_context && tid == pass->record_tid && process == pass->record_process)
        return;
    struct model *model = pass->model;
    struct event *event = &pass->event;
    event->process = model_process(model, event->experiment, process, event->time_ns);
    event->thread = pass->is_first && may_add_thread
                        ? model_thread(model, event->process, tid, event->time_ns)
                        : model_find_thread(model, event->process, tid, event->time_ns);
    pass->record_process = process;
    pass->record_tid = tid;
    pass->has_context = event->thread != ANY_THREAD;
    if (event->process != ANY_PROCESS && event->process >= pass->memories.count)
        ARRAY_RESIZE(&pass->memories, model->processes.count);
}

static void announce_end(struct pass *pass, uint32_t process, uint32_t thread)
{
    REGISTRY_FOREACH(reader, kind_readers)
        if (process != ANY_PROCESS && (*reader)->end)
            (*reader)->end(pass, &pass->event, process, thread);
}

static void take_structure(struct pass *pass, const struct record *record)
{
    struct event *event = &pass->event;
    REGISTRY_FOREACH(reader, kind_readers)
        if (pass->is_first && (*reader)->note)
            (*reader)->note(pass->model, event);
    pass->stretch += record->kind == RECORD_STATE ||
                     (record->kind == RECORD_SAMPLE && record->sample.reason != SAMPLE_PERIODIC);
    if (record->kind == RECORD_THREAD_END && event->thread != ANY_THREAD) {
        announce_end(pass, event->process, event->thread);
    } else if (record->kind == RECORD_PROCESS_END) {
        announce_end(pass, event->process, ANY_THREAD);
    } else if (record->kind == RECORD_PROCESS && record->process_start.origin == ORIGIN_EXEC &&
               event->process != ANY_PROCESS) {
        announce_end(pass, pass->model->catalog.processes.items[event->process].parent, ANY_THREAD);
    } else if (record->kind == RECORD_STATE && record->state.state == STATE_CLOSED) {
        TABLE_FOREACH(entry, &pass->model->experiments.items[event->experiment].processes)
            announce_end(pass, entry->value - 1, ANY_THREAD);
    }
    pass_deliver(pass, event);
}

void pass_set_time(struct pass *pass, struct catalog_experiment *experiment, uint64_t time_ns)
{
    time_ns = pass->event.time_ns = time_ns + experiment->clock_offset_ns;
    if (!pass->is_first)
        return;
    if (UNLIKELY(!experiment->end_ns))
        experiment->start_ns = time_ns;
    experiment->end_ns = MAX(experiment->end_ns, time_ns);
}

static void take_record(struct pass *pass, struct catalog_experiment *experiment,
                        const struct record *record)
{
    struct model *model = pass->model;
    struct event *event = &pass->event;
    bool is_structure = model_is_structure(record);
    pass_set_time(pass, experiment, record->time_ns);
    if (pass->is_first && UNLIKELY(is_structure || record->kind == RECORD_FRAME))
        model_note_record(model, event->experiment, record);
    if (record->kind == RECORD_FRAME)
        return;
    pass->has_context &= !is_structure;
    /* A record written from outside the target has the process ID in place of a thread's, so only a
     * thread's own events may add that thread to the catalog. */
    pass_set_context(pass, record->process, record->tid,
                     !is_structure && record->kind != RECORD_RESIDENT);

    struct path_node node = *model_node(model, event->experiment, record_stack(record));
    if (pass->is_first && record->kind != RECORD_REGION_OPEN) {
        model->stack_events += node.path != ROOT_PATH;
        model->truncated_events += node.is_truncated;
    }
    event->record = record;
    event->start_ns = event->time_ns;
    event->path = node.path;
    event->charge_count = 0;
    event->scale = 1;
    if (UNLIKELY(model->openmp.is_used))
        event->path =
            openmp_shown_path(pass, node.path, openmp_is_time(record), event->time_ns, NULL);
    if (UNLIKELY(openmp_take_record(pass, event)))
        return;
    if (UNLIKELY(is_structure))
        take_structure(pass, record);
    else if (kind_reader_of_record[record->kind]->take)
        kind_reader_of_record[record->kind]->take(pass, event);
    else
        pass_deliver(pass, event);
}

struct error *pass_read(struct pass *pass, uint32_t experiment, struct reader *reader,
                        size_t *count)
{
    struct catalog_experiment *entry = &pass->model->catalog.experiments.items[experiment];
    pass->event = (struct event){.experiment = experiment};
    pass->has_context = false;
    for (*count = 0; *count < RECORDS_PER_READ && !pass->error;) {
        struct heap_record records[PASS_HEAP_BATCH];
        const struct record *other;
        size_t heap_count = reader_next_heap_records(reader, records, PASS_HEAP_BATCH, &other);
        if (heap_count)
            pass_take_heap(pass, records, heap_count);
        if (other)
            take_record(pass, entry, other);
        *count += heap_count + (other != NULL);
        if (!other && heap_count < PASS_HEAP_BATCH)
            break;
    }
    return TAKE(pass->error);
}

struct error *pass_each_unfinished(const struct pass *pass, uint32_t experiment,
                                   event_visitor *visit, void *context)
{
    REGISTRY_FOREACH(reader, kind_readers)
        if ((*reader)->each_unfinished)
            TRY((*reader)->each_unfinished(pass, experiment, visit, context));
    return NULL;
}
