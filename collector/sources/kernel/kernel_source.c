/* Makes the kernel reader one data source of a recording. */
#include "collector/sources/kernel/kernel_reader.h"

static struct error *plan(struct data_source *source)
{
    struct kernel_reader *reader = source->state;
    reader->recording = source->recording;
    TRY(kernel_reader_plan(reader, &source->recording->settings));
    reader->is_dormant = source->recording->plan.ring_engine_stands_by;
    source->is_idle = true;
    DATA_SOURCES_FOREACH(each, &reader->sources, start) {
        reader->is_dormant &= (*each)->type == &ring_engine_source;
        source->is_idle = false;
    }
    source->is_idle |= reader->is_dormant;
    return NULL;
}

static struct kernel_reader_request request_for(const struct recording *recording)
{
    const struct recording_target *target = &recording->target;
    return (struct kernel_reader_request){
        .starts_paused = recording->plan.starts_paused,
        .has_library = recording->plan.is_running ? recording_wants_library(recording)
                                                  : recording->library && !target->arguments,
        .target = {.pid = target->pid,
                   .from_exec = target->arguments != NULL,
                   .follow = recording->settings.follow},
        .events = recording->events,
        .probes = recording->probe_places,
        .founder = recording->founder,
        .control = recording->library ? recording->control : NULL,
    };
}

static struct error *start(struct data_source *source)
{
    struct kernel_reader_request request = request_for(source->recording);
    return kernel_reader_start(source->state, &request, source->recording->loop);
}

/* Rings cost locked memory and time, so they are opened only once a process needs them. */
static struct error *wake(struct data_source *source)
{
    struct kernel_reader *reader = source->state;
    struct recording *recording = source->recording;
    struct kernel_reader_request request = request_for(recording);
    request.starts_paused = recording_is_paused(recording) || events_halted(recording->events);
    request.target.from_exec = false;
    request.target.starts_empty = true;
    reader->is_dormant = false;
    reader->needs.rings_are_essential = true;
    reader->stopped = recording->stopped_since_ns != 0;
    reader->state_changes_taken = recording->control->state_change_count;
    struct error *error = kernel_reader_start(reader, &request, recording->loop);
    source->is_idle = error != NULL;
    recording->plan.ring_engine_stands_by &= !error;
    return error;
}

static struct error *adopt(struct data_source *source, const struct data_source_process *process)
{
    struct kernel_reader *reader = source->state;
    if (reader->is_dormant && process->needs_ring_engine)
        TRY(wake(source));
    return source->is_idle ? NULL : kernel_reader_adopt(reader, process);
}

static void list_processes(void *state, struct table *numbers)
{
    struct kernel_reader *reader = state;
    kernel_reader_drain(reader);
    TASKS_FOREACH_THREAD(thread, &reader->tasks)
        if (!reader->tasks.awaits_exec)
            *table_insert(numbers, (uint64_t)thread->process->pid) = thread->process->number;
}

static void set_state(void *state, bool paused, bool stopped)
{
    struct kernel_reader *reader = state;
    kernel_reader_drain(reader);
    if (stopped != reader->stopped) { /* A stop or its end does not change `paused`. */
        paused = reader->paused;
    } else if (recording_is_terminated(reader->recording)) {
        reader->pauses_itself = false;
        paused = true;
    } else if (reader->pauses_itself) { /* `paused` may be out of date already. */
        paused = recording_is_paused(reader->recording) || events_halted(reader->request.events);
    }
    kernel_reader_set_state(reader, paused, stopped);
}

/* A ring polls as readable only once, and the outer loop's poll may have consumed that. */
static void service(void *state)
{
    kernel_reader_drain(state);
}

/* The archive cannot reach a deleted file, or those of a container that has gone, but they are open
 * here. */
static void keep_open_files(struct kernel_reader *reader)
{
    struct recording *recording = reader->recording;
    while (reader->files_seen < reader->tasks.files.count && !recording_is_deleted(recording)) {
        const struct code_file *file = reader->tasks.files.items[reader->files_seen++];
        if (file->symbols && file->may_vanish)
            archive_keep_as(&recording->archive, recording->place.path, file->symbols, file->path);
    }
}

static void flush(void *state)
{
    struct kernel_reader *reader = state;
    struct recording *recording = reader->recording;
    kernel_reader_flush(reader);
    keep_open_files(reader);
    if (recording->plan.clock_from_outside || recording->plan.ring_engine_stands_by ||
        !(recording->settings.kinds & DATA_CLOCK))
        recording->programs_sampled_from_outside = reader->tasks.images_without_library;
}

static void write_totals(void *state, uint64_t time_ns)
{
    DATA_SOURCES_CALL(&((struct kernel_reader *)state)->sources, write_totals, time_ns);
}

static void stop(void *state)
{
    kernel_reader_deinit(state);
}

static const struct data_source_type kernel_source = {
    .state_size = sizeof(struct kernel_reader),
    .plan = plan,
    .start = start,
    .set_state = set_state,
    .service = service,
    .loses_data_if_kept_waiting = true,
    .flush = flush,
    .write_totals = write_totals,
    .adopt = adopt,
    .list_processes = list_processes,
    .stop = stop,
};
REGISTRY_ADD(recording_sources, kernel_source);
