/* The signal engine: a CPU timer for each thread. Each sample weighs the CPU time that the thread
 * has used since its previous one. */
#include "common/clock.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/stacks/stack_capture.h"

#define STANDBY_INTERVAL_NS (10 * NS_PER_MS)

/* Under the global lock, and valid while the thread is enrolled. */
struct clock_thread {
    timer_t timer;
    bool has_timer;
};

HOOKS_DEFINE_STATE_OF(clock)

static void arm_timer(struct library_thread *thread)
{
    const struct thread_enrolment *enrolment = &thread->enrolment;
    uint64_t interval_ns = enrolment->slot->flags & CONTROL_THREAD_CLOCKED
                               ? library.control.settings.clock_interval_ns
                               : STANDBY_INTERVAL_NS;
    struct timespec interval = clock_timespec(enrolment->is_timer_suspended ? 0 : interval_ns);
    if (clock_of(thread)->has_timer &&
        timer_settime(clock_of(thread)->timer, 0, &(struct itimerspec){interval, interval}, NULL))
        library.control.losses.threads_untimed++;
}

static void create_timer(struct library_thread *thread)
{
    struct clock_thread *state = clock_of(thread);
    uint32_t engine = library.control.settings.clock;
    state->has_timer = false;
    if (engine == CONTROL_CLOCK_OFF)
        return;
    if (engine == CONTROL_CLOCK_SIGNALS)
        atomic_fetch_or(&thread->enrolment.slot->flags, CONTROL_THREAD_CLOCKED);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = CONTROL_CLOCK_SIGNAL,
                             .sigev_value.sival_ptr = &library,
                             ._sigev_un._tid = thread->tid};
    /* Without the handler, the first signal would kill the target. */
    state->has_timer = library.signals.installed &&
                       timer_create(thread_cpu_clock(thread->tid), &event, &state->timer) == 0;
    if (state->has_timer)
        arm_timer(thread);
    else if (thread_read_cpu_ns(thread->tid) != 0)
        library.control.losses.threads_untimed++;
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
    struct control_thread *slot = library.control.settings.clock == CONTROL_CLOCK_SIGNALS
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
    slots_fill(slot, library.connection->process, control_other_threads_tid(library.process.pid),
               cpu_ns);
    library.process.other_threads = slot;
}

static void leave_standby(struct library_thread *thread)
{
    control_thread_claim_cpu(thread->slot, clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    thread->slot->signals_since_ns = clock_now_ns();
    atomic_fetch_or(&thread->slot->flags, CONTROL_THREAD_CLOCKED);
    GLOBAL_LOCK_SCOPE();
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

static void take_sample(struct library_thread *thread, const ucontext_t *context)
{
    uint32_t stack = NODE_ROOT;
    bool is_wanted = library_is_recording();
    if (is_wanted) {
        thread_record_name(thread, &thread->handler_stream);
        stack = stack_capture_interrupted(thread, skip_unstarted_handlers(context));
    }
    /* The time is read first. If the debugger stops the thread between the two readings, it claims
     * the CPU time itself, so none is recorded with a time on the wrong side of the stop. */
    uint64_t time_ns = clock_now_ns();
    uint64_t cpu_ns =
        control_thread_claim_cpu(thread->slot, clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    if (is_wanted && cpu_ns > 0)
        STREAM_WRITE(&thread->handler_stream, clock, time_ns, .stack = stack, .cpu_ns = cpu_ns);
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
    if (flags & CONTROL_THREAD_CLOCKED)
        take_sample(thread, context);
    else if (flags & CONTROL_THREAD_WANTS_SIGNALS)
        leave_standby(thread);
    thread->in_handler = false;
}

static bool record_unattributed(struct library_thread *writer, pid_t tid, uint64_t cpu_ns)
{
    if (cpu_ns == 0 || !library_is_recording())
        return false;
    struct stream *stream = &writer->stream;
    stream_set_context(stream, stream->process, (uint32_t)tid);
    STREAM_WRITE(stream, clock, clock_now_ns(), .cpu_ns = cpu_ns);
    stream_set_context(stream, stream->process, (uint32_t)writer->tid);
    return true;
}

/* Records, with no stack, the CPU time of a thread that no sample has weighed yet. */
static void flush_slot(struct library_thread *writer, struct control_thread *slot, pid_t tid)
{
    if (slot->flags & CONTROL_THREAD_CLOCKED)
        record_unattributed(writer, tid, control_thread_claim_cpu(slot, thread_read_cpu_ns(tid)));
}

static void flush_thread(struct library_thread *writer)
{
    flush_slot(writer, writer->slot, writer->tid);
}

static void flush_process(struct library_thread *writer)
{
    GLOBAL_LOCK_SCOPE();
    struct control_thread *others = library.process.other_threads;
    uint64_t process_ns = others ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0, threads_ns = 0;
    for (struct library_thread *each = library.threads; each; each = each->next) {
        if (thread_is_enrolled(each)) {
            flush_slot(writer, each->enrolment.slot, each->tid);
            threads_ns += each->enrolment.slot->accounted_cpu_ns;
        }
    }
    uint64_t others_ns =
        others ? control_claim_other_threads_cpu(others, process_ns, threads_ns) : 0;
    if (record_unattributed(writer, 0, others_ns))
        control_count_unsampled(&library.control.losses, others_ns);
}

static uint32_t install_handler(void)
{
    static const struct signals_timers timers = {handle_expiry, arm_timer};
    if (library.control.settings.clock != CONTROL_CLOCK_OFF)
        signals_install(&timers);
    return 0;
}

const struct library_hooks clock_hooks = {
    .open = install_handler,
    .start = account_for_other_threads,
    .enrol = create_timer,
    .withdraw = delete_timer,
    .thread_start = flush_thread,
    .thread_end = flush_thread,
    .flush = flush_process,
};
