#include "collector/sources/kernel/kernel_reader.h"

#include "collector/recording/library_control.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/os/procfs.h"
#include "common/units.h"

/* In the order in which they plan and start. The ring engine may send a notice as it plans, so it
 * follows the sources that can refuse a setting. */
static const struct data_source_type *const source_types[] = {&counters_source, &ktrace_source,
                                                              &ring_engine_source, &offcpu_source};

#define TELL_OBSERVERS(reader, function, ...)                                                      \
    ARRAY_FOREACH(observer, &(reader)->observers)                                                  \
    observer->function(observer->state, __VA_ARGS__)

struct stream *kernel_reader_stream(struct kernel_reader *reader)
{
    stream_set_context(&reader->tasks.stream, 0, (uint32_t)MAX(reader->request.target.pid, 0));
    return &reader->tasks.stream;
}

void kernel_reader_warn(struct kernel_reader *reader, const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    STREAM_WRITE(kernel_reader_stream(reader), warning, reader->drained_ns ?: clock_now_ns(),
                 .text = text);
}

void kernel_reader_note_no_python(struct kernel_reader *reader, const struct task_thread *thread,
                                  enum kernel_python_gap gap)
{
    static const char *const texts[] = {
        [NO_PYTHON_IN_CLOCK] = "the clock's stacks of a process without libcollector.so or a timer "
                               "lack Python's frames, which the kernel does not copy",
        [NO_PYTHON_IN_COUNTERS] =
            "the stacks of counters lack Python's frames, which the kernel does not copy",
        [NO_PYTHON_WHEN_RUNNABLE] = "the stacks of waits for a CPU lack Python's frames; with "
                                    "clock profiling they have them",
    };
    if (!task_python_runs(&thread->process->python) || (reader->python_gaps & 1U << gap))
        return;
    reader->python_gaps |= 1U << gap;
    kernel_reader_warn(reader, "%s", texts[gap]);
}

static void end_thread(struct kernel_reader *reader, struct task_thread *thread, uint64_t time_ns)
{
    if (kernel_reader_records(reader, thread)) {
        TELL_OBSERVERS(reader, end_thread, thread, time_ns);
    }
    tasks_remove_thread(&reader->tasks, thread, time_ns);
}

/* The library records the end of a process that has it, and the recording that of the first. */
static void record_process_end(struct kernel_reader *reader, struct task_thread *thread,
                               uint64_t time_ns)
{
    const struct task_process *process = thread->process;
    if (reader->recording && process->thread_count == 1 && !process->has_library &&
        process->pid != reader->request.target.pid)
        STREAM_WRITE(tasks_stream(&reader->tasks, thread), process_end, time_ns,
                     .is_status_unknown = true);
}

static void follow_task(void *context, const struct ring_record *record)
{
    struct kernel_reader *reader = context;
    struct task_thread *thread = tasks_follow(&reader->tasks, record);
    if (thread && record->kind == RING_EXIT) {
        record_process_end(reader, thread, record->time_ns);
        end_thread(reader, thread, record->time_ns);
    } else if (thread) {
        TELL_OBSERVERS(reader, follow, thread, record);
    }
}

struct task_thread *kernel_reader_sampled_thread(struct kernel_reader *reader,
                                                 const struct ring_record *record)
{
    struct task_thread *thread = tasks_find_thread(&reader->tasks, record->tid);
    /* A tracepoint about our thread may fire while another program runs, so a thread that is not
     * known is ignored. */
    if (!thread && reader->request.target.pid == RINGS_WHOLE_MACHINE)
        thread = tasks_follow(&reader->tasks, record);
    return thread && kernel_reader_records(reader, thread) ? thread : NULL;
}

static void adopt_threads(struct kernel_reader *reader, pid_t pid, uint32_t number,
                          uint64_t time_ns, struct table *living)
{
    AUTO_ARRAY pid_array threads = {0};
    procfs_list_threads(pid, &threads);
    ARRAY_FOREACH(tid, &threads) {
        bool is_new = !tasks_find_thread(&reader->tasks, *tid);
        struct task_thread *thread = tasks_adopt(&reader->tasks, pid, *tid, number, time_ns);
        table_insert(living, (uint64_t)*tid);
        if (is_new && pid == reader->request.target.pid)
            thread->process->has_library = reader->request.has_library;
        if (is_new && kernel_reader_records(reader, thread)) {
            TELL_OBSERVERS(reader, begin_thread, thread, time_ns);
        }
    }
}

/* Without rings, descendants are known only through the library's table of threads. */
static void list_processes(const struct kernel_reader *reader, struct table *numbers)
{
    const struct kernel_reader_request *request = &reader->request;
    const struct task_thread *first = tasks_find_thread(&reader->tasks, request->target.pid);
    *table_insert(numbers, (uint64_t)request->target.pid) =
        first ? first->process->number : request->founder;
    TASKS_FOREACH_THREAD(thread, &reader->tasks)
        *table_insert(numbers, (uint64_t)thread->process->pid) = thread->process->number;
    if (!request->control || reader->rings)
        return;
    LIBRARY_FOREACH_SLOT(slot, request->control) {
        if (slot->tid <= 0 || slot->pid <= 0)
            continue;
        uint64_t *number = table_insert(numbers, (uint64_t)slot->pid);
        *number = MAX(*number, slot->process);
    }
}

static void find_threads(struct kernel_reader *reader, uint64_t time_ns)
{
    CLEANUP(table_deinit) struct table numbers = {0};
    CLEANUP(table_deinit) struct table living = {0};
    list_processes(reader, &numbers);
    TABLE_FOREACH(process, &numbers)
        adopt_threads(reader, (pid_t)process->key, (uint32_t)process->value, time_ns, &living);
    AUTO_ARRAY ARRAY(struct task_thread *) ended = {0};
    TASKS_FOREACH_THREAD(thread, &reader->tasks)
        if (!table_find(&living, (uint64_t)thread->tid))
            ARRAY_PUSH(&ended, thread);
    ARRAY_FOREACH(thread, &ended)
        end_thread(reader, *thread, time_ns);
}

static struct error *open_rings(struct kernel_reader *reader)
{
    struct kernel_event tasks = kernel_event_dummy("kernel events");
    struct ring_request request = {.event = &tasks,
                                   .lane = RING_LANE_TASKS,
                                   .tasks = true,
                                   .mappings = true,
                                   .switches = reader->needs.switches,
                                   .consume = follow_task,
                                   .context = reader};
    uint64_t *bytes = reader->needs.lane_bytes;
    bytes[RING_LANE_TASKS] = MAX(MEGABYTE / 2, bytes[RING_LANE_STACKS] / 16);
    struct error *error = rings_create(reader->request.target, bytes, &reader->rings)
                              ?: rings_open(reader->rings, &request, NULL);
    if (!error || reader->needs.rings_are_essential)
        return error;
    log_message(LOG_VERBOSE, 1, "threads are followed through /proc: %s", error->message);
    error_destroy(error);
    rings_destroy(TAKE(reader->rings));
    return NULL;
}

struct error *kernel_reader_plan(struct kernel_reader *reader, const struct settings *settings)
{
    reader->settings = settings;
    reader->needs.tick_ns = 20 * NS_PER_MS;
    for (size_t i = 0; i < COUNT_OF(source_types); i++)
        data_sources_add(&reader->sources, (struct data_source){source_types[i], .kernel = reader},
                         settings->kinds);
    DATA_SOURCES_TRY(&reader->sources, plan);
    return NULL;
}

static void on_rings_ready(void *context)
{
    kernel_reader_drain(context);
}

static void on_tick(void *context)
{
    struct kernel_reader *reader = context;
    kernel_reader_drain(reader);
    if (!reader->rings)
        find_threads(reader, reader->drained_ns);
    DATA_SOURCES_CALL(&reader->sources, service);
}

struct error *kernel_reader_start(struct kernel_reader *reader,
                                  const struct kernel_reader_request *request, struct loop *loop)
{
    reader->request = *request;
    reader->paused = request->starts_paused;
    tasks_init(&reader->tasks, request->events, request->founder);
    reader->tasks.probes = request->probes;
    reader->tasks.seeks_python = reader->settings->python;
    reader->tasks.awaits_exec = request->target.from_exec && request->founder;
    TRY(open_rings(reader));
    DATA_SOURCES_TRY(&reader->sources, start);
    reader->has_started = true;
    if (reader->rings)
        loop_add_descriptor(loop, rings_descriptor(reader->rings), on_rings_ready, reader);
    loop_add_timer(loop, reader->needs.tick_ns, on_tick, reader);
    if (request->target.pid == RINGS_WHOLE_MACHINE || request->target.starts_empty)
        return NULL;
    uint64_t now_ns = clock_now_ns();
    find_threads(reader, now_ns);
    TASKS_FOREACH_THREAD(thread, &reader->tasks)
        if (!request->target.from_exec && thread->process->code.mappings.count == 0)
            tasks_read_code(&reader->tasks, thread, now_ns);
    return NULL;
}

/* A thread that is on a CPU has no record of the switch that put it there. */
static void begin_adopted_thread(struct kernel_reader *reader, struct task_thread *thread)
{
    struct ring_record switch_in = {.kind = RING_SWITCH_IN, .time_ns = reader->drained_ns};
    struct procfs_stat stat;
    if (!kernel_reader_records(reader, thread))
        return;
    TELL_OBSERVERS(reader, begin_thread, thread, reader->drained_ns);
    if (reader->rings && procfs_read_stat(thread->process->pid, thread->tid, &stat) &&
        stat.state == 'R') {
        TELL_OBSERVERS(reader, follow, thread, &switch_in);
    }
}

/* The rings are drained after the listing, so each thread that has inherited the events is known.
 * Sets `*has_added` if there was another. */
static struct error *adopt_new_threads(struct kernel_reader *reader,
                                       const struct data_source_process *process, bool *has_added)
{
    struct tasks *tasks = &reader->tasks;
    AUTO_ARRAY pid_array threads = {0};
    procfs_list_threads(process->pid, &threads);
    kernel_reader_drain(reader);
    ARRAY_FOREACH(tid, &threads) {
        if (tasks_find_thread(tasks, *tid) || !procfs_thread_lives(process->pid, *tid))
            continue;
        if (reader->rings)
            TRY(rings_add_thread(reader->rings, *tid));
        if (!procfs_thread_lives(process->pid, *tid)) /* No record may tell of its end. */
            continue;
        const struct task_process *known = tasks_find_process(tasks, process->pid);
        struct task_thread *thread = tasks_adopt(
            tasks, process->pid, *tid, known ? known->number : process->number, reader->drained_ns);
        if (!known) {
            thread->process->has_library = process->has_library;
            if (process->is_new)
                tasks_expect_library(tasks, thread->process);
            tasks_read_code(tasks, thread, reader->drained_ns);
        }
        begin_adopted_thread(reader, thread);
        *has_added = true;
    }
    return NULL;
}

struct error *kernel_reader_adopt(struct kernel_reader *reader,
                                  const struct data_source_process *process)
{
    enum { MOST_ROUNDS = 4 }; /* A thread that has no events yet can start another. */
    kernel_reader_drain(reader);
    struct task_process *known = tasks_find_process(&reader->tasks, process->pid);
    if (known && (!process->has_library || !process->needs_ring_engine))
        known->has_library = process->has_library;
    bool has_added = !known;
    for (int round = 0; has_added && round < MOST_ROUNDS; round++) {
        has_added = false;
        TRY(adopt_new_threads(reader, process, &has_added));
    }
    return NULL;
}

void kernel_reader_deinit(struct kernel_reader *reader)
{
    if (reader->has_started) {
        kernel_reader_drain(reader);
        reader->request.control = NULL; /* so that the program cannot resume it */
        reader->pauses_itself = false;
        kernel_reader_set_state(reader, true, false);
        kernel_reader_flush(reader);
    }
    data_sources_stop(&reader->sources);
    ARRAY_DEINIT(&reader->observers);
    rings_destroy(reader->rings);
    tasks_deinit(&reader->tasks);
}

static void drain_until(struct kernel_reader *reader, uint64_t time_ns)
{
    reader->drained_ns = MAX(reader->drained_ns, time_ns);
    rings_drain(reader->rings, reader->drained_ns);
}

/* Puts the program's own pauses and resumes in their places among the kernel's records. */
static void take_state_changes(struct kernel_reader *reader, uint64_t until_ns)
{
    struct control_block *control = reader->request.control;
    uint64_t count = control->state_change_count;
    if (count - reader->state_changes_taken > CONTROL_STATE_CHANGES) {
        uint64_t missed = count - reader->state_changes_taken - CONTROL_STATE_CHANGES;
        STREAM_WRITE(kernel_reader_stream(reader), loss, until_ns, .count = missed,
                     .what = "pauses and resumes came too fast to apply to the kernel's events");
        reader->state_changes_taken += missed;
    }
    for (; reader->state_changes_taken < count; reader->state_changes_taken++) {
        uint64_t change =
            control->state_changes[reader->state_changes_taken % CONTROL_STATE_CHANGES];
        bool is_being_written =
            change < reader->last_state_change && reader->state_changes_taken + 1 == count;
        if (change > until_ns || change == 0 || is_being_written)
            return;
        reader->last_state_change = change;
        reader->pauses_itself = true;
        drain_until(reader, change);
        kernel_reader_set_state(reader, change & 1, reader->stopped);
    }
}

void kernel_reader_drain(struct kernel_reader *reader)
{
    uint64_t now_ns = clock_now_ns();
    if (reader->request.control)
        take_state_changes(reader, now_ns);
    drain_until(reader, now_ns);
}

static void write_losses(struct kernel_reader *reader, uint64_t time_ns)
{
    static const char *const texts[RING_LANE_COUNT] = {
        "ring records of threads, mappings and switches were lost because a buffer was full",
        "ring records of events were lost because a buffer was full",
        "ring records of stacks were lost because a buffer was full; totals still hold",
    };
    rings_update_losses(reader->rings);
    for (enum ring_lane lane = 0; lane < RING_LANE_COUNT; lane++) {
        uint64_t lost = rings_lost(reader->rings, lane);
        if (lost > reader->written_losses[lane])
            STREAM_WRITE(kernel_reader_stream(reader), loss, time_ns,
                         .count = lost - reader->written_losses[lane], .what = texts[lane]);
        reader->written_losses[lane] = lost;
    }
}

void kernel_reader_flush(struct kernel_reader *reader)
{
    kernel_reader_drain(reader);
    DATA_SOURCES_CALL(&reader->sources, flush);
    if (reader->rings)
        write_losses(reader, reader->drained_ns);
}

void kernel_reader_set_state(struct kernel_reader *reader, bool paused, bool stopped)
{
    uint64_t time_ns = reader->drained_ns;
    struct kernel_reader next = {.request = reader->request, .paused = paused, .stopped = stopped};
    TASKS_FOREACH_THREAD(thread, &reader->tasks) {
        bool did = kernel_reader_records(reader, thread);
        bool will = kernel_reader_records(&next, thread);
        if (did && !will) {
            TELL_OBSERVERS(reader, end_thread, thread, time_ns);
        } else if (will && !did) {
            TELL_OBSERVERS(reader, begin_thread, thread, time_ns);
        }
    }
    reader->paused = paused;
    reader->stopped = stopped;
    DATA_SOURCES_CALL(&reader->sources, set_state, paused, stopped);
}
