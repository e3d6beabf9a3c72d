/* The signal engine: a CPU timer for each thread. Each sample weighs the CPU time that the thread
 * has used since its previous one.
 *
 * CPU timers expire only at the kernel's tick. A new thread is sampled at every tick, since it may
 * end before one interval has passed. Its records say which part of its life they cover, so that
 * the analyzer can place the time after its last sample too. */
#include "common/clock.h"
#include "libcollector/clock/system_share.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/core/handover.h"
#include "libcollector/stacks/stack_capture.h"

#define STANDBY_INTERVAL_NS (10 * NS_PER_MS)
/* A thread is new until it has used this much CPU time. */
#define NEW_THREAD_NS (100 * NS_PER_MS)
/* Shorter than any tick. */
#define NEW_THREAD_INTERVAL_NS (100 * NS_PER_US)
/* A sample that takes this long is slow. See take_sample(). */
#define SLOW_SAMPLE_NS (500 * NS_PER_US)

enum { RUN_PER_SAMPLING = 3 };

/* Under the global lock, and valid while the thread is enrolled. */
struct clock_thread {
    timer_t timer;
    bool has_timer;
    /* The thread itself also changes these two without the lock. */
    _Atomic bool is_new, has_sample;
    /* Only the handler uses these. */
    struct system_share system;
    bool was_slow;        /* the last sample, by the wall clock */
    uint64_t earliest_ns; /* the thread's CPU time before which a slow sample has no successor */
};

HOOKS_DEFINE_STATE_OF(clock)

/* The CPU clock of a new process or program when the library began to set it up. */
static uint64_t startup_end_ns;

static bool set_timer(struct library_thread *thread)
{
    const struct thread_enrolment *enrolment = &thread->enrolment;
    uint64_t interval_ns = enrolment->slot->flags & CONTROL_THREAD_CLOCKED
                               ? library.control.settings.clock_interval_ns
                               : STANDBY_INTERVAL_NS;
    struct itimerspec times = {clock_timespec(interval_ns), clock_timespec(interval_ns)};
    if (clock_of(thread)->is_new)
        times = (struct itimerspec){clock_timespec(NEW_THREAD_INTERVAL_NS), clock_timespec(1)};
    if (enrolment->is_timer_suspended)
        times = (struct itimerspec){0};
    return timer_settime(clock_of(thread)->timer, 0, &times, NULL) == 0;
}

/* If a seccomp filter refuses this, the timer keeps its interval, and samples still weigh right. */
static void arm_timer(struct library_thread *thread)
{
    if (clock_of(thread)->has_timer)
        set_timer(thread);
}

/* The ring engine samples a thread that has no timer. */
static void count_untimed(bool is_filtered)
{
    if (library.control.settings.clock == CONTROL_CLOCK_SIGNALS)
        ++*(is_filtered ? &library.control.losses.threads_filtered
                        : &library.control.losses.threads_untimed);
    handover_request(false);
}

static bool release_timer(struct library_thread *thread)
{
    if (!clock_of(thread)->has_timer || timer_delete(clock_of(thread)->timer) != 0)
        return false;
    clock_of(thread)->has_timer = false;
    count_untimed(false);
    return true;
}

/* Returns 0 or an errno value. */
static int start_timer(struct library_thread *thread)
{
    /* Without the handler, the first signal would kill the target. */
    if (!library.signals.installed || sandbox_forbidden_for(USE_TIMER))
        return EPERM;
    if (!quota_allows_timer())
        return EAGAIN;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = CONTROL_CLOCK_SIGNAL,
                             .sigev_value.sival_ptr = &library,
                             ._sigev_un._tid = thread->tid};
    struct clock_thread *state = clock_of(thread);
    state->has_timer = timer_create(thread_cpu_clock(thread->tid), &event, &state->timer) == 0;
    return state->has_timer && set_timer(thread) ? 0 : errno;
}

static void create_timer(struct library_thread *thread)
{
    struct clock_thread *state = clock_of(thread);
    uint32_t engine = library.control.settings.clock;
    state->has_timer = false;
    state->is_new = false;
    state->has_sample = false;
    state->system = (struct system_share){0};
    state->was_slow = false;
    state->earliest_ns = 0;
    if (engine == CONTROL_CLOCK_OFF)
        return;
    if (handover_is_granted()) {
        atomic_fetch_or(&thread->enrolment.slot->flags, CONTROL_THREAD_OUTSIDE);
        return;
    }
    if (engine == CONTROL_CLOCK_SIGNALS || library.connection->has_moved_to_signals)
        atomic_fetch_or(&thread->enrolment.slot->flags, CONTROL_THREAD_CLOCKED);
    int error = start_timer(thread);
    bool is_gone = error == EINVAL && thread_read_cpu_ns(thread->tid) == 0;
    if (error && !is_gone)
        count_untimed(error != EAGAIN &&
                      (library.sandbox.forbidden || library.sandbox.filter_count > 0));
}

static void delete_timer(struct library_thread *thread)
{
    if (clock_of(thread)->has_timer)
        timer_delete(clock_of(thread)->timer);
    if (library.process.other_threads)
        library.process.other_threads->accounted_cpu_ns += thread->enrolment.slot->accounted_cpu_ns;
}

/* Threads that libc, a runtime or the kernel starts without pthread_create have no timer. One more
 * slot accounts for the process's CPU time that the enrolled threads do not. */
static void account_for_other_threads(void)
{
    struct control_thread *slot =
        library.control.settings.clock == CONTROL_CLOCK_SIGNALS && !handover_is_granted()
            ? slots_claim(&library.connection->slots)
            : NULL;
    if (!slot)
        return;
    uint64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (struct library_thread *each = library.threads; each; each = each->next)
        if (thread_is_enrolled(each))
            cpu_ns -= MIN(cpu_ns, MAX(thread_read_cpu_ns(each->tid),
                                      (uint64_t)each->enrolment.slot->accounted_cpu_ns));
    slot->private_size = 0;
    slots_fill(slot, library.connection->process, control_other_threads_tid(library.identity.pid),
               cpu_ns);
    library.process.other_threads = slot;
}

static void set_new(struct library_thread *thread, bool is_new)
{
    GLOBAL_LOCK_SCOPE();
    clock_of(thread)->is_new = is_new;
    if (thread_is_enrolled(thread))
        arm_timer(thread);
}

static void leave_standby(struct library_thread *thread)
{
    control_thread_claim_cpu(thread->slot, clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    thread->slot->signals_since_ns = clock_now_ns();
    atomic_fetch_or(&thread->slot->flags, CONTROL_THREAD_CLOCKED);
    GLOBAL_LOCK_SCOPE();
    if (thread->slot->flags & CONTROL_THREAD_MOVES_PROCESS)
        thread->connection->has_moved_to_signals = true;
    if (thread_is_enrolled(thread))
        arm_timer(thread);
}

/* Signals that are due together, such as those of the target's own CPU timer, are delivered on top
 * of each other. A handler that is at its first instruction has used no time, so the sample belongs
 * to the code that it interrupted. */
static const ucontext_t *skip_unstarted_handlers(const ucontext_t *context)
{
    for (;;) {
        struct machine_handler_entry entry = machine_handler_entry(context);
        struct sigaction action;
        if (!entry.interrupted || sigaction(entry.number, NULL, &action) != 0 ||
            (uintptr_t)action.sa_handler != entry.pc)
            return context;
        context = entry.interrupted;
    }
}

/* A very deep stack can take longer to read than the interval, which would leave the thread no time
 * to run. So after a slow sample the thread runs RUN_PER_SAMPLING times as long before the next. */
static void take_sample(struct library_thread *thread, const ucontext_t *context)
{
    struct clock_thread *state = clock_of(thread);
    uint64_t used_before_ns = state->was_slow ? clock_read_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    if (state->was_slow && used_before_ns < state->earliest_ns)
        return;
    uint64_t start_ns = clock_now_ns();
    uint32_t stack = NODE_ROOT;
    bool is_wanted = library_is_recording();
    if (is_wanted) {
        thread_record_name(thread, &thread->handler_stream);
        context = skip_unstarted_handlers(context);
        stack = stack_capture_interrupted(thread, context);
    }
    /* The time is read first. If the debugger stops the thread between the two readings, it claims
     * the CPU time itself, so none is recorded with a time on the wrong side of the stop. */
    uint64_t time_ns = clock_now_ns();
    uint64_t used_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct record_clock sample = {.stack = stack,
                                  .cpu_ns = control_thread_claim_cpu(thread->slot, used_ns)};
    if (state->was_slow)
        state->earliest_ns = used_ns + RUN_PER_SAMPLING * (used_ns - used_before_ns);
    state->was_slow = time_ns - start_ns >= SLOW_SAMPLE_NS;
    if (state->is_new && !atomic_exchange(&state->has_sample, true)) {
        sample.part = CLOCK_PART_FIRST;
        sample.tick_ns = library.control.settings.clock_tick_ns;
    }
    system_share_split(&state->system, context, &sample);
    if (is_wanted && sample.cpu_ns > 0)
        stream_write(&thread->handler_stream, RECORD_CLOCK, time_ns, &sample);
    if (state->is_new && used_ns >= NEW_THREAD_NS)
        set_new(thread, false);
}

static void handle_expiry(const ucontext_t *context)
{
    struct library_thread *thread = library_thread;
    if (!thread || !thread_hold(thread, &thread->in_handler)) {
        thread = thread && thread->busy ? NULL : thread_attach();
        if (!thread || !thread_hold(thread, &thread->in_handler))
            return;
    }
    uint32_t flags = thread->slot->flags;
    if (!events_halted(thread->handler_stream.events))
        names_record_title(&thread->handler_stream);
    if (flags & CONTROL_THREAD_CLOCKED)
        take_sample(thread, context);
    else if (flags & CONTROL_THREAD_WANTS_SIGNALS)
        leave_standby(thread);
    thread->in_handler = false;
}

static bool record_unsampled(struct library_thread *writer, pid_t tid, struct record_clock time)
{
    if (time.cpu_ns == 0 || !library_is_recording())
        return false;
    struct stream *stream = &writer->stream;
    stream_set_context(stream, stream->process, (uint32_t)tid);
    stream_write(stream, RECORD_CLOCK, clock_now_ns(), &time);
    stream_set_context(stream, stream->process, (uint32_t)writer->recorded_tid);
    return true;
}

/* Records, with no stack, the CPU time of `thread` that no sample has weighed yet. */
static void flush_slot(struct library_thread *writer, struct library_thread *thread,
                       struct control_thread *slot, enum record_clock_part part)
{
    if (!(slot->flags & CONTROL_THREAD_CLOCKED))
        return;
    struct record_clock time = {
        .cpu_ns = control_thread_claim_cpu(slot, thread_read_cpu_ns(thread->tid)), .part = part};
    if (clock_of(thread)->is_new) {
        clock_of(thread)->has_sample = false;
        time.part = CLOCK_PART_LAST;
        /* The offset in the page is the same wherever the code is loaded. */
        time.routine = thread->routine % ARCH_SMALLEST_PAGE;
    }
    record_unsampled(writer, thread->recorded_tid, time);
}

/* The target's first thread is sampled at the interval from its start, as there is only one. */
static void start_thread(struct library_thread *thread)
{
    bool is_first = thread->tid == library.process.pid;
    bool is_founder = is_first && library.identity.pid == library.control.settings.founder_pid;
    if (!(thread->slot->flags & CONTROL_THREAD_CLOCKED))
        return;
    if (is_first && !is_founder) {
        uint64_t startup_ns = control_thread_claim_cpu(thread->slot, startup_end_ns);
        record_unsampled(thread, thread->recorded_tid,
                         (struct record_clock){.cpu_ns = startup_ns, .part = CLOCK_PART_STARTUP});
    }
    flush_slot(thread, thread, thread->slot, is_founder ? CLOCK_PART_USUAL : CLOCK_PART_COLLECTOR);
    if (!is_founder)
        set_new(thread, true);
}

static void end_thread(struct library_thread *thread)
{
    flush_slot(thread, thread, thread->slot, CLOCK_PART_USUAL);
}

static void flush_process(struct library_thread *writer)
{
    GLOBAL_LOCK_SCOPE();
    struct control_thread *others = handover_is_granted() ? NULL : library.process.other_threads;
    uint64_t process_ns = others ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0, threads_ns = 0;
    for (struct library_thread *each = library.threads; each; each = each->next) {
        if (thread_is_enrolled(each)) {
            flush_slot(writer, each, each->enrolment.slot, CLOCK_PART_USUAL);
            threads_ns += each->enrolment.slot->accounted_cpu_ns;
        }
    }
    uint64_t others_ns =
        others ? control_claim_other_threads_cpu(others, process_ns, threads_ns) : 0;
    if (record_unsampled(writer, 0, (struct record_clock){.cpu_ns = others_ns}))
        control_count_unsampled(&library.control.losses, others_ns);
}

static void note_end_of_startup(void)
{
    if (library.control.settings.clock == CONTROL_CLOCK_SIGNALS)
        startup_end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static uint32_t install_handler(void)
{
    static const struct signals_timers timers = {handle_expiry, arm_timer, release_timer};
    note_end_of_startup();
    if (library.control.settings.clock != CONTROL_CLOCK_OFF)
        signals_install(&timers);
    return 0;
}

const struct library_hooks clock_hooks = {
    .open = install_handler,
    .fork = note_end_of_startup,
    .start = account_for_other_threads,
    .enrol = create_timer,
    .withdraw = delete_timer,
    .thread_start = start_thread,
    .thread_end = end_thread,
    .flush = flush_process,
};
