#include "collector/sources/kernel/session.h"

#include "collector/recording/control_block.h"
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/units.h"

/* In the order in which their events are opened. */
static const struct data_source_type *const source_types[] = {&ring_engine_source, &counters_source,
                                                              &offcpu_source, &ktrace_source};

#define TELL_OBSERVERS(session, function, ...)                                                     \
    ARRAY_FOREACH(observer, &(session)->observers)                                                 \
    observer->function(observer->state, __VA_ARGS__)

struct stream *kernel_reader_stream(struct kernel_reader *session)
{
    stream_set_context(&session->tasks.stream, 0, (uint32_t)MAX(session->request.target.pid, 0));
    return &session->tasks.stream;
}

void kernel_reader_warn(struct kernel_reader *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);
    STREAM_WRITE(kernel_reader_stream(session), warning, session->drained_ns ?: clock_now_ns(),
                 .text = text);
}

static void end_thread(struct kernel_reader *session, struct task_thread *thread, uint64_t time_ns)
{
    if (kernel_reader_records(session, thread)) {
        TELL_OBSERVERS(session, end_thread, thread, time_ns);
    }
    tasks_remove_thread(&session->tasks, thread, time_ns);
}

static void follow_task(void *context, const struct ring_record *record)
{
    struct kernel_reader *session = context;
    struct task_thread *thread = tasks_follow(&session->tasks, record);
    if (!thread)
        return;
    if (record->kind == RING_EXIT) {
        end_thread(session, thread, record->time_ns);
        return;
    }
    TELL_OBSERVERS(session, follow, thread, record);
}

struct task_thread *kernel_reader_sampled_thread(struct kernel_reader *session,
                                                  const struct ring_record *record)
{
    struct task_thread *thread = tasks_find_thread(&session->tasks, record->tid);
    /* A tracepoint about our thread may fire while another program runs, so a thread that is not
     * known is ignored. */
    if (!thread && session->request.target.pid == RINGS_WHOLE_MACHINE)
        thread = tasks_follow(&session->tasks, record);
    return thread && kernel_reader_records(session, thread) ? thread : NULL;
}

static void adopt_threads(struct kernel_reader *session, pid_t pid, uint32_t number,
                          uint64_t time_ns, struct table *living)
{
    AUTO_ARRAY pid_array threads = {0};
    procfs_list_threads(pid, &threads);
    ARRAY_FOREACH(tid, &threads) {
        bool is_new = !tasks_find_thread(&session->tasks, *tid);
        struct task_thread *thread = tasks_adopt(&session->tasks, pid, *tid, number, time_ns);
        table_insert(living, (uint64_t)*tid);
        if (is_new && kernel_reader_records(session, thread)) {
            TELL_OBSERVERS(session, begin_thread, thread, time_ns);
        }
    }
}

/* Without rings, descendants are known only through the library's table of threads. */
static void list_processes(const struct kernel_reader *session, struct table *numbers)
{
    const struct kernel_reader_request *request = &session->request;
    const struct task_thread *first = tasks_find_thread(&session->tasks, request->target.pid);
    *table_insert(numbers, (uint64_t)request->target.pid) =
        first ? first->process->number : request->founder;
    size_t count = 0;
    const struct control_thread *slots = request->control && !session->rings
                                             ? control_block_threads(request->control, &count)
                                             : NULL;
    for (size_t i = 0; i < count; i++) {
        if (slots[i].tid <= 0 || slots[i].pid <= 0)
            continue;
        uint64_t *number = table_insert(numbers, (uint64_t)slots[i].pid);
        *number = MAX(*number, slots[i].process);
    }
}

static void find_threads(struct kernel_reader *session, uint64_t time_ns)
{
    CLEANUP(table_deinit) struct table numbers = {0};
    CLEANUP(table_deinit) struct table living = {0};
    list_processes(session, &numbers);
    TABLE_FOREACH(process, &numbers)
        adopt_threads(session, (pid_t)process->key, (uint32_t)process->value, time_ns, &living);
    AUTO_ARRAY ARRAY(struct task_thread *) ended = {0};
    TASKS_FOREACH_THREAD(thread, &session->tasks)
        if (!table_find(&living, (uint64_t)thread->tid))
            ARRAY_PUSH(&ended, thread);
    ARRAY_FOREACH(thread, &ended)
        end_thread(session, *thread, time_ns);
}

static struct error *open_rings(struct kernel_reader *session)
{
    struct kernel_event tasks = kernel_event_software("kernel events", PERF_COUNT_SW_DUMMY);
    tasks.exclude_kernel = true;
    struct ring_request request = {.event = &tasks,
                                   .lane = RING_LANE_TASKS,
                                   .tasks = true,
                                   .mappings = true,
                                   .switches = session->needs.switches,
                                   .consume = follow_task,
                                   .context = session};
    uint64_t *bytes = session->needs.lane_bytes;
    bytes[RING_LANE_TASKS] = MAX(MEGABYTE / 2, bytes[RING_LANE_STACKS] / 16);
    struct error *error = rings_create(session->request.target, bytes, &session->rings)
                              ?: rings_open(session->rings, &request, NULL);
    if (!error || session->needs.rings_are_essential)
        return error;
    error_destroy(error);
    rings_destroy(TAKE(session->rings));
    return NULL;
}

struct error *kernel_reader_plan(struct kernel_reader *session, const struct settings *settings)
{
    session->settings = settings;
    session->needs.tick_ns = 20 * NS_PER_MS;
    for (size_t i = 0; i < COUNT_OF(source_types); i++)
        data_sources_add(&session->sources,
                         (struct data_source){source_types[i], .kernel = session}, settings->kinds);
    DATA_SOURCES_TRY(&session->sources, plan);
    return NULL;
}

static void on_rings_ready(void *context)
{
    kernel_reader_drain(context);
}

static void on_tick(void *context)
{
    struct kernel_reader *session = context;
    kernel_reader_drain(session);
    if (!session->rings)
        find_threads(session, session->drained_ns);
    DATA_SOURCES_CALL(&session->sources, service);
}

struct error *kernel_reader_start(struct kernel_reader *session,
                                   const struct kernel_reader_request *request, struct loop *loop)
{
    session->request = *request;
    session->paused = request->starts_paused;
    tasks_init(&session->tasks, request->events, request->founder);
    session->tasks.awaits_exec = request->target.from_exec && request->founder;
    TRY(open_rings(session));
    DATA_SOURCES_TRY(&session->sources, start);
    session->has_started = true;
    if (session->rings)
        loop_add_descriptor(loop, rings_descriptor(session->rings), on_rings_ready, session);
    loop_add_timer(loop, session->needs.tick_ns, on_tick, session);
    if (request->target.pid == RINGS_WHOLE_MACHINE)
        return NULL;
    uint64_t now_ns = clock_now_ns();
    find_threads(session, now_ns);
    TASKS_FOREACH_THREAD(thread, &session->tasks)
        if (!request->target.from_exec && thread->process->code.mappings.count == 0)
            tasks_read_code(&session->tasks, thread, now_ns);
    return NULL;
}

void kernel_reader_deinit(struct kernel_reader *session)
{
    if (session->has_started) {
        kernel_reader_drain(session);
        session->request.control = NULL; /* so that the program cannot resume it */
        session->pauses_itself = false;
        kernel_reader_set_state(session, true, false);
        kernel_reader_flush(session);
    }
    data_sources_stop(&session->sources);
    ARRAY_DEINIT(&session->observers);
    rings_destroy(session->rings);
    tasks_deinit(&session->tasks);
}

static void drain_until(struct kernel_reader *session, uint64_t time_ns)
{
    session->drained_ns = MAX(session->drained_ns, time_ns);
    if (session->rings)
        rings_drain_until(session->rings, session->drained_ns);
}

/* Puts the program's own pauses and resumes in their places among the kernel's records. */
static void take_state_changes(struct kernel_reader *session, uint64_t until_ns)
{
    struct control_block *control = session->request.control;
    uint64_t count = control->turn_count;
    if (count - session->state_changes_taken > CONTROL_TURNS) {
        uint64_t missed = count - session->state_changes_taken - CONTROL_TURNS;
        STREAM_WRITE(kernel_reader_stream(session), loss, until_ns, .count = missed,
                     .what = "pauses and resumes came too fast to apply to the kernel's events");
        session->state_changes_taken += missed;
    }
    for (; session->state_changes_taken < count; session->state_changes_taken++) {
        uint64_t change = control->turns[session->state_changes_taken % CONTROL_TURNS];
        bool is_being_written =
            change < session->last_state_change && session->state_changes_taken + 1 == count;
        if (change > until_ns || change == 0 || is_being_written)
            return;
        session->last_state_change = change;
        session->pauses_itself = true;
        drain_until(session, change);
        kernel_reader_set_state(session, change & 1, session->stopped);
    }
}

void kernel_reader_drain(struct kernel_reader *session)
{
    uint64_t now_ns = clock_now_ns();
    if (session->request.control)
        take_state_changes(session, now_ns);
    drain_until(session, now_ns);
}

static void write_losses(struct kernel_reader *session, uint64_t time_ns)
{
    static const char *const texts[RING_LANE_COUNT] = {
        "ring records of threads, mappings and switches were lost because a buffer was full",
        "ring records of events were lost because a buffer was full",
        "ring records of stacks were lost because a buffer was full; totals still hold",
    };
    rings_update_losses(session->rings);
    for (enum ring_lane lane = 0; lane < RING_LANE_COUNT; lane++) {
        uint64_t lost = rings_lost(session->rings, lane);
        if (lost > session->written_losses[lane])
            STREAM_WRITE(kernel_reader_stream(session), loss, time_ns,
                         .count = lost - session->written_losses[lane], .what = texts[lane]);
        session->written_losses[lane] = lost;
    }
}

void kernel_reader_flush(struct kernel_reader *session)
{
    kernel_reader_drain(session);
    DATA_SOURCES_CALL(&session->sources, flush);
    if (session->rings)
        write_losses(session, session->drained_ns);
}

void kernel_reader_set_state(struct kernel_reader *session, bool paused, bool stopped)
{
    uint64_t time_ns = session->drained_ns;
    struct kernel_reader next = {
        .request = session->request, .paused = paused, .stopped = stopped};
    TASKS_FOREACH_THREAD(thread, &session->tasks) {
        bool did = kernel_reader_records(session, thread);
        bool will = kernel_reader_records(&next, thread);
        if (did && !will) {
            TELL_OBSERVERS(session, end_thread, thread, time_ns);
        } else if (will && !did) {
            TELL_OBSERVERS(session, begin_thread, thread, time_ns);
        }
    }
    session->paused = paused;
    session->stopped = stopped;
    DATA_SOURCES_CALL(&session->sources, set_state, paused, stopped);
}
