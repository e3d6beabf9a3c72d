/*
 * Time that threads spend blocked or waiting for a CPU.
 *
 * How long comes from switch records or, where perf_event_open is refused, from each thread's
 * schedstat. Where comes from a sample at the switch if the kernel allows that, and otherwise from
 * a look at the blocked thread at each tick. wait_ledger.h says what becomes of the waits that
 * no look finds. Waits that were missed because the collector was held up would bias the profile,
 * so they get no stack and are counted as a loss.
 *
 * No look shows where a thread was preempted. A thread that computes is preempted evenly over its
 * code, so its running samples stand for those places. One that has just woken, or is about to
 * block, is more often preempted inside a system call, and that time gets no stack.
 *
 * A sample lacks Python's frames, so a Python program's waits always get their stacks from looks,
 * and its preemptions from the clock's samples.
 */
#include "collector/sources/kernel/kernel_reader.h"
#include "collector/sources/kernel/wait_ledger.h"
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/units.h"

enum {
    TICK_NS = 4700 * NS_PER_US,        /* out of step with the round numbers that programs sleep */
    RUNNING_STACK_NS = 10 * NS_PER_MS, /* between the stacks that waiting for a CPU is charged to */
    MOST_UNSEEN_NS = 4 * TICK_NS,
    HELD_UP_NS = 10 * TICK_NS, /* a look that comes this late */
    GAP_PER_WORK = 8,          /* bounds the share of a CPU that looking at many threads takes */
    COMPUTING_NS = 500 * NS_PER_US, /* a thread that runs this long without blocking computes */
    /* Brief waits that outlast this many looks in all, with none seen, are not like those seen. */
    MOST_FRUITLESS_LOOKS = 24,
};

struct offcpu {
    struct kernel_reader *reader;
    struct ring_source *source; /* of stacks; NULL without rings */
    bool samples_switches;      /* and not the running thread */
    uint64_t next_look_ns, gap_ns;
    uint64_t look_started_cpu_ns;
    bool was_held_up; /* before the present look */
};

struct thread_waits {
    struct wait_ledger ledger;
    uint64_t since_ns; /* the start of the time that is not accounted for */
    bool is_running, is_preempted;
    bool has_wait; /* `wait` describes the present wait, or the one that is about to begin */
    struct offcpu_wait wait;
    unsigned sightings;      /* how many looks have found it blocked, up to two */
    int64_t wait_blocked_ns; /* written for it so far */
    uint64_t awake_ns;       /* run since the thread last blocked */
    struct procfs_schedule schedule;

    /* With switch records. */
    int64_t wake_delay_ns;      /* waiting for a CPU that they took for being blocked */
    bool has_switched;          /* since `schedule` was read */
    int64_t last_preemption_ns; /* to be judged by how long the thread runs afterwards */
    int64_t preempted_ns;       /* while computing; for the next running sample */
    uint64_t run_ns, running_samples;

    /* Without them. */
    struct switch_counts {
        uint64_t sleeps, preemptions;
    } switches, latest_switches; /* in all, and between the last two looks that differed */
    uint64_t unseen_sleeps;
};

static struct thread_waits *waits_of(struct offcpu *offcpu, struct task_thread *thread)
{
    struct thread_waits *waits = tasks_state(thread, TASK_STATE_OFFCPU, sizeof *waits);
    waits->ledger.tasks = &offcpu->reader->tasks;
    waits->ledger.thread = thread;
    return waits;
}

static int64_t look_period_ns(const struct offcpu *offcpu)
{
    return TICK_NS + (int64_t)offcpu->gap_ns;
}

static bool runs_python(const struct task_thread *thread)
{
    return task_python_runs(&thread->process->python);
}

/* Whether the thread's preemptions go to its latest clock sample. */
static bool borrows_clock_stacks(const struct offcpu *offcpu, const struct task_thread *thread)
{
    return runs_python(thread) && (offcpu->reader->settings->kinds & DATA_CLOCK);
}

static void add_preemption(struct offcpu *offcpu, struct thread_waits *waits, int64_t waited_ns,
                           uint64_t time_ns)
{
    if (waits->has_wait)
        ledger_write_runnable(&waits->ledger, waits->wait.stack, waited_ns, time_ns);
    else if (waits->awake_ns >= COMPUTING_NS && borrows_clock_stacks(offcpu, waits->ledger.thread))
        ledger_write_runnable(&waits->ledger, NODE_ROOT, waited_ns, time_ns);
    else if (waits->awake_ns >= COMPUTING_NS && !offcpu->samples_switches)
        waits->last_preemption_ns += waited_ns;
    else
        ledger_write_unplaced(&waits->ledger, true, waited_ns, time_ns);
}

static void add_wait(struct offcpu *offcpu, struct thread_waits *waits, int64_t blocked_ns,
                     int64_t woken_ns, uint64_t time_ns)
{
    if (waits->has_wait) {
        ledger_write(&waits->ledger, waits->wait, blocked_ns, time_ns);
        ledger_write_runnable(&waits->ledger, waits->wait.stack, woken_ns, time_ns);
        waits->wait_blocked_ns += blocked_ns;
    } else if (blocked_ns >
               MOST_UNSEEN_NS + look_period_ns(offcpu)) { /* no brief wait is like it */
        ledger_write_unplaced(&waits->ledger, false, blocked_ns, time_ns);
        ledger_write_unplaced(&waits->ledger, true, woken_ns, time_ns);
    } else {
        waits->ledger.unseen_blocked_ns += blocked_ns;
        waits->ledger.unseen_woken_ns += woken_ns;
    }
}

/* Accounts for a thread's present wait up to `time_ns`, as switch records tell it. */
static void advance(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(offcpu, thread);
    int64_t waited_ns = (int64_t)(time_ns - waits->since_ns);
    bool counts =
        waits->since_ns != 0 && waited_ns > 0 && kernel_reader_records(offcpu->reader, thread);
    waits->since_ns = time_ns;
    if (!counts)
        return;
    if (waits->is_running) {
        waits->awake_ns += (uint64_t)waited_ns;
        waits->run_ns += (uint64_t)waited_ns;
        return;
    }
    int64_t runnable_ns = waits->is_preempted ? waited_ns : MIN(waits->wake_delay_ns, waited_ns);
    runnable_ns = MAX(runnable_ns, 0);
    waits->wake_delay_ns -= runnable_ns;
    if (waits->is_preempted)
        add_preemption(offcpu, waits, waited_ns, time_ns);
    else
        add_wait(offcpu, waits, waited_ns - runnable_ns, runnable_ns, time_ns);
}

static bool read_schedule(const struct task_thread *thread, struct procfs_schedule *schedule)
{
    return procfs_read_schedule(thread->process->pid, thread->tid, schedule);
}

static void read_wake_delay(struct thread_waits *waits)
{
    struct procfs_schedule schedule;
    if (!read_schedule(waits->ledger.thread, &schedule))
        return;
    waits->wake_delay_ns += (int64_t)(schedule.delay_ns - waits->schedule.delay_ns);
    waits->schedule = schedule;
    waits->has_switched = false;
}

static bool is_held_up(const struct offcpu *offcpu, uint64_t time_ns)
{
    return time_ns > offcpu->next_look_ns + HELD_UP_NS;
}

static bool has_too_many_unseen(const struct offcpu *offcpu, const struct thread_waits *waits)
{
    return waits->ledger.unseen_blocked_ns > MOST_FRUITLESS_LOOKS * look_period_ns(offcpu);
}

/* A long wait gets its own delay, unless the collector is too far behind to tell whose it is. */
static void end_wait(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(offcpu, thread);
    bool is_long = !waits->is_preempted && time_ns > waits->since_ns + MOST_UNSEEN_NS;
    if (is_long && !is_held_up(offcpu, clock_now_ns()))
        read_wake_delay(waits);
    advance(offcpu, thread, time_ns);
    if (waits->has_wait && !waits->is_preempted && waits->sightings < 2 &&
        waits->wait_blocked_ns < look_period_ns(offcpu))
        ledger_place_unseen(&waits->ledger, waits->wait, time_ns);
}

static void begin_wait(struct offcpu *offcpu, struct task_thread *thread,
                       const struct ring_record *record)
{
    struct thread_waits *waits = waits_of(offcpu, thread);
    bool blocks_at_once =
        !record->preempted && record->time_ns < waits->since_ns + COMPUTING_NS / 4;
    if (waits->is_running)
        advance(offcpu, thread, record->time_ns);
    if (blocks_at_once)
        ledger_write_unplaced(&waits->ledger, true, waits->last_preemption_ns, record->time_ns);
    else
        waits->preempted_ns += waits->last_preemption_ns;
    waits->last_preemption_ns = waits->wait_blocked_ns = 0;
    waits->sightings = 0;
    waits->since_ns = record->time_ns;
    waits->is_running = false;
    waits->is_preempted = record->preempted;
    if (!record->preempted)
        waits->awake_ns = 0;
    if (runs_python(thread) && (!record->preempted || borrows_clock_stacks(offcpu, thread)))
        waits->has_wait = false;
    else if (runs_python(thread))
        kernel_reader_note_no_python(offcpu->reader, thread, NO_PYTHON_WHEN_RUNNABLE);
}

static void follow(void *state, struct task_thread *thread, const struct ring_record *record)
{
    struct thread_waits *waits = waits_of(state, thread);
    if (record->kind == RING_FORK) {
        *waits = (struct thread_waits){.since_ns = record->time_ns, .is_preempted = true};
    } else if (record->kind == RING_SWITCH_OUT) {
        begin_wait(state, thread, record);
    } else if (record->kind == RING_SWITCH_IN || record->kind == RING_EXEC) {
        if (record->kind == RING_SWITCH_IN)
            end_wait(state, thread, record->time_ns);
        else
            ledger_give_up_unseen(&waits->ledger, record->time_ns);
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
    if (!thread || borrows_clock_stacks(offcpu, thread))
        return;
    struct thread_waits *waits = waits_of(offcpu, thread);
    waits->wait =
        (struct offcpu_wait){stack_of(tasks, thread, record),
                             wait_reason_of_sample(&tasks->kernel, thread->tid, &record->sample)};
    waits->has_wait = true;
}

/* These samples miss the kernel's code, so they stand only for the share of preemptions that they
 * have of the running time. The first few come late, as the thread has a timer on each CPU. */
static void take_running_sample(void *context, const struct ring_record *record)
{
    enum { LATE_SAMPLES = 4 };
    struct offcpu *offcpu = context;
    struct task_thread *thread = kernel_reader_sampled_thread(offcpu->reader, record);
    if (!thread)
        return;
    struct thread_waits *waits = waits_of(offcpu, thread);
    double sampled_ns = (double)(++waits->running_samples + LATE_SAMPLES) * RUNNING_STACK_NS;
    int64_t all_ns = waits->preempted_ns + waits->last_preemption_ns;
    int64_t placed_ns =
        (int64_t)((double)all_ns * MIN(1, sampled_ns / (double)(waits->run_ns + 1)));
    if (all_ns <= 0)
        return;
    ledger_write_runnable(&waits->ledger, stack_of(&offcpu->reader->tasks, thread, record),
                          placed_ns, record->time_ns);
    ledger_write_unplaced(&waits->ledger, true, all_ns - placed_ns, record->time_ns);
    waits->preempted_ns = waits->last_preemption_ns = 0;
}

static void record_missed_waits(struct offcpu *offcpu, struct thread_waits *waits, uint64_t time_ns)
{
    int64_t missed_ns = waits->ledger.unseen_blocked_ns;
    if (!offcpu->was_held_up || missed_ns < MOST_UNSEEN_NS)
        return;
    STREAM_WRITE(kernel_reader_stream(offcpu->reader), loss, time_ns,
                 .count = (uint64_t)missed_ns / NS_PER_MS,
                 .what = "ms of waiting are <Unattributed>, because the collector was held up "
                         "and did not see them; record on a quieter machine");
    ledger_give_up_unseen(&waits->ledger, time_ns);
}

/* If the collector has been held up since `time_ns`, what it sees may be a later wait. */
static void look(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(offcpu, thread);
    if (!wait_look(&offcpu->reader->tasks, thread, !offcpu->source, time_ns, &waits->wait))
        return;
    uint64_t worked_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - offcpu->look_started_cpu_ns;
    waits->has_wait = clock_now_ns() < time_ns + worked_ns + HELD_UP_NS;
    waits->sightings = waits->has_wait;
}

/* A wait is long if the next look finds it still blocked, and not only waiting for a CPU. */
static void look_again(struct thread_waits *waits)
{
    if (waits->sightings == 1 && wait_is_blocked(waits->ledger.thread))
        waits->sightings = 2;
}

static void look_between_switches(struct offcpu *offcpu, struct task_thread *thread,
                                  uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(offcpu, thread);
    record_missed_waits(offcpu, waits, time_ns);
    if (has_too_many_unseen(offcpu, waits))
        ledger_give_up_unseen(&waits->ledger, time_ns);
    if (waits->has_switched)
        read_wake_delay(waits);
    /* The delay of a short wait is taken from the next ones. Any more delay than this belongs to a
     * wait that is written already. */
    waits->wake_delay_ns = MIN(waits->wake_delay_ns, (int64_t)(MOST_UNSEEN_NS + offcpu->gap_ns));
    if (waits->is_running || waits->is_preempted || offcpu->reader->tasks.awaits_exec)
        return;
    if (waits->has_wait)
        look_again(waits);
    else
        look(offcpu, thread, time_ns);
}

static struct switch_counts read_switches(const struct thread_waits *waits)
{
    const struct task_thread *thread = waits->ledger.thread;
    struct switch_counts counts = waits->switches;
    AUTO_BUFFER struct buffer status = {0};
    if (procfs_read_text(&status, "/proc/%d/task/%d/status", thread->process->pid, thread->tid)) {
        procfs_find_number(status.bytes, "voluntary_ctxt_switches:", &counts.sleeps);
        procfs_find_number(status.bytes, "nonvoluntary_ctxt_switches:", &counts.preemptions);
    }
    return counts;
}

/* For a thread that has run for `cpu_ns` since the last look. */
static void count_switches(struct thread_waits *waits, uint64_t cpu_ns)
{
    struct switch_counts all = read_switches(waits);
    struct switch_counts more = {all.sleeps - waits->switches.sleeps,
                                 all.preemptions - waits->switches.preemptions};
    if (more.sleeps || more.preemptions)
        waits->latest_switches = more;
    waits->switches = all;
    waits->unseen_sleeps += more.sleeps;
    waits->awake_ns = more.sleeps ? 0 : waits->awake_ns + cpu_ns;
}

/* Divides time that the thread waited for a CPU by the kinds of its latest switches. A wait that
 * was seen, and has ended since, comes first. */
static void divide_delay(struct thread_waits *waits, int64_t delay_ns, bool was_computing,
                         uint64_t time_ns)
{
    struct switch_counts latest = waits->latest_switches;
    uint64_t sleeps = latest.sleeps + waits->has_wait;
    int64_t woken_ns = delay_ns * (int64_t)sleeps / (int64_t)MAX(sleeps + latest.preemptions, 1);
    if (was_computing)
        woken_ns = 0;
    else if (waits->has_wait)
        ledger_write_runnable(&waits->ledger, waits->wait.stack, woken_ns, time_ns);
    else
        waits->ledger.unseen_woken_ns += woken_ns;
    if (was_computing || waits->awake_ns >= COMPUTING_NS)
        ledger_write_runnable(&waits->ledger, NODE_ROOT, delay_ns - woken_ns, time_ns);
    else
        ledger_write_unplaced(&waits->ledger, true, delay_ns - woken_ns, time_ns);
}

/* Without switch records: a thread was blocked whenever it neither ran nor waited to run. */
static bool account_by_schedule(struct thread_waits *waits, uint64_t time_ns)
{
    struct procfs_schedule schedule;
    if (!read_schedule(waits->ledger.thread, &schedule))
        return false;
    uint64_t now_ns = clock_now_ns(), cpu_ns = schedule.cpu_ns - waits->schedule.cpu_ns;
    int64_t delay_ns = (int64_t)(schedule.delay_ns - waits->schedule.delay_ns);
    int64_t *blocked_ns = &waits->ledger.unseen_blocked_ns;
    *blocked_ns += (int64_t)(now_ns - waits->since_ns) - delay_ns - (int64_t)cpu_ns;
    /* A delay shows only at its end, when it may have been written as part of a wait. */
    int64_t written_ns = MIN(-*blocked_ns, delay_ns);
    if (written_ns > MOST_UNSEEN_NS) {
        *blocked_ns += written_ns;
        delay_ns -= written_ns;
    }
    bool was_computing = waits->awake_ns >= COMPUTING_NS;
    if (cpu_ns > 0)
        count_switches(waits, cpu_ns);
    divide_delay(waits, delay_ns, was_computing && !waits->has_wait, time_ns);
    waits->has_wait &= schedule.slices == waits->schedule.slices;
    waits->schedule = schedule;
    waits->since_ns = now_ns;
    return true;
}

/* A wait that a look finds stands for the time since the previous look. */
static void charge_sighting(struct thread_waits *waits, int64_t period_ns, uint64_t time_ns)
{
    int64_t *blocked_ns = &waits->ledger.unseen_blocked_ns;
    if (*blocked_ns <= 0)
        return;
    int64_t own_ns = MIN(*blocked_ns, period_ns + (waits->unseen_sleeps ? 0 : MOST_UNSEEN_NS));
    ledger_write(&waits->ledger, waits->wait, own_ns, time_ns);
    *blocked_ns -= own_ns;
    if (waits->unseen_sleeps)
        return;
    /* With no other wait to explain it, the remainder is time that a hypervisor took. */
    ledger_write_runnable(&waits->ledger, NODE_ROOT, *blocked_ns, time_ns);
    *blocked_ns = 0;
}

static void look_by_schedule(struct offcpu *offcpu, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_waits *waits = waits_of(offcpu, thread);
    uint64_t last_look_ns = waits->since_ns;
    struct offcpu_wait earlier = waits->wait;
    bool was_brief = waits->has_wait && waits->sightings < 2;
    if (!account_by_schedule(waits, time_ns))
        return;
    bool has_ended = !waits->has_wait;
    if (has_ended) {
        record_missed_waits(offcpu, waits, time_ns);
        tasks_update_name(&offcpu->reader->tasks, thread, time_ns);
        look(offcpu, thread, time_ns);
        waits->unseen_sleeps -= waits->has_wait && waits->unseen_sleeps;
    } else {
        look_again(waits);
    }
    if (waits->has_wait)
        charge_sighting(waits, (int64_t)(waits->since_ns - last_look_ns), time_ns);
    if (waits->has_wait && has_too_many_unseen(offcpu, waits)) {
        ledger_give_up_unseen(&waits->ledger, time_ns);
        waits->unseen_sleeps = 0;
    } else if (has_ended && was_brief && waits->unseen_sleeps) {
        ledger_place_unseen(&waits->ledger, earlier, time_ns);
        waits->unseen_sleeps = 0;
    }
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
    struct thread_waits *waits = waits_of(offcpu, thread);
    bool is_new = waits->since_ns == 0;
    waits->since_ns = time_ns;
    waits->has_wait = false;
    waits->wake_delay_ns = 0;
    read_schedule(thread, &waits->schedule);
    if (!offcpu->source)
        waits->switches = read_switches(waits);
    /* It has yet to call exec, and is watched from then on. */
    if (is_new && offcpu->reader->tasks.awaits_exec)
        waits->is_running = true;
}

static void end_thread(void *state, struct task_thread *thread, uint64_t time_ns)
{
    struct offcpu *offcpu = state;
    struct thread_waits *waits = waits_of(offcpu, thread);
    struct wait_ledger *ledger = &waits->ledger;
    uint64_t last_look_ns = waits->since_ns;
    if (offcpu->source)
        advance(offcpu, thread, time_ns);
    else if (account_by_schedule(waits, time_ns) && waits->has_wait)
        charge_sighting(waits, (int64_t)(waits->since_ns - last_look_ns), time_ns);
    /* No later wait will be seen. The previous one serves if none could be expected since. */
    if (ledger->last_brief.stack != NODE_ROOT && ledger->unseen_blocked_ns < MOST_UNSEEN_NS)
        ledger_place_unseen(ledger, ledger->last_brief, time_ns);
    ledger_give_up_unseen(ledger, time_ns);
    ledger_write_runnable(ledger, NODE_ROOT, waits->preempted_ns + waits->last_preemption_ns,
                          time_ns);
    ledger->unseen_blocked_ns = waits->preempted_ns = waits->last_preemption_ns = 0;
    waits->unseen_sleeps = 0;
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
    offcpu->samples_switches = reader->tasks.kernel.functions.count > 1;
    if (!offcpu->samples_switches) { /* reasons need the kernel's names */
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
