/*
 * The ring engine. Switch records tell exactly how long each thread ran, and a sample weighs what
 * its thread has run since the last one, as in the signal engine. So totals are right even if
 * samples are lost.
 *
 * Where the library samples by signals, the engine stands by for the processes that lack it. A
 * process that runs Python moves to signals, since only the library can read its frames in time.
 */
#include "collector/recording/library_control.h"
#include "collector/recording/usage.h"
#include "collector/sources/kernel/brief_threads.h"
#include "collector/sources/kernel/kernel_reader.h"
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/units.h"

enum {
    /* A thread moves to signals once this many of its stacks, and one in fifty, were cut. */
    TOLERATED_CUT_STACKS = 3,
    TOLERATED_CUT_SHARE = 50,
    /* See charge(). */
    FIRST_INTERVALS = 4,
    KEPT_INTERVALS = 16,
    /* See slow_down_if_flooded(). */
    SLOW_INTERVAL_NS = 10 * NS_PER_MS,
    WINDOW_NS = 100 * NS_PER_MS,
    KEPT_PER_LOST = 3,
    RECENT_WINDOWS = 16,
    TOLERATED_WINDOWS = 2,
    /* See add_cost_of_switches(). */
    SWITCHES_PER_READING = 100,
    MOST_NS_PER_SWITCH = 20 * NS_PER_US,
};

struct clock_engine {
    struct kernel_reader *reader;
    struct ring_source *source;
    struct ring_source *slow_source; /* disabled, until it takes the other's place; or NULL */
    uint64_t interval_ns;
    struct ring_source *fast_source; /* takes the place of `source` while `is_fast`; or NULL */
    struct brief_threads brief;
    bool is_fast;
    bool sees_kernel;
    bool stands_by;
    bool has_sampled, has_told_of_python;
    struct {
        uint64_t start_ns, lost_before, samples;
        unsigned flooded; /* a bit for each of the RECENT_WINDOWS */
    } window;
};

struct thread_clock {
    bool is_running;
    uint64_t since_ns;   /* the start of the running time that is not in `pending_ns` yet */
    uint64_t pending_ns; /* run, and not yet written */
    uint64_t lost;       /* the rings' losses at the last sample */
    bool has_allowance;
    uint64_t allowance_ns; /* the most that the next sample may weigh, when some go unseen */
    uint64_t samples, cut_samples;
    const struct control_thread *slot; /* once it has been asked to move to signals */
    bool has_moved;
    bool is_left_to_library; /* by an engine that stands by */
    bool is_new;             /* it began, or called exec, while it was recorded */
    uint64_t written_ns;     /* since then */
    uint32_t last_stack;
    bool is_in_kernel, was_in_kernel; /* at the sample that is being charged; at `last_stack` */
    uint64_t switches;                /* since the scheduler's clock for the thread was read */
    uint64_t scheduler_ns; /* that clock as far as it is accounted for, or 0 before a reading */
    uint64_t held_ns;      /* for `last_stack`, and not yet written; see write_sample() */
};

static struct thread_clock *clock_of(struct task_thread *thread)
{
    return tasks_state(thread, TASK_STATE_CLOCK, sizeof(struct thread_clock));
}

static void write_clock(struct clock_engine *engine, struct task_thread *thread, uint32_t stack,
                        uint64_t cpu_ns, uint64_t time_ns)
{
    engine->brief.window.cpu_ns += cpu_ns;
    clock_of(thread)->written_ns += cpu_ns;
    bool is_split = engine->sees_kernel && stack != NODE_ROOT;
    if (cpu_ns > 0)
        STREAM_WRITE(tasks_stream(&engine->reader->tasks, thread), clock, time_ns, .stack = stack,
                     .cpu_ns = cpu_ns, .is_split = is_split,
                     .system_ns = is_split && clock_of(thread)->was_in_kernel ? cpu_ns : 0);
}

/* Moves the running time up to `time_ns` into `pending_ns`. */
static void advance(const struct clock_engine *engine, struct task_thread *thread, uint64_t time_ns)
{
    struct thread_clock *clock = clock_of(thread);
    bool counts = clock->is_running && !clock->has_moved && !clock->is_left_to_library;
    uint64_t moved_ns =
        clock->slot && clock->slot->tid == thread->tid ? clock->slot->signals_since_ns : 0;
    if (moved_ns != 0 && moved_ns <= time_ns) {
        clock->has_moved = true;
        time_ns = moved_ns;
    }
    if (counts && time_ns > clock->since_ns && kernel_reader_records(engine->reader, thread)) {
        clock->pending_ns += time_ns - clock->since_ns;
        clock->scheduler_ns += clock->scheduler_ns ? time_ns - clock->since_ns : 0;
    }
    clock->since_ns = time_ns;
}

static void end_thread(void *state, struct task_thread *thread, uint64_t time_ns)
{
    struct clock_engine *engine = state;
    struct thread_clock *clock = clock_of(thread);
    advance(engine, thread, time_ns);
    /* No later sample will weigh what the thread has run since its last one. */
    uint64_t last_ns = engine->is_fast ? MIN(clock->pending_ns, BRIEF_INTERVAL_NS) : 0;
    write_clock(engine, thread, clock->last_stack, clock->held_ns + last_ns, time_ns);
    write_clock(engine, thread, NODE_ROOT, clock->pending_ns - last_ns, time_ns);
    if (clock->is_new && !clock->is_left_to_library)
        brief_threads_note_end(&engine->brief, clock->written_ns, engine->interval_ns);
    clock->pending_ns = clock->held_ns = 0;
    clock->last_stack = NODE_ROOT;
    clock->is_new = false;
}

static struct control_thread *find_slot(struct control_block *control, pid_t tid)
{
    LIBRARY_FOREACH_SLOT(slot, control)
        if (slot->tid == tid)
            return slot;
    return NULL;
}

static bool moves_to_signals(const struct clock_engine *engine, const struct task_process *process)
{
    return process->has_library && task_python_runs(&process->python) &&
           engine->reader->request.control && !engine->reader->recording->plan.timer_obstacle;
}

/* Asks the thread to move, unless it began with signals. It is sampled here until it has moved. */
static void ask_to_move(struct clock_engine *engine, struct task_thread *thread)
{
    struct thread_clock *clock = clock_of(thread);
    struct control_thread *slot = find_slot(engine->reader->request.control, thread->tid);
    if (!slot || ((slot->flags & CONTROL_THREAD_CLOCKED) && !slot->signals_since_ns))
        return;
    slot->flags |= CONTROL_THREAD_WANTS_SIGNALS | CONTROL_THREAD_MOVES_PROCESS;
    clock->slot = slot;
    if (!engine->has_told_of_python)
        kernel_reader_warn(engine->reader,
                           "Python's frames can be read only from inside, so Python moved to the "
                           "signal engine after its first samples, with a sample every %s; "
                           "`--python off` or `collector python off` keeps the ring engine",
                           units_format_time(MAX(engine->interval_ns, usage_tick_ns())).text);
    engine->has_told_of_python = true;
}

/* A program's library also accounts for the time from the exec until it was loaded. */
static void look_for_library(struct clock_engine *engine, struct task_thread *thread)
{
    struct thread_clock *clock = clock_of(thread);
    bool moves = !engine->stands_by && moves_to_signals(engine, thread->process);
    if (moves && !clock->slot && !clock->is_left_to_library)
        ask_to_move(engine, thread);
    clock->is_left_to_library =
        (engine->stands_by && thread->process->has_library) || (moves && !clock->slot);
    if (clock->is_left_to_library)
        clock->pending_ns = 0;
}

static void begin_thread(void *state, struct task_thread *thread, uint64_t time_ns)
{
    look_for_library(state, thread);
    clock_of(thread)->since_ns = time_ns;
    clock_of(thread)->scheduler_ns = clock_of(thread)->switches = 0;
}

static void follow(void *state, struct task_thread *thread, const struct ring_record *record)
{
    struct thread_clock *clock = clock_of(thread);
    if (record->kind == RING_SWITCH_IN)
        clock->is_running = false; /* in case its switch out was lost */
    if (record->kind == RING_FORK) {
        clock->is_new = true;
    } else if (record->kind == RING_EXEC) {
        end_thread(state, thread, record->time_ns);
        *clock =
            (struct thread_clock){.is_running = true, .since_ns = record->time_ns, .is_new = true};
    } else if (record->kind == RING_SWITCH_IN || record->kind == RING_SWITCH_OUT) {
        advance(state, thread, record->time_ns);
        clock->is_running = record->kind == RING_SWITCH_IN;
        clock->switches += clock->is_running;
    }
    look_for_library(state, thread);
}

/* Judges a stack that ran off the copy. False if it is the library's own signal stack. */
static bool note_cut_stack(struct clock_engine *engine, struct task_thread *thread,
                           const struct ring_sample *sample)
{
    struct thread_clock *clock = clock_of(thread);
    struct control_block *control = engine->reader->request.control;
    struct control_thread *slot = control ? find_slot(control, thread->tid) : NULL;
    if (slot && sample->stack.address - slot->private_start < slot->private_size)
        return false;
    /* An empty copy is a fault on a new page of the stack, which a signal could not sample. */
    if (slot && sample->stack.size > 0 && ++clock->cut_samples >= TOLERATED_CUT_STACKS &&
        clock->cut_samples * TOLERATED_CUT_SHARE >= clock->samples) {
        slot->flags |= CONTROL_THREAD_WANTS_SIGNALS;
        clock->slot = slot;
    }
    return true;
}

static uint64_t present_interval_ns(const struct clock_engine *engine)
{
    return engine->is_fast ? BRIEF_INTERVAL_NS : engine->interval_ns;
}

static struct ring_source *present_source(const struct clock_engine *engine)
{
    return engine->is_fast ? engine->fast_source : engine->source;
}

/* Brief threads are all sampled at the same ages, so weighing only the time before each sample
 * would favour what they do late. Their samples get half of the time on either side. */
static void write_sample(struct clock_engine *engine, struct task_thread *thread, uint32_t stack,
                         uint64_t weight_ns, uint64_t time_ns)
{
    struct thread_clock *clock = clock_of(thread);
    bool is_centred = engine->is_fast && clock->is_new;
    uint64_t earlier_ns = is_centred && clock->held_ns ? MIN(weight_ns, BRIEF_INTERVAL_NS) / 2 : 0;
    write_clock(engine, thread, clock->last_stack, clock->held_ns + earlier_ns, time_ns);
    clock->last_stack = stack;
    clock->was_in_kernel = clock->is_in_kernel;
    clock->held_ns = is_centred ? weight_ns - earlier_ns : 0;
    write_clock(engine, thread, stack, is_centred ? 0 : weight_ns, time_ns);
}

/*
 * If samples were lost, or the kernel's code cannot be sampled, part of the pending time was not
 * spent in this stack. Samples then weigh one interval each on average, and the remainder has no
 * stack. A thread has a timer on each CPU and shares it with its siblings, so samples come
 * unevenly. For that reason the first sample may weigh FIRST_INTERVALS, and up to KEPT_INTERVALS
 * are carried over to later samples.
 */
static void charge(struct clock_engine *engine, struct task_thread *thread, uint32_t stack,
                   uint64_t time_ns)
{
    struct thread_clock *clock = clock_of(thread);
    uint64_t lost = rings_lost(engine->reader->rings, RING_LANE_STACKS);
    uint64_t interval_ns = present_interval_ns(engine);
    uint64_t weight_ns = clock->pending_ns, kept_ns = KEPT_INTERVALS * interval_ns;
    if (!engine->sees_kernel || lost != clock->lost) {
        clock->allowance_ns = MIN(clock->allowance_ns, kept_ns) +
                              (clock->has_allowance ? 1 : FIRST_INTERVALS) * interval_ns;
        clock->has_allowance = true;
        weight_ns = MIN(weight_ns, clock->allowance_ns);
        clock->allowance_ns -= weight_ns;
    }
    uint64_t unweighed_ns = clock->pending_ns - weight_ns;
    clock->pending_ns = engine->sees_kernel ? 0 : MIN(unweighed_ns, kept_ns);
    clock->lost = lost;
    write_clock(engine, thread, NODE_ROOT, unweighed_ns - clock->pending_ns, time_ns);
    write_sample(engine, thread, stack, weight_ns, time_ns);
}

/* Reading the kernel's names takes long, so an engine that stands by puts it off. */
static void prepare_for_samples(struct clock_engine *engine)
{
    engine->has_sampled = true;
    if (engine->sees_kernel)
        kernel_symbols_load(&engine->reader->tasks.kernel);
    else
        kernel_reader_warn(engine->reader, "system time is <Unattributed>: the ring engine sees it "
                                           "only if kernel.perf_event_paranoid is 1 or less");
}

static void take_sample(void *context, const struct ring_record *record)
{
    struct clock_engine *engine = context;
    struct kernel_reader *reader = engine->reader;
    engine->window.samples++;
    struct task_thread *thread = kernel_reader_sampled_thread(reader, record);
    if (!thread)
        return;
    struct thread_clock *clock = clock_of(thread);
    clock->is_left_to_library = false; /* a thread's slot may come after its first records */
    look_for_library(engine, thread);
    if (clock->is_left_to_library)
        return;
    if (!engine->has_sampled)
        prepare_for_samples(engine);
    if (engine->stands_by && !clock->samples && reader->request.control)
        recording_take_over_clock(reader->request.control, thread->process->pid);
    if (!clock->is_running && !clock->has_moved) /* it was running before any switch was seen */
        clock->pending_ns += MIN(present_interval_ns(engine), record->time_ns - clock->since_ns);
    advance(engine, thread, record->time_ns);
    clock->is_running = true;
    clock->is_in_kernel = record->sample.in_kernel;
    if (clock->has_moved)
        return;
    enum unwind_status status = tasks_unwind(&reader->tasks, thread, &record->sample, true);
    clock->samples++;
    if (status == UNWIND_OUTSIDE_STACK && !note_cut_stack(engine, thread, &record->sample))
        return; /* its weight goes to the next sample */
    charge(engine, thread, tasks_intern(&reader->tasks, thread, status, record->time_ns),
           record->time_ns);
    if (engine->stands_by || !moves_to_signals(engine, thread->process))
        kernel_reader_note_no_python(reader, thread, NO_PYTHON_IN_CLOCK);
}

/* Whether the ring engine could run, by trying its smallest form on this process. */
static struct error *probe_ring_engine(bool *sees_kernel)
{
    struct kernel_event event = kernel_event_software("the ring engine", PERF_COUNT_SW_CPU_CLOCK);
    TRY(kernel_event_probe(&event));
    *sees_kernel = !event.exclude_kernel;
    struct rings *rings;
    static const uint64_t least[RING_LANE_COUNT] = {[RING_LANE_TASKS] = 1, [RING_LANE_STACKS] = 1};
    TRY(rings_create((struct rings_target){0}, least, &rings));
    rings_destroy(rings);
    return NULL;
}

static struct error *choose_engine(const struct settings *settings, const struct program *program,
                                   struct recording_plan *plan, const struct notifier *notifier)
{
    bool is_auto = settings->engine == SETTINGS_ENGINE_AUTO;
    bool is_needed =
        settings->engine == SETTINGS_ENGINE_RING || (is_auto && plan->library_obstacle);
    bool is_better = is_auto && plan->timer_obstacle;
    bool is_faster = is_auto && settings->profile_interval_ns < usage_tick_ns();
    if (!is_needed && !is_better && is_faster && settings->python && program->is_python) {
        notifier_send(notifier, NOTICE_INFORMATION,
                      "sampling every %s, the kernel's tick, since only the signal engine can read "
                      "Python's frames",
                      units_format_time(usage_tick_ns()).text);
        return NULL;
    }
    if (!is_needed && !is_better && !is_faster)
        return NULL;
    bool sees_kernel = false;
    AUTO_ERROR struct error *error = probe_ring_engine(&sees_kernel);
    if (error && is_needed && is_auto)
        return error_of_kind(ERROR_UNAVAILABLE,
                             "libcollector.so cannot enter the program, as %s: %s",
                             plan->library_obstacle, error->message);
    if (error && is_needed)
        return TAKE(error);
    plan->clock_from_outside = is_needed || (!error && (sees_kernel || is_better));
    if (is_auto && (is_needed || (is_better && !error)))
        notifier_send(notifier,
                      plan->filters.forbidden || is_better ? NOTICE_INFORMATION : NOTICE_PROGRESS,
                      "profiling from outside the program, as %s",
                      plan->library_obstacle ?: plan->timer_obstacle);
    return NULL;
}

static struct error *plan(struct data_source *source)
{
    struct kernel_reader *reader = source->kernel;
    struct recording_plan *plan = &reader->recording->plan;
    TRY(choose_engine(reader->settings, &reader->recording->program, plan,
                      reader->recording->notifier));
    plan->ring_engine_stands_by = !plan->clock_from_outside &&
                                  reader->settings->engine == SETTINGS_ENGINE_AUTO &&
                                  (reader->settings->follow || plan->is_running);
    source->is_idle = !plan->clock_from_outside && !plan->ring_engine_stands_by;
    if (source->is_idle)
        return NULL;
    /* The ring holds 25 ms of samples. A larger one would only crowd the CPU's caches. */
    uint64_t samples = 25 * NS_PER_MS / reader->settings->profile_interval_ns;
    kernel_needs_lane(&reader->needs, RING_LANE_STACKS,
                      MAX(samples * RINGS_STACK_BYTES, 4 * MEGABYTE));
    reader->needs.switches = true;
    reader->needs.rings_are_essential |= plan->clock_from_outside;
    return NULL;
}

static struct error *start(struct data_source *source)
{
    struct kernel_reader *reader = source->kernel;
    struct clock_engine *engine = source->state;
    engine->stands_by = !reader->recording->plan.clock_from_outside;
    if (engine->stands_by && !reader->rings) {
        reader->recording->plan.ring_engine_stands_by = false;
        source->is_idle = true;
        return NULL;
    }
    ARRAY_PUSH(&reader->observers,
               (struct thread_observer){follow, begin_thread, end_thread, engine});
    struct kernel_event event = kernel_event_software("the ring engine", PERF_COUNT_SW_CPU_CLOCK);
    TRY(kernel_event_probe(&event));
    engine->reader = reader;
    engine->interval_ns = reader->settings->profile_interval_ns;
    engine->sees_kernel = !event.exclude_kernel;
    if (!engine->stands_by)
        prepare_for_samples(engine);
    struct ring_request request = {.event = &event,
                                   .lane = RING_LANE_STACKS,
                                   .period = engine->interval_ns,
                                   .stack_bytes = RINGS_STACK_BYTES,
                                   .paused = reader->paused,
                                   .kernel_frames = true,
                                   .consume = take_sample,
                                   .context = engine};
    TRY(rings_open(reader->rings, &request, &engine->source));
    request.paused = true;
    request.period = BRIEF_INTERVAL_NS;
    if (engine->interval_ns > BRIEF_INTERVAL_NS) /* The engine can do without it. */
        error_destroy(rings_open(reader->rings, &request, &engine->fast_source));
    request.period = SLOW_INTERVAL_NS;
    return engine->interval_ns < SLOW_INTERVAL_NS
               ? rings_open(reader->rings, &request, &engine->slow_source)
               : NULL;
}

/*
 * Beside many busy threads, a reader with no privilege gets too little CPU time to empty the rings.
 * Fewer samples that all arrive then tell more. A new period would not reach the threads that have
 * inherited the event, hence the second source. One stall of the reader spoils only one window.
 */
static void slow_down_if_flooded(struct clock_engine *engine)
{
    uint64_t time_ns = engine->reader->drained_ns;
    if (!engine->slow_source || time_ns - engine->window.start_ns < WINDOW_NS)
        return;
    uint64_t lost = ring_source_count(engine->source).lost;
    bool is_flooded = KEPT_PER_LOST * (lost - engine->window.lost_before) > engine->window.samples;
    unsigned flooded = (engine->window.flooded << 1 | is_flooded) % (1U << RECENT_WINDOWS);
    engine->window = (typeof(engine->window)){time_ns, lost, 0, flooded};
    if (__builtin_popcount(flooded) <= TOLERATED_WINDOWS)
        return;
    kernel_reader_warn(engine->reader,
                       "the collector could not keep up with a sample every %s, and went on with "
                       "one every %s",
                       units_format_time(engine->interval_ns).text,
                       units_format_time(SLOW_INTERVAL_NS).text);
    ring_source_enable(engine->source, false);
    engine->source = TAKE(engine->slow_source);
    engine->interval_ns = SLOW_INTERVAL_NS;
    ring_source_enable(engine->source, kernel_reader_listens(engine->reader));
}

/* The scheduler charges a thread for its wakeup and for part of the switch, which come before the
 * record of the switch. For a thread that runs for 100 us at a time that is several percent. */
static void add_cost_of_switches(struct clock_engine *engine, struct task_thread *thread)
{
    struct thread_clock *clock = clock_of(thread);
    struct procfs_schedule schedule;
    if (clock->switches < SWITCHES_PER_READING || clock->has_moved || clock->is_left_to_library ||
        !kernel_reader_records(engine->reader, thread) ||
        !procfs_read_schedule(thread->process->pid, thread->tid, &schedule))
        return;
    uint64_t since_drain_ns = clock_now_ns() - engine->reader->drained_ns;
    advance(engine, thread, engine->reader->drained_ns);
    clock->scheduler_ns = clock->scheduler_ns ?: schedule.cpu_ns;
    if (schedule.cpu_ns > clock->scheduler_ns + since_drain_ns) {
        uint64_t cost_ns = MIN(schedule.cpu_ns - clock->scheduler_ns - since_drain_ns,
                               clock->switches * MOST_NS_PER_SWITCH);
        clock->pending_ns += cost_ns;
        clock->scheduler_ns += cost_ns;
    }
    clock->switches = 0;
}

static void adapt_interval(struct clock_engine *engine)
{
    bool is_fast = engine->fast_source && brief_threads_need_fast_samples(
                                              &engine->brief, engine->reader->drained_ns,
                                              rings_lost(engine->reader->rings, RING_LANE_STACKS));
    if (is_fast != engine->is_fast) {
        ring_source_enable(present_source(engine), false);
        engine->is_fast = is_fast;
        ring_source_enable(present_source(engine), kernel_reader_listens(engine->reader));
    }
    if (!is_fast)
        slow_down_if_flooded(engine);
}

static void service(void *state)
{
    struct clock_engine *engine = state;
    TASKS_FOREACH_THREAD(thread, &engine->reader->tasks)
        add_cost_of_switches(engine, thread);
    adapt_interval(engine);
}

static void set_state(void *state, bool paused UNUSED, bool stopped UNUSED)
{
    struct clock_engine *engine = state;
    ring_source_enable(present_source(engine), kernel_reader_listens(engine->reader));
}

const struct data_source_type ring_engine_source = {.kinds = DATA_CLOCK,
                                                    .state_size = sizeof(struct clock_engine),
                                                    .plan = plan,
                                                    .start = start,
                                                    .set_state = set_state,
                                                    .service = service};
