/*
 * Time that threads spend blocked or waiting for a CPU.
 *
 * How long comes from switch records or, where perf_event_open is refused, from each thread's
 * schedstat. Where comes from a sample at the switch if the kernel allows that, and otherwise from
 * a look at the blocked thread at each tick. If a wait ends before its stack is read, its time is
 * added to the thread's next recorded wait, so the profile is sampled but its total is exact. Waits
 * that were missed because the collector was held up would bias the profile, so they get no stack
 * and are counted as a loss.
 */
#include "collector/sources/kernel/kernel_reader.h"
#include "collector/sources/kernel/waits.h"
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/units.h"

enum {
    TICK_NS = 4700 * NS_PER_US,        /* out of step with the round numbers that programs sleep */
    RUNNING_STACK_NS = 10 * NS_PER_MS, /* between the stacks that waiting for a CPU is charged to */
    MOST_UNSEEN_NS = 4 * TICK_NS,
    HELD_UP_NS = 10 * TICK_NS, /* a look that comes this late */
    GAP_PER_WORK = 8,          /* bounds the share of a CPU that looking at many threads takes */
};

struct offcpu {
    struct kernel_reader *reader;
    struct ring_source *source; /* of stacks; NULL without rings */
    uint64_t next_look_ns, gap_ns;
    uint64_t look_started_cpu_ns;
    bool was_held_up; /* before the present look */
};

struct thread_waits {
    uint64_t since_ns; /* the start of the time that is neither written nor pending */
    bool is_running, is_preempted;
    bool has_wait; /* `wait` describes the present wait, or the one that is about to begin */
    struct offcpu_wait wait;
    int64_t pending_blocked_ns, pending_runnable_ns;
    int64_t wake_delay_ns; /* waiting for a CPU that switch records took for being blocked */
    bool has_switched;     /* since `schedule` was read */
    struct procfs_schedule schedule;
};

static struct thread_waits *waits_of(struct task_thread *thread)
{
    return tasks_state(thread, TASK_STATE_OFFCPU, sizeof(struct thread_waits));
}

static void write_wait(struct offcpu *offcpu, struct task_thread *thread, int64_t *pending_ns,
                       struct offcpu_wait wait, uint64_t time_ns)
{
    if (*pending_ns <= 0)
        return;
    if (wait.reason != WAIT_FOR_DEBUGGER)
        STREAM_WRITE(tasks_stream(&offcpu->reader->tasks, thread), offcpu, time_ns,
                     .stack = wait.stack, .reason = wait.reason,
                     .duration_ns = (uint64_t)*pending_ns);
    *pending_ns = 0;
}

static void write_runnable(struct offcpu *offcpu, struct task_thread *thread, uint32_t stack,
                           uint64_t time_ns)
{
    write_wait(offcpu, thread, &waits_of(thread)->pending_runnable_ns,
               (struct offcpu_wait){stack, OFFCPU_RUNNABLE}, time_ns);
}

/* Accounts for a thread's present wait up to `time_ns`, as switch records tell it. */
static void advance(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(thread);
    int64_t waited_ns = (int64_t)(time_ns - waits->since_ns);
    bool counts = waits->since_ns != 0 && waited_ns > 0 && !waits->is_running &&
                  kernel_reader_records(offcpu->reader, thread);
    waits->since_ns = time_ns;
    if (!counts)
        return;
    int64_t runnable_ns = waits->is_preempted ? waited_ns : MIN(waits->wake_delay_ns, waited_ns);
    runnable_ns = MAX(runnable_ns, 0);
    waits->wake_delay_ns -= runnable_ns;
    waits->pending_blocked_ns += waited_ns - runnable_ns;
    waits->pending_runnable_ns += runnable_ns;
    if (!waits->has_wait)
        return;
    if (waits->is_preempted) {
        write_runnable(offcpu, thread, waits->wait.stack, time_ns);
        return;
    }
    write_wait(offcpu, thread, &waits->pending_blocked_ns, waits->wait, time_ns);
    waits->pending_runnable_ns -= runnable_ns;
    write_wait(offcpu, thread, &runnable_ns,
               (struct offcpu_wait){waits->wait.stack, OFFCPU_RUNNABLE}, time_ns);
}

static bool read_schedule(const struct task_thread *thread, struct procfs_schedule *schedule)
{
    return procfs_read_schedule(thread->process->pid, thread->tid, schedule);
}

static void read_wake_delay(struct task_thread *thread)
{
    struct thread_waits *waits = waits_of(thread);
    struct procfs_schedule schedule;
    if (!read_schedule(thread, &schedule))
        return;
    waits->wake_delay_ns += (int64_t)(schedule.delay_ns - waits->schedule.delay_ns);
    waits->schedule = schedule;
    waits->has_switched = false;
}

static bool is_held_up(const struct offcpu *offcpu, uint64_t time_ns)
{
    return time_ns > offcpu->next_look_ns + HELD_UP_NS;
}

/* A long wait gets its own delay, unless the collector is too far behind to tell whose it is. */
static void end_wait(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(thread);
    bool is_long = !waits->is_preempted && time_ns > waits->since_ns + MOST_UNSEEN_NS;
    if (is_long && !is_held_up(offcpu, clock_now_ns()))
        read_wake_delay(thread);
    advance(offcpu, thread, time_ns);
}

static void follow(void *state, struct task_thread *thread, const struct ring_record *record)
{
    struct thread_waits *waits = waits_of(thread);
    if (record->kind == RING_FORK) {
        *waits = (struct thread_waits){.since_ns = record->time_ns, .is_preempted = true};
    } else if (record->kind == RING_SWITCH_OUT) {
        waits->since_ns = record->time_ns;
        waits->is_running = false;
        waits->is_preempted = record->preempted;
    } else if (record->kind == RING_SWITCH_IN || record->kind == RING_EXEC) {
        if (record->kind == RING_SWITCH_IN)
            end_wait(state, thread, record->time_ns);
        waits->is_running = waits->has_switched = true;
        waits->has_wait = false;
    }
}

static uint32_t stack_of(struct tasks *tasks, struct task_thread *thread,
                         const struct ring_record *record)
{
    return tasks_intern(tasks, thread, tasks_unwind(tasks, thread, &record->sample, false),
                        record->time_ns);
}

/* Comes just before the record of the switch. */
static void take_switch_sample(void *context, const struct ring_record *record)
{
    struct offcpu *offcpu = context;
    struct tasks *tasks = &offcpu->reader->tasks;
    struct task_thread *thread = kernel_reader_sampled_thread(offcpu->reader, record);
    if (!thread)
        return;
    struct thread_waits *waits = waits_of(thread);
    waits->wait = (struct offcpu_wait){stack_of(tasks, thread, record),
                                       wait_reason_of_sample(&tasks->kernel, &record->sample)};
    waits->has_wait = true;
}

/* Waiting for a CPU is charged to a stack in which the thread runs, as it was preempted in one. */
static void take_running_sample(void *context, const struct ring_record *record)
{
    struct offcpu *offcpu = context;
    struct task_thread *thread = kernel_reader_sampled_thread(offcpu->reader, record);
    if (thread && waits_of(thread)->pending_runnable_ns > 0)
        write_runnable(offcpu, thread, stack_of(&offcpu->reader->tasks, thread, record),
                       record->time_ns);
}

static void write_unseen(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(thread);
    struct offcpu_wait unseen = {NODE_ROOT, waits->wait.stack ? waits->wait.reason : OFFCPU_IDLE};
    write_wait(offcpu, thread, &waits->pending_blocked_ns, unseen, time_ns);
}

static void record_missed_waits(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    int64_t missed_ns = waits_of(thread)->pending_blocked_ns;
    if (!offcpu->was_held_up || missed_ns < MOST_UNSEEN_NS)
        return;
    STREAM_WRITE(kernel_reader_stream(offcpu->reader), loss, time_ns,
                 .count = (uint64_t)missed_ns / NS_PER_MS,
                 .what = "ms of waiting are <Unattributed>, because the collector was held up "
                         "and did not see them; record on a quieter machine");
    write_unseen(offcpu, thread, time_ns);
}

/* If the collector has been held up since `time_ns`, what it sees may be a later wait. */
static void look(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(thread);
    if (!wait_look(&offcpu->reader->tasks, thread, !offcpu->source, time_ns, &waits->wait))
        return;
    uint64_t worked_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - offcpu->look_started_cpu_ns;
    waits->has_wait = clock_now_ns() < time_ns + worked_ns + HELD_UP_NS;
}

static void look_between_switches(struct offcpu *offcpu, struct task_thread *thread,
                                  uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(thread);
    record_missed_waits(offcpu, thread, time_ns);
    if (waits->has_switched)
        read_wake_delay(thread);
    /* The delay of a short wait is taken from the next ones. Any more delay than this belongs to a
     * wait that is written already. */
    waits->wake_delay_ns = MIN(waits->wake_delay_ns, (int64_t)(MOST_UNSEEN_NS + offcpu->gap_ns));
    if (!waits->is_running && !waits->is_preempted && !waits->has_wait &&
        !offcpu->reader->tasks.awaits_exec)
        look(offcpu, thread, time_ns);
}

/* Without switch records: a thread was blocked whenever it neither ran nor waited to run. */
static bool account_by_schedule(struct task_thread *thread)
{
    struct thread_waits *waits = waits_of(thread);
    struct procfs_schedule schedule;
    if (!read_schedule(thread, &schedule))
        return false;
    uint64_t time_ns = clock_now_ns();
    int64_t delay_ns = (int64_t)(schedule.delay_ns - waits->schedule.delay_ns);
    waits->pending_runnable_ns += delay_ns;
    waits->pending_blocked_ns += (int64_t)(time_ns - waits->since_ns) - delay_ns -
                                 (int64_t)(schedule.cpu_ns - waits->schedule.cpu_ns);
    /* A delay shows only at its end, when it may have been written as part of a wait. */
    int64_t written_ns = MIN(-waits->pending_blocked_ns, delay_ns);
    if (written_ns > MOST_UNSEEN_NS) {
        waits->pending_blocked_ns += written_ns;
        waits->pending_runnable_ns -= written_ns;
    }
    waits->has_wait &= schedule.slices == waits->schedule.slices;
    waits->schedule = schedule;
    waits->since_ns = time_ns;
    return true;
}

static void look_by_schedule(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(thread);
    uint64_t last_look_ns = waits->since_ns;
    if (!account_by_schedule(thread))
        return;
    int64_t most_blocked_ns = (int64_t)(waits->since_ns - last_look_ns) + MOST_UNSEEN_NS;
    if (!waits->has_wait) {
        record_missed_waits(offcpu, thread, time_ns);
        tasks_update_name(&offcpu->reader->tasks, thread, time_ns);
        look(offcpu, thread, time_ns);
    }
    if (!waits->has_wait) {
        write_runnable(offcpu, thread, NODE_ROOT, time_ns);
        return;
    }
    /* More than can have gone unseen is time that a hypervisor took, which no counter shows. */
    int64_t stolen_ns = MAX(waits->pending_blocked_ns - most_blocked_ns, 0);
    waits->pending_blocked_ns -= stolen_ns;
    write_wait(offcpu, thread, &stolen_ns, (struct offcpu_wait){NODE_ROOT, OFFCPU_RUNNABLE},
               time_ns);
    write_wait(offcpu, thread, &waits->pending_blocked_ns, waits->wait, time_ns);
    write_runnable(offcpu, thread, waits->wait.stack, time_ns);
}

static void tick(void *state)
{
    struct offcpu *offcpu = state;
    uint64_t time_ns = offcpu->reader->drained_ns;
    if (time_ns < offcpu->next_look_ns)
        return;
    offcpu->was_held_up = is_held_up(offcpu, time_ns);
    offcpu->look_started_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    TASKS_FOREACH_THREAD(thread, &offcpu->reader->tasks)
        if (kernel_reader_records(offcpu->reader, thread))
            (offcpu->source ? look_between_switches : look_by_schedule)(offcpu, thread, time_ns);
    offcpu->gap_ns =
        GAP_PER_WORK * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - offcpu->look_started_cpu_ns);
    offcpu->next_look_ns = time_ns + offcpu->gap_ns;
}

/* A wait that goes on is cut at each sample point, so that each stretch has its share. */
static void flush(void *state)
{
    struct offcpu *offcpu = state;
    uint64_t time_ns = offcpu->reader->drained_ns;
    if (!offcpu->source)
        return;
    TASKS_FOREACH_THREAD(thread, &offcpu->reader->tasks)
        advance(offcpu, thread, time_ns);
}

static void begin_thread(void *state, struct task_thread *thread, uint64_t time_ns)
{
    struct offcpu *offcpu = state;
    struct thread_waits *waits = waits_of(thread);
    bool is_new = waits->since_ns == 0;
    waits->since_ns = time_ns;
    waits->has_wait = false;
    waits->wake_delay_ns = 0;
    read_schedule(thread, &waits->schedule);
    /* It has yet to call exec, and is watched from then on. */
    if (is_new && offcpu->reader->tasks.awaits_exec)
        waits->is_running = true;
}

static void end_thread(void *state, struct task_thread *thread, uint64_t time_ns)
{
    struct offcpu *offcpu = state;
    struct thread_waits *waits = waits_of(thread);
    if (offcpu->source)
        advance(offcpu, thread, time_ns);
    else
        account_by_schedule(thread);
    if (waits->has_wait)
        write_wait(offcpu, thread, &waits->pending_blocked_ns, waits->wait, time_ns);
    write_unseen(offcpu, thread, time_ns);
    write_runnable(offcpu, thread, NODE_ROOT, time_ns);
    waits->pending_blocked_ns = 0;
}

static struct error *plan(struct data_source *source)
{
    struct kernel_needs *needs = &source->kernel->needs;
    kernel_needs_lane(needs, RING_LANE_STACKS, 16 * MEGABYTE);
    needs->switches = true;
    needs->tick_ns = TICK_NS;
    return NULL;
}

static struct error *start(struct data_source *source)
{
    struct kernel_reader *reader = source->kernel;
    struct offcpu *offcpu = source->state;
    ARRAY_PUSH(&reader->observers,
               (struct thread_observer){follow, begin_thread, end_thread, offcpu});
    offcpu->reader = reader;
    offcpu->next_look_ns = clock_now_ns();
    if (!reader->rings)
        return NULL;
    struct kernel_event event = kernel_event_software("offcpu", PERF_COUNT_SW_CONTEXT_SWITCHES);
    struct ring_request request = {.event = &event,
                                   .lane = RING_LANE_STACKS,
                                   .period = 1,
                                   .stack_bytes = RINGS_STACK_BYTES,
                                   .paused = reader->paused,
                                   .kernel_frames = true,
                                   .consume = take_switch_sample,
                                   .context = offcpu};
    if (!error_occurred(kernel_event_probe(&event)))
        kernel_symbols_load(&reader->tasks.kernel);
    if (reader->tasks.kernel.functions.count <= 1) { /* reasons need the kernel's names */
        event = kernel_event_software("offcpu", PERF_COUNT_SW_CPU_CLOCK);
        event.exclude_kernel = true;
        request.period = RUNNING_STACK_NS;
        request.consume = take_running_sample;
    }
    return rings_open(reader->rings, &request, &offcpu->source);
}

static void set_state(void *state, bool paused UNUSED, bool stopped UNUSED)
{
    struct offcpu *offcpu = state;
    if (offcpu->source)
        ring_source_enable(offcpu->source, kernel_reader_listens(offcpu->reader));
}

const struct data_source_type offcpu_source = {.kinds = DATA_OFFCPU,
                                               .state_size = sizeof(struct offcpu),
                                               .plan = plan,
                                               .start = start,
                                               .set_state = set_state,
                                               .service = tick,
                                               .flush = flush};
