#include "collector/sources/kernel/session.h"

#include "collector/recording/control_block.h"
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/units.h"

static const struct kernel_part *const parts[KERNEL_PART_COUNT] = {
    &kernel_clock_part, &kernel_counters_part, &kernel_offcpu_part, &kernel_ktrace_part};

#define PARTS_CALL(session, function, ...)                                                         \
    for (size_t part = 0; part < KERNEL_PART_COUNT; part++)                                        \
        if ((session)->states[part] && parts[part]->function)                                      \
    parts[part]->function((session)->states[part], ##__VA_ARGS__)

struct stream *kernel_session_stream(struct kernel_session *session)
{
    stream_set_context(&session->tasks.stream, 0, (uint32_t)MAX(session->request.target.pid, 0));
    return &session->tasks.stream;
}

void kernel_session_warn(struct kernel_session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = string_vformat(format, arguments);
    va_end(arguments);
    STREAM_WRITE(kernel_session_stream(session), warning, session->drained_ns ?: clock_now_ns(),
                 .text = text);
}

static void end_thread(struct kernel_session *session, struct task_thread *thread, uint64_t time_ns)
{
    if (kernel_session_records(session, thread)) {
        PARTS_CALL(session, end_thread, thread, time_ns);
    }
    tasks_remove_thread(&session->tasks, thread, time_ns);
}

static void follow_task(void *context, const struct ring_record *record)
{
    struct kernel_session *session = context;
    struct task_thread *thread = tasks_follow(&session->tasks, record);
    if (!thread)
        return;
    if (record->kind == RING_EXIT) {
        end_thread(session, thread, record->time_ns);
        return;
    }
    PARTS_CALL(session, follow, thread, record);
}

struct task_thread *kernel_session_sampled_thread(struct kernel_session *session,
                                                  const struct ring_record *record)
{
    struct task_thread *thread = tasks_find_thread(&session->tasks, record->tid);
    /* A tracepoint may fire for our thread in another's time, so no stranger is taken up. */
    if (!thread && session->request.target.pid == RINGS_WHOLE_MACHINE)
        thread = tasks_follow(&session->tasks, record);
    return thread && kernel_session_records(session, thread) ? thread : NULL;
}

static void adopt_threads(struct kernel_session *session, pid_t pid, uint32_t number,
                          uint64_t time_ns, struct table *living)
{
    AUTO_ARRAY pid_array threads = {0};
    procfs_list_threads(pid, &threads);
    ARRAY_FOREACH(tid, &threads) {
        bool is_new = !tasks_find_thread(&session->tasks, *tid);
        struct task_thread *thread = tasks_adopt(&session->tasks, pid, *tid, number, time_ns);
        table_insert(living, (uint64_t)*tid);
        if (is_new && kernel_session_records(session, thread)) {
            PARTS_CALL(session, begin_thread, thread, time_ns);
        }
    }
}

/* Without rings, descendants are known only through the library's table of threads. */
static void list_processes(const struct kernel_session *session, struct table *numbers)
{
    const struct kernel_session_request *request = &session->request;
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

static void find_threads(struct kernel_session *session, uint64_t time_ns)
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

static struct error *open_rings(struct kernel_session *session)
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

static struct error *start(struct kernel_session *session)
{
    session->tasks.awaits_exec = session->request.target.from_exec && session->request.founder;
    TRY(open_rings(session));
    for (size_t i = 0; i < KERNEL_PART_COUNT; i++)
        if (session->states[i])
            TRY(parts[i]->start(session->states[i], session));
    const struct rings_target *target = &session->request.target;
    if (target->pid == RINGS_WHOLE_MACHINE)
        return NULL;
    uint64_t now_ns = clock_now_ns();
    find_threads(session, now_ns);
    TASKS_FOREACH_THREAD(thread, &session->tasks)
        if (!target->from_exec && thread->process->code.mappings.count == 0)
            tasks_read_code(&session->tasks, thread, now_ns);
    return NULL;
}

static void release(struct kernel_session *session)
{
    PARTS_CALL(session, stop);
    for (size_t i = 0; i < KERNEL_PART_COUNT; i++)
        free(session->states[i]);
    rings_destroy(session->rings);
    tasks_deinit(&session->tasks);
    free(session);
}

struct error *kernel_session_create(const struct kernel_session_request *request,
                                    struct kernel_session **result)
{
    struct kernel_session *session = memory_allocate(sizeof *session);
    session->request = *request;
    session->paused = request->starts_paused;
    session->needs.tick_ns = 20 * NS_PER_MS;
    tasks_init(&session->tasks, request->events, request->founder);
    bool is_wanted = false;
    for (size_t i = 0; i < KERNEL_PART_COUNT; i++) {
        if (parts[i]->plan(request, &session->needs)) {
            session->states[i] = memory_allocate(parts[i]->state_size);
            is_wanted = true;
        }
    }
    struct error *error = is_wanted ? start(session) : NULL;
    if (error || !is_wanted)
        release(TAKE(session));
    *result = session;
    return error;
}

void kernel_session_destroy(struct kernel_session *session)
{
    if (!session)
        return;
    kernel_session_drain(session);
    session->request.control = NULL; /* no later turn resumes it */
    session->is_steered = false;
    kernel_session_set_state(session, true, false);
    kernel_session_flush(session);
    release(session);
}

static void drain_until(struct kernel_session *session, uint64_t time_ns)
{
    session->drained_ns = MAX(session->drained_ns, time_ns);
    if (session->rings)
        rings_drain_until(session->rings, session->drained_ns);
}

/* Puts the program's own pauses and resumes in their places among the kernel's records. */
static void take_turns(struct kernel_session *session, uint64_t until_ns)
{
    struct control_block *control = session->request.control;
    uint64_t count = control->turn_count;
    if (count - session->turns_taken > CONTROL_TURNS) {
        uint64_t missed = count - session->turns_taken - CONTROL_TURNS;
        STREAM_WRITE(kernel_session_stream(session), loss, until_ns, .count = missed,
                     .what = "pauses and resumes came too fast to apply to the kernel's events");
        session->turns_taken += missed;
    }
    for (; session->turns_taken < count; session->turns_taken++) {
        uint64_t turn = control->turns[session->turns_taken % CONTROL_TURNS];
        bool is_being_written = turn < session->last_turn && session->turns_taken + 1 == count;
        if (turn > until_ns || turn == 0 || is_being_written)
            return;
        session->last_turn = turn;
        session->is_steered = true;
        drain_until(session, turn);
        kernel_session_set_state(session, turn & 1, session->stopped);
    }
}

uint64_t kernel_session_drain(struct kernel_session *session)
{
    uint64_t now_ns = clock_now_ns();
    if (session->request.control)
        take_turns(session, now_ns);
    drain_until(session, now_ns);
    return now_ns;
}

void kernel_session_tick(struct kernel_session *session)
{
    uint64_t time_ns = kernel_session_drain(session);
    if (!session->rings)
        find_threads(session, time_ns);
    PARTS_CALL(session, tick, time_ns);
}

static void write_losses(struct kernel_session *session, uint64_t time_ns)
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
            STREAM_WRITE(kernel_session_stream(session), loss, time_ns,
                         .count = lost - session->written_losses[lane], .what = texts[lane]);
        session->written_losses[lane] = lost;
    }
}

void kernel_session_flush(struct kernel_session *session)
{
    uint64_t time_ns = kernel_session_drain(session);
    PARTS_CALL(session, flush, time_ns);
    if (session->rings)
        write_losses(session, time_ns);
}

void kernel_session_sample(struct kernel_session *session, uint64_t time_ns)
{
    PARTS_CALL(session, sample, time_ns);
}

void kernel_session_set_state(struct kernel_session *session, bool paused, bool stopped)
{
    uint64_t time_ns = session->drained_ns;
    struct kernel_session next = {
        .request = session->request, .paused = paused, .stopped = stopped};
    TASKS_FOREACH_THREAD(thread, &session->tasks) {
        bool did = kernel_session_records(session, thread);
        bool will = kernel_session_records(&next, thread);
        if (did && !will) {
            PARTS_CALL(session, end_thread, thread, time_ns);
        } else if (will && !did) {
            PARTS_CALL(session, begin_thread, thread, time_ns);
        }
    }
    session->paused = paused;
    session->stopped = stopped;
    PARTS_CALL(session, align, time_ns);
}
