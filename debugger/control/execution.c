/* Running the target until the user is to get control.
 *
 * A thread stops for an event and is resumed as soon as that has been acted on; the others never
 * notice. Only a report for the user or for a `when` body stops them all. */
#include "common/clock.h"
#include "common/os/procfs.h"
#include "debugger/events/hooks.h"
#include "debugger/process/attach.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

/* A stream of events must not starve the other sources of the loop. */
#define LOOP_PERIOD_NS NS_PER_MS

/* An event that comes within this time is not worth sleeping for, as waking a CPU is slow. */
#define QUICK_EVENT_NS (200 * NS_PER_US)

/* After spinning in vain, perhaps on the very CPU that the target was waiting for. */
#define SPIN_REST_NS (10 * QUICK_EVENT_NS)

void execution_enter(struct debugger *debugger)
{
    if (debugger->depth++)
        return;
    if (debugger->is_disarmed)
        attach_rearm(debugger->process);
    debugger->is_disarmed = false;
    job_give_terminal(&debugger->job);
}

void execution_leave(struct debugger *debugger)
{
    if (debugger->depth == 1) {
        execution_settle(debugger);
        job_take_terminal(&debugger->job);
        if (debugger->process->ended)
            lifecycle_finish(debugger);
        debugger->is_disarmed = debugger_is_live(debugger) && debugger->process->attached;
        if (debugger->is_disarmed)
            attach_disarm(debugger->process);
    }
    debugger->depth--;
}

static bool is_free(const struct debugger *debugger, const struct thread *thread,
                    const struct thread *only)
{
    if (thread->running || thread->holds || (only && thread != only))
        return false;
    ARRAY_FOREACH(report, &debugger->reports)
        if (report->thread == thread)
            return call_in_thread(debugger, thread) != NULL;
    return true;
}

static struct thread *find_event(const struct debugger *debugger, const struct thread *only)
{
    const struct process *process = debugger->process;
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (thread->event.kind != WAIT_NONE && is_free(debugger, thread, only))
            return thread;
    }
    return NULL;
}

/* Returns whether there is now nothing to do but wait. */
static bool resume_threads(struct debugger *debugger, const struct thread *only)
{
    struct process *process = debugger->process;
    process->traces_syscalls = syscall_events_wanted(debugger);
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (!is_free(debugger, thread, only))
            continue;
        thread_resume(thread, step_prepare(debugger, thread));
        if (!thread->running) /* it, the others or their list may have changed */
            return false;
    }
    return true;
}

static void run_loop(struct debugger *debugger, int timeout_ms)
{
    debugger_warn(debugger, loop_run_once(debugger->loop, timeout_ms));
    debugger->loop_due_ns = clock_now_ns() + LOOP_PERIOD_NS;
}

/* Takes every status that is ready, since the kernel always offers the same thread first. */
static bool collect_ready(struct process *process)
{
    bool found = wait_collect(process, false);
    if (found && process->thread_count > 1)
        while (wait_collect(process, false))
            continue;
    return found;
}

/* Keeps looking for a short while if the last event came quickly. It does not yield, since a busy
 * neighbour would then keep the CPU for a whole time slice. */
static bool collect_soon(struct debugger *debugger)
{
    uint64_t now_ns = clock_now_ns();
    if (!debugger->waiting_since_ns)
        debugger->waiting_since_ns = now_ns;
    uint64_t quick_until_ns = debugger->waiting_since_ns + QUICK_EVENT_NS;
    bool spins = debugger->events_are_quick && now_ns >= debugger->spin_allowed_ns;
    while (!collect_ready(debugger->process)) {
        if (!spins)
            return false;
        if (clock_now_ns() >= quick_until_ns) {
            debugger->events_are_quick = false;
            debugger->spin_allowed_ns = quick_until_ns + SPIN_REST_NS;
            return false;
        }
    }
    debugger->events_are_quick = clock_now_ns() < quick_until_ns;
    debugger->waiting_since_ns = 0;
    return true;
}

/* A wait that was restarted has its whole time limit again, so it is interrupted when its first
 * deadline has passed, which ends it. Returns how long to sleep at most. */
static int end_overdue_waits(struct debugger *debugger, int timeout_ms)
{
    const struct process *process = debugger->process;
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (!thread->timed_wait.pc || !thread->running || thread->halt == HALT_JOB ||
            call_in_thread(debugger, thread))
            continue;
        uint64_t now_ns = clock_now_ns(), deadline_ns = thread->timed_wait.deadline_ns;
        if (now_ns >= MAX(deadline_ns, thread->timed_wait.checked_ns + LOOP_PERIOD_NS)) {
            thread_stop(thread);
            syscall_check_timed_wait(thread);
            thread->timed_wait.checked_ns = clock_now_ns();
            return 0;
        }
        int left_ms = (int)MIN((MAX(deadline_ns, now_ns) - now_ns) / NS_PER_MS + 1, INT_MAX);
        timeout_ms = timeout_ms < 0 ? left_ms : MIN(timeout_ms, left_ms);
    }
    return timeout_ms;
}

void execution_advance(struct debugger *debugger, struct thread *only, int timeout_ms)
{
    if (clock_now_ns() >= debugger->loop_due_ns) {
        run_loop(debugger, 0);
        return;
    }
    struct thread *thread = find_event(debugger, only);
    if (thread)
        dispatch_event(debugger, thread);
    else if (resume_threads(debugger, only) && !collect_soon(debugger))
        run_loop(debugger, end_overdue_waits(debugger, timeout_ms));
}

bool execution_stop_threads(struct debugger *debugger)
{
    bool any_ran = false;
    for (size_t index = 0; debugger_is_live(debugger) && index < debugger->process->thread_count;
         index++)
        any_ran |= debugger->process->threads[index]->running;
    if (any_ran)
        process_stop_threads(debugger->process);
    return any_ran;
}

/* A hit of a breakpoint is dropped: the thread makes it again when it resumes, if it still can. */
void execution_settle(struct debugger *debugger)
{
    execution_stop_threads(debugger);
    for (size_t index = 0; debugger_is_live(debugger) && index < debugger->process->thread_count;) {
        struct thread *thread = debugger->process->threads[index++];
        enum wait_kind kind = thread->event.kind;
        if (kind == WAIT_BREAKPOINT)
            thread->event.kind = WAIT_NONE;
        if (kind == WAIT_THREAD || kind == WAIT_FORK || kind == WAIT_EXEC || kind == WAIT_EXITING) {
            dispatch_event(debugger, thread);
            execution_stop_threads(debugger);
            index = 0;
        }
    }
}

static struct report take_report(struct debugger *debugger, size_t index)
{
    struct report report = debugger->reports.items[index];
    ARRAY_REMOVE(&debugger->reports, index);
    return report;
}

void execution_drop_reports(struct debugger *debugger, const struct thread *thread)
{
    for (size_t index = debugger->reports.count; index-- > 0;)
        if (debugger->reports.items[index].thread == thread)
            free(take_report(debugger, index).message);
}

/* Runs the action of the first report that is not for a stop, and drops those of handlers that
 * have been deleted. Returns false if there is no such report. */
static bool act_on_report(struct debugger *debugger)
{
    size_t index = 0;
    struct handler *handler = NULL;
    for (; index < debugger->reports.count; index++) {
        int id = debugger->reports.items[index].handler;
        handler = handler_find(debugger, id);
        if (id && (!handler || handler->action != HANDLER_STOP))
            break;
    }
    if (index == debugger->reports.count)
        return false;
    struct report report = take_report(debugger, index);
    AUTO_FREE char *message = report.message;
    execution_stop_threads(debugger);
    if (!handler || report.thread->gone)
        return true;
    debugger->thread = report.thread;
    debugger->stop.thread = report.thread;
    debugger->stop.signal = report.signal;
    debugger->stop.hidden_inline_frames = debugger->stop_hidden_inline_frames =
        debugger->acting_hidden_frames = report.hidden_inline_frames;
    process_touch(debugger->process);
    report.thread->holds++;
    NOTIFY(debugger, held)
    NOTIFY(debugger, handler_fired, handler, report.thread, message)
    NOTIFY(debugger, released)
    report.thread->holds--;
    debugger->acting_hidden_frames = 0;
    if ((handler = handler_find(debugger, report.handler)) && handler->is_temporary)
        handler_delete(handler);
    return true;
}

static void merge_report(struct debugger *debugger, struct stop *stop, const struct report *report)
{
    if (report->reason == STOP_SIGNAL)
        stop->signal = report->signal;
    if (stop->reason != STOP_SIGNAL && (report->reason != STOP_STEP || !stop->reason))
        stop->reason = report->reason;
    if (report->returned_from)
        stop->returned_from = report->returned_from;
    stop->hidden_inline_frames = MIN(stop->hidden_inline_frames, report->hidden_inline_frames);
    if (report->message) {
        AUTO_FREE char *earlier = stop->message;
        stop->message = earlier ? string_format("%s\n%s", earlier, report->message)
                                : string_copy(report->message);
    }
    struct handler *handler = handler_find(debugger, report->handler);
    if (handler)
        handler->caused_stop = true;
}

/* One stop shows all the reports of one thread. Those of others come at the next resumption. */
static void stop_for_reports(struct debugger *debugger)
{
    struct thread *thread = debugger->reports.items[0].thread;
    struct stop stop = {.hidden_inline_frames = UINT_MAX};
    for (size_t index = 0; index < debugger->reports.count;) {
        if (debugger->reports.items[index].thread != thread) {
            index++;
            continue;
        }
        struct report report = take_report(debugger, index);
        merge_report(debugger, &stop, &report);
        free(report.message);
    }
    if (stop.reason == STOP_SIGNAL) {
        thread->signal.si_signo = 0;
        debugger->signalled_thread = thread->number;
    }
    debugger->thread = thread;
    debugger_set_stop(debugger, stop);
}

bool execution_has_interrupt(const struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        const struct wait_event *event = &process->threads[index]->event;
        if (event->kind == WAIT_SIGNAL && event->signal.si_signo == SIGINT)
            return true;
    }
    AUTO_FREE char *pending = procfs_status_field(process_live_tid(process), "ShdPnd");
    return pending && strtoull(pending, NULL, 16) & 1U << (SIGINT - 1);
}

static bool wants_control(const struct debugger *debugger)
{
    return debugger->reports.count || debugger->interrupted || debugger->termination_signal;
}

/* Returns false if the reasons to stop turned out to have gone with their threads. */
static bool try_to_stop(struct debugger *debugger)
{
    execution_stop_threads(debugger);
    process_notice_kills(debugger->process);
    execution_settle(debugger);
    if (!debugger_is_live(debugger) || debugger->child_to_follow || act_on_report(debugger) ||
        !debugger->thread || !wants_control(debugger))
        return false;
    if (debugger->reports.count) {
        stop_for_reports(debugger);
    } else {
        /* The program may have got its own copy of the Ctrl-C. */
        debugger->drops_next_interrupt =
            debugger->catches[SIGINT] && execution_has_interrupt(debugger->process);
        debugger_set_stop(debugger, (struct stop){.reason = STOP_INTERRUPTED});
    }
    return true;
}

static void run_until_stop(struct debugger *debugger)
{
    while (debugger_is_live(debugger)) {
        if (debugger->is_held)
            NOTIFY(debugger, released)
        debugger->is_held = false;
        process_free_gone_threads(debugger->process);
        if (debugger->child_to_follow)
            lifecycle_follow_child(debugger);
        else if (act_on_report(debugger))
            continue;
        else if (wants_control(debugger) && try_to_stop(debugger))
            return;
        else if (debugger_is_live(debugger) && !debugger->reports.count)
            execution_advance(debugger, NULL, debugger->interrupted ? 1 : -1);
    }
}

/* dbx drops a caught signal. Dropping a fault that nothing has mended would only raise it again,
 * and abort() does not take no for an answer, so those two are delivered. */
static bool must_deliver_caught_signal(const struct debugger *debugger)
{
    const siginfo_t *signal = &debugger->stop.signal;
    return signal->si_signo == SIGABRT ||
           (debugger_signal_is_crash(signal->si_signo) && signal->si_code > 0 &&
            debugger->process->write_count == debugger->write_count_at_stop);
}

static void choose_signal(struct debugger *debugger, int signal)
{
    struct thread *signalled =
        process_thread_by_number(debugger->process, debugger->signalled_thread);
    debugger->signalled_thread = 0;
    if (signalled &&
        (signal ? signal == debugger->stop.signal.si_signo && signalled == debugger->thread
                : must_deliver_caught_signal(debugger)))
        debugger->last_signal = signalled->signal = debugger->stop.signal;
    else if (signal && debugger->thread)
        debugger->last_signal = debugger->thread->signal =
            (siginfo_t){.si_signo = signal, .si_code = SI_USER};
}

static void forget_causes(struct debugger *debugger)
{
    ARRAY_FOREACH(handler, &debugger->handlers)
        (*handler)->caused_stop = false;
}

static void delete_spent_handlers(struct debugger *debugger)
{
    for (size_t index = debugger->handlers.count; index-- > 0;) {
        struct handler *handler = debugger->handlers.items[index];
        if (handler->caused_stop && handler->is_temporary)
            handler_delete(handler);
    }
}

void execution_run(struct debugger *debugger, int signal)
{
    breakpoints_compact(debugger);
    forget_causes(debugger);
    choose_signal(debugger, signal);
    execution_enter(debugger);
    NOTIFY(debugger, resuming)
    if (debugger_is_live(debugger))
        process_continue_job(debugger->process);
    if (debugger->thread && debugger->stop.reason != STOP_NONE)
        step_automatically(debugger, debugger->thread, debugger->stop.hidden_inline_frames);
    run_until_stop(debugger);
    step_cancel(debugger);
    debugger->is_held = false;
    execution_leave(debugger);
    run_loop(debugger, 0);
    debugger->interrupted = false;
    if (debugger_is_live(debugger)) {
        debugger->write_count_at_stop = debugger->process->write_count;
        NOTIFY(debugger, stopped, &debugger->stop)
    }
    delete_spent_handlers(debugger);
}

struct error *execution_check(const struct debugger *debugger)
{
    TRY(debugger_require_live(debugger));
    if (debugger->depth)
        return error_format("the program goes on by itself after a handler; \"stop\" it first");
    return NULL;
}

struct error *debugger_continue(struct debugger *debugger, int signal)
{
    TRY(execution_check(debugger));
    execution_run(debugger, signal);
    return NULL;
}
