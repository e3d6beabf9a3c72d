#include "libcollector/timer.h"

#include "common/clock.h"
#include "libcollector/guard.h"
#include "libcollector/stack.h"

#define STANDBY_INTERVAL_NS (10 * NS_PER_MS)

/* The kernel's encoding, which pthread_getcpuclockid would give if the pthread_t were known. */
static clockid_t cpu_clock_of(pid_t tid)
{
    enum { SCHEDULER_TIME = 2, PER_THREAD = 4 };
    return (clockid_t)(~(uint32_t)tid << 3 | PER_THREAD | SCHEDULER_TIME);
}

uint64_t timer_read_cpu_ns(pid_t tid)
{
    return clock_read_ns(cpu_clock_of(tid));
}

static void arm(const struct thread_enrolment *enrolment, const struct control_thread *slot)
{
    uint64_t interval_ns = slot->flags & CONTROL_THREAD_CLOCKED
                               ? library.control.settings.clock_interval_ns
                               : STANDBY_INTERVAL_NS;
    struct timespec interval = clock_timespec(enrolment->is_timer_suspended ? 0 : interval_ns);
    timer_settime(enrolment->timer, 0, &(struct itimerspec){interval, interval}, NULL);
}

void timer_start(struct thread *thread)
{
    struct thread_enrolment *enrolment = &thread->enrolment;
    uint32_t engine = library.control.settings.clock;
    if (engine == CONTROL_CLOCK_OFF)
        return;
    if (engine == CONTROL_CLOCK_SIGNALS)
        atomic_fetch_or(&enrolment->slot->flags, CONTROL_THREAD_CLOCKED);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = CONTROL_CLOCK_SIGNAL,
                             .sigev_value.sival_ptr = &library,
                             ._sigev_un._tid = thread->tid};
    enrolment->has_timer = timer_create(cpu_clock_of(thread->tid), &event, &enrolment->timer) == 0;
    if (enrolment->has_timer)
        arm(enrolment, enrolment->slot);
    else if (timer_read_cpu_ns(thread->tid) != 0)
        library.control.losses.threads_untimed++;
}

void timer_stop(struct thread *thread)
{
    if (thread->enrolment.has_timer)
        timer_delete(thread->enrolment.timer);
    if (library.process.rest)
        library.process.rest->accounted_cpu_ns += thread->enrolment.slot->accounted_cpu_ns;
}

void timer_start_rest(void)
{
    struct control_thread *rest = library.control.settings.clock == CONTROL_CLOCK_SIGNALS
                                      ? slots_claim(&library.session->slots)
                                      : NULL;
    if (!rest)
        return;
    uint64_t cpu_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (struct thread *each = library.threads; each; each = each->next)
        if (thread_is_enrolled(each))
            cpu_ns -= MIN(cpu_ns, MAX(timer_read_cpu_ns(each->tid),
                                      (uint64_t)each->enrolment.slot->accounted_cpu_ns));
    rest->private_size = 0;
    slots_fill(rest, library.session->process, control_rest_tid(library.process.pid), cpu_ns);
    library.process.rest = rest;
}

void timer_stop_rest(void)
{
    if (library.process.rest)
        TAKE(library.process.rest)->tid = 0;
}

void timer_suspend(struct thread *thread, bool suspended)
{
    if (!thread || thread->enrolment.is_timer_suspended == suspended)
        return;
    GUARDED();
    if (!thread_is_enrolled(thread) || !thread->enrolment.has_timer || !library_owns_memory())
        return;
    thread->enrolment.is_timer_suspended = suspended;
    arm(&thread->enrolment, thread->enrolment.slot);
}

static void leave_standby(struct thread *thread)
{
    control_thread_claim_cpu(thread->slot, clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    thread->slot->signals_since_ns = clock_now_ns();
    atomic_fetch_or(&thread->slot->flags, CONTROL_THREAD_CLOCKED);
    GUARDED();
    if (thread_is_enrolled(thread))
        arm(&thread->enrolment, thread->slot);
}

/* Signals that are due together, such as those of the target's own CPU timer, are delivered on top
 * of each other. A handler that has not begun has used no time. */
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

static void take_sample(struct thread *thread, const ucontext_t *context)
{
    uint32_t stack = NODE_ROOT;
    bool is_wanted = library_is_recording();
    if (is_wanted) {
        thread_record_name(thread, &thread->clock);
        stack = stack_capture_interrupted(thread, skip_unstarted_handlers(context));
    }
    /* Should a stop fall between the next two lines, the debugger takes the weight. */
    uint64_t time_ns = clock_now_ns();
    uint64_t cpu_ns =
        control_thread_claim_cpu(thread->slot, clock_read_ns(CLOCK_THREAD_CPUTIME_ID));
    if (is_wanted && cpu_ns > 0)
        STREAM_WRITE(&thread->clock.stream, clock, time_ns, .stack = stack, .cpu_ns = cpu_ns);
}

void timer_handle_expiry(const ucontext_t *context)
{
    struct thread *thread = library_thread;
    if (!thread || !thread_hold(thread, &thread->sampling)) {
        thread = thread && thread->busy ? NULL : thread_attach();
        if (!thread || !thread_hold(thread, &thread->sampling))
            return;
    }
    uint32_t flags = thread->slot->flags;
    if (flags & CONTROL_THREAD_CLOCKED)
        take_sample(thread, context);
    else if (flags & CONTROL_THREAD_WANTS_SIGNALS)
        leave_standby(thread);
    thread->sampling = false;
}

static bool record_unattributed(struct thread *writer, pid_t tid, uint64_t cpu_ns)
{
    if (cpu_ns == 0 || !library_is_recording())
        return false;
    struct stream *stream = &writer->events.stream;
    stream_set_context(stream, stream->process, (uint32_t)tid);
    STREAM_WRITE(stream, clock, clock_now_ns(), .cpu_ns = cpu_ns);
    stream_set_context(stream, stream->process, (uint32_t)writer->tid);
    return true;
}

static void settle(struct thread *writer, struct control_thread *slot, pid_t tid)
{
    if (slot->flags & CONTROL_THREAD_CLOCKED)
        record_unattributed(writer, tid, control_thread_claim_cpu(slot, timer_read_cpu_ns(tid)));
}

void timer_settle(struct thread *writer)
{
    settle(writer, writer->slot, writer->tid);
}

void timer_settle_process(struct thread *writer)
{
    GUARDED();
    struct control_thread *rest = library.process.rest;
    uint64_t process_ns = rest ? clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) : 0, threads_ns = 0;
    for (struct thread *each = library.threads; each; each = each->next) {
        if (thread_is_enrolled(each)) {
            settle(writer, each->enrolment.slot, each->tid);
            threads_ns += each->enrolment.slot->accounted_cpu_ns;
        }
    }
    uint64_t rest_ns = rest ? control_claim_rest(rest, process_ns, threads_ns) : 0;
    if (record_unattributed(writer, 0, rest_ns))
        control_count_unsampled(&library.control.losses, rest_ns);
}
