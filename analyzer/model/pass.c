#include "analyzer/model/pass.h"

enum { RECORDS_PER_READ = 8192 }; /* about; progress is shown in between */

void pass_deinit(struct pass *pass)
{
    ARRAY_FOREACH(memory, &pass->memories) {
        block_table_deinit(&memory->blocks);
        range_map_deinit(&memory->mappings);
    }
    ARRAY_DEINIT(&pass->memories);
    ARRAY_DEINIT(&pass->waits);
    ARRAY_DEINIT(&pass->running_paths);
    table_deinit(&pass->waiting);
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

static void end_process(struct pass *pass, uint32_t process)
{
    if (process == ANY_PROCESS)
        return;
    pass_cut_waits(pass, &pass->event, process, ANY_THREAD);
    pass_abandon_memory(pass, &pass->event, process);
}

static void take_structure(struct pass *pass, const struct record *record)
{
    struct event *event = &pass->event;
    if (record->kind == RECORD_THREAD_END && event->thread != ANY_THREAD) {
        pass_cut_waits(pass, event, event->process, event->thread);
    } else if (record->kind == RECORD_PROCESS_END) {
        end_process(pass, event->process);
    } else if (record->kind == RECORD_PROCESS && record->process_start.origin == ORIGIN_EXEC &&
               event->process != ANY_PROCESS) {
        end_process(pass, pass->model->catalog.processes.items[event->process].parent);
    } else if (record->kind == RECORD_STATE && record->state.state == STATE_CLOSED) {
        TABLE_FOREACH(entry, &pass->model->experiments.items[event->experiment].processes)
            end_process(pass, entry->value - 1);
    }
    pass_deliver(pass, event);
}

static void charge_counter(const struct pass *pass, struct event *event)
{
    const struct record_counter_hit *hit = &event->record->counter_hit;
    const uint64_t *metric = table_find(&pass->model->experiments.items[event->experiment].counters,
                                        (uint32_t)hit->counter);
    if (!metric)
        return;
    event_charge(event, *metric, hit->count);
    if (pass->is_first)
        sums_add(&pass->model->catalog.hits_by_experiment, *metric, event->experiment, hit->count);
}

static void note_running_path(struct pass *pass, const struct event *event)
{
    if (event->thread == ANY_THREAD)
        return;
    if (event->thread >= pass->running_paths.count)
        ARRAY_RESIZE(&pass->running_paths, event->thread + 1);
    pass->running_paths.items[event->thread] = event->path;
}

static void charge_offcpu(const struct pass *pass, struct event *event)
{
    const struct record_offcpu *offcpu = &event->record->offcpu;
    /* A thread is preempted where it runs, which only clock samples tell without perf events. */
    if (offcpu->reason == OFFCPU_RUNNABLE && event->path == ROOT_PATH &&
        event->thread < pass->running_paths.count)
        event->path = pass->running_paths.items[event->thread];
    event->start_ns = event->time_ns - MIN(offcpu->duration_ns, event->time_ns);
    event_charge(event, METRIC_OFFCPU, offcpu->duration_ns);
    if (offcpu->reason <= OFFCPU_RUNNABLE)
        event_charge(event, METRIC_OFFCPU_LOCK + offcpu->reason, offcpu->duration_ns);
}

static void charge_mpi(const struct pass *pass, struct event *event)
{
    const struct record_mpi_call *call = &event->record->mpi_call;
    uint64_t duration_ns = event->record->time_ns - MIN(call->start_ns, event->record->time_ns);
    event->start_ns = event->time_ns - duration_ns;
    const struct catalog_experiment *experiment =
        &pass->model->catalog.experiments.items[event->experiment];
    if (experiment->gaps.count)
        duration_ns =
            catalog_recorded_ns(experiment, &(struct selection){0}, event->process, event->thread,
                                (struct time_interval){event->start_ns, event->time_ns});
    event_charge(event, METRIC_MPI_TIME, duration_ns);
    event_charge(event, METRIC_MPI_BYTES_SENT, call->bytes_sent);
    event_charge(event, METRIC_MPI_BYTES_RECEIVED, call->bytes_received);
}

static void take_event(struct pass *pass, struct event *event)
{
    switch (event->record->kind) {
    case RECORD_MAP:
    case RECORD_UNMAP:
        return pass_take_mapping(pass, event);
    case RECORD_WAIT_BEGIN:
    case RECORD_WAIT_END:
    case RECORD_LOCK_RELEASE:
        return pass_take_wait(pass, event);
    case RECORD_CLOCK:
        note_running_path(pass, event);
        event_charge(event, METRIC_CPU, event->record->clock.cpu_ns);
        break;
    case RECORD_COUNTER_HIT:
        charge_counter(pass, event);
        break;
    case RECORD_OFFCPU:
        charge_offcpu(pass, event);
        break;
    case RECORD_MPI_CALL:
        charge_mpi(pass, event);
        break;
    default:
        break;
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
    /* Records from outside the target name a process by its ID where a thread's would be, so only
     * a thread's own events may announce it. */
    pass_set_context(pass, record->process, record->tid,
                     !is_structure && record->kind != RECORD_RESIDENT);

    struct path_node node = *model_node(model, event->experiment, record_stack(record));
    if (pass->is_first) {
        model->stack_events += node.path != ROOT_PATH;
        model->truncated_events += node.is_truncated;
        double cpu_ns = record->kind == RECORD_CLOCK ? (double)record->clock.cpu_ns : 0;
        model->cpu_ns += cpu_ns;
        model->truncated_cpu_ns += node.is_truncated ? cpu_ns : 0;
    }
    event->record = record;
    event->start_ns = event->time_ns;
    event->path = node.path;
    event->charge_count = 0;
    event->scale = 1;
    if (UNLIKELY(is_structure))
        take_structure(pass, record);
    else
        take_event(pass, event);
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
