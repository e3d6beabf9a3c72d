/* One run of the target: from a resumption by the user to the stop or end that follows.
 *
 * A thread stops for an event and is resumed as soon as that has been acted on; the others never
 * notice. Only a pending stop, for the user or for an action, stops them all. */
#include "common/log.h"
#include "debugger/control/debugger_state.h"
#include "debugger/control/step.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/thread_control.h"

void debugger_queue_stop(struct debugger *debugger, const struct pending_stop *pending)
{
    if (pending->thread && !thread_is_gone(pending->thread))
        thread_stop(pending->thread);
    if (!pending->thread || thread_is_gone(pending->thread))
        return;
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "t@%d has a cause \"%s\" for %s (handler %d)",
                pending->thread->number, pending->cause.kind,
                pending->is_action ? "an action" : "a stop", pending->cause.handler);
    ARRAY_PUSH(&debugger->pending, *pending)->cause = stop_cause_copy(&pending->cause);
}

void debugger_request_stop(struct debugger *debugger, struct thread *thread,
                           const struct stop_cause *cause)
{
    struct pending_stop pending = {.thread = thread, .reason = STOP_HANDLER};
    pending.cause = cause ? *cause : (struct stop_cause){.kind = CAUSE_REQUEST};
    if (thread && debugger->state == RUN_ACTING)
        pending.unentered_inlines = debugger_unentered_inlines(debugger, thread);
    debugger_queue_stop(debugger, &pending);
}

static struct pending_stop take_pending(struct debugger *debugger, size_t index)
{
    struct pending_stop pending = debugger->pending.items[index];
    ARRAY_REMOVE(&debugger->pending, index);
    wait_stir(pending.thread->process);
    return pending;
}

static void drop_pending(struct debugger *debugger, size_t index)
{
    struct pending_stop dropped = take_pending(debugger, index);
    stop_cause_deinit(&dropped.cause);
}

void run_drop_pending(struct debugger *debugger, const struct thread *thread)
{
    for (size_t index = debugger->pending.count; index-- > 0;) {
        const struct thread *own = debugger->pending.items[index].thread;
        if (thread ? own == thread : own->process == debugger->tracee->process)
            drop_pending(debugger, index);
    }
}

void debugger_drop_stops(struct debugger *debugger, int handler)
{
    for (size_t index = debugger->pending.count; index-- > 0;)
        if (debugger->pending.items[index].cause.handler == handler)
            drop_pending(debugger, index);
}

static void act(struct debugger *debugger, const struct pending_stop *pending)
{
    debugger->tracee->thread = pending->thread;
    debugger->stopped = debugger->tracee;
    debugger->stop = (struct stop){.reason = pending->reason,
                                   .thread = pending->thread->number,
                                   .signal = pending->signal,
                                   .unentered_inlines = pending->unentered_inlines};
    process_touch(debugger->tracee->process);
    debugger->state = RUN_ACTING;
    pending->thread->pending.holds++;
    NOTIFY_ALL(debugger, held)
    NOTIFY(debugger, acting, pending->thread, &pending->cause)
    NOTIFY_ALL(debugger, released)
    pending->thread->pending.holds--;
    debugger->state = RUN_RUNNING;
}

/* Returns false if no action is pending. */
static bool act_on_first_action(struct debugger *debugger)
{
    for (size_t index = 0; index < debugger->pending.count; index++) {
        if (!debugger->pending.items[index].is_action)
            continue;
        struct pending_stop pending = take_pending(debugger, index);
        struct tracee *chosen = debugger->chosen;
        family_choose(debugger, pending.thread->process->tracee);
        execution_hold(debugger);
        if (!thread_is_gone(pending.thread))
            act(debugger, &pending);
        family_choose(debugger, chosen);
        stop_cause_deinit(&pending.cause);
        return true;
    }
    return false;
}

/* The thread whose pending stop is to be shown next, or NULL. */
static struct thread *thread_to_show(const struct debugger *debugger)
{
    const struct step_options *options = &debugger->step_options;
    struct thread *first = NULL;
    ARRAY_FOREACH(pending, &debugger->pending) {
        if (pending->reason == STOP_STEP && (options->defers_hits || options->holds_threads ||
                                             (first && first->process != pending->thread->process)))
            return pending->thread;
        if (!first && !step_defers(debugger, pending))
            first = pending->thread;
    }
    return first;
}

size_t debugger_waiting_threads(const struct debugger *debugger)
{
    CLEANUP(table_deinit) struct table threads = {0};
    ARRAY_FOREACH(pending, &debugger->pending)
        table_insert(&threads, (uintptr_t)pending->thread);
    return threads.count;
}

/* One stop has all the causes of one thread. Other threads' causes wait for the next resumption. */
static void stop_for_pending(struct debugger *debugger)
{
    struct thread *thread = thread_to_show(debugger);
    struct tracee *tracee = thread->process->tracee;
    family_choose(debugger, tracee);
    struct stop stop = {.unentered_inlines = UINT_MAX};
    for (size_t index = 0; index < debugger->pending.count;) {
        if (debugger->pending.items[index].thread != thread) {
            index++;
            continue;
        }
        struct pending_stop pending = take_pending(debugger, index);
        if (pending.reason == STOP_SIGNAL)
            stop.signal = pending.signal;
        stop.reason = MAX(stop.reason, pending.reason);
        stop.unentered_inlines = MIN(stop.unentered_inlines, pending.unentered_inlines);
        ARRAY_PUSH(&stop.causes, pending.cause);
    }
    if (stop.reason == STOP_SIGNAL) {
        thread->pending.signal.si_signo = 0;
        tracee->signalled_thread = thread->number;
    }
    tracee->thread = thread;
    debugger_set_stop(debugger, stop);
}

static bool wants_control(const struct debugger *debugger)
{
    return thread_to_show(debugger) || debugger->interrupted || debugger->termination_signal;
}

/* A process may have got its own copy of the Ctrl-C. */
static void drop_copies_of_interrupt(struct debugger *debugger)
{
    TRACEE_FOREACH(each, debugger)
    each->drops_next_interrupt =
        debugger->catches[SIGINT] && process_has_signal(each->process, SIGINT);
}

/* Returns false if no process has a thread left. */
static bool stop_for_interrupt(struct debugger *debugger)
{
    TRACEE_FOREACH(each, debugger)
    if (!debugger->tracee->thread && each->thread)
        family_choose(debugger, each);
    if (debugger->tracee->thread)
        debugger_set_stop(debugger, (struct stop){.reason = STOP_INTERRUPTED});
    return debugger->tracee->thread != NULL;
}

/* Returns false if something must be done first, or the reasons to stop have gone with their
 * threads. */
static bool try_to_stop(struct debugger *debugger)
{
    execution_stop_family(debugger);
    TRACEE_FOREACH(each, debugger)
    process_notice_kills(each->process);
    execution_drain_family(debugger);
    family_remove_ended(debugger);
    if (!debugger_is_live(debugger) || forks_are_due(debugger) || act_on_first_action(debugger) ||
        !wants_control(debugger))
        return false;
    bool is_pending = thread_to_show(debugger);
    if (!is_pending || (debugger->interrupted && debugger_process_count(debugger) > 1))
        drop_copies_of_interrupt(debugger);
    if (is_pending)
        stop_for_pending(debugger);
    return is_pending || stop_for_interrupt(debugger);
}

/* Settles a fork, runs an action, stops, or handles one event. Returns true if it stopped. */
static bool continue_run(struct debugger *debugger, int timeout_ms)
{
    if (debugger->state == RUN_HELD)
        NOTIFY_ALL(debugger, released)
    debugger->state = RUN_RUNNING;
    family_free_departed(debugger);
    process_free_gone_threads(debugger->host.router.first_stirred ?: debugger->tracee->process);
    if (forks_settle(debugger) || act_on_first_action(debugger))
        return false;
    if (wants_control(debugger) && try_to_stop(debugger))
        return true;
    if (debugger_is_live(debugger) && !thread_to_show(debugger))
        execution_advance(debugger, NULL,
                          step_limit_wait(debugger, debugger->interrupted ? 1 : timeout_ms));
    return false;
}

static void end_run(struct debugger *debugger)
{
    debugger->is_stepping = false;
    TRACEE_FOREACH(each, debugger)
    {
        DEBUGGER_VISIT(debugger, each->process);
        step_cancel(debugger);
    }
    execution_leave(debugger);
    debugger_warn(debugger, loop_run_once(debugger->loop, 0));
    debugger->interrupted = false;
    if (!debugger_is_live(debugger))
        return;
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "all threads are stopped, and t@%d is current",
                debugger->stop.thread);
    NOTIFY_ALL(debugger, stopped, &debugger->stop)
    if (debugger_is_live(debugger)) /* What an observer has written is not the user's change. */
        debugger->tracee->write_count_at_stop = debugger->tracee->process->write_count;
}

static bool has_live_process(struct debugger *debugger)
{
    family_remove_ended(debugger);
    return debugger_is_live(debugger);
}

bool debugger_poll(struct debugger *debugger, int timeout_ms)
{
    if (debugger->state != RUN_RUNNING && debugger->state != RUN_HELD) {
        debugger_warn(debugger, loop_run_once(debugger->loop, timeout_ms));
        return false;
    }
    if (has_live_process(debugger) && !continue_run(debugger, timeout_ms) &&
        has_live_process(debugger))
        return false;
    end_run(debugger);
    return true;
}

/* A caught signal is dropped, as in dbx, with two exceptions. A fault would only happen again,
 * unless the user has changed something. abort() raises SIGABRT again if the first has no effect.
 */
static bool must_deliver_caught_signal(const struct debugger *debugger)
{
    const siginfo_t *signal = &debugger->stop.signal;
    const struct tracee *stopped = debugger->stopped ?: debugger->tracee;
    return signal->si_signo == SIGABRT ||
           (debugger_signal_is_crash(signal->si_signo) && signal->si_code > 0 &&
            stopped->process->write_count == stopped->write_count_at_stop);
}

int debugger_signal_to_drop(const struct debugger *debugger)
{
    int number = debugger->stop.signal.si_signo;
    return debugger->stopped && debugger->stopped->signalled_thread &&
                   !debugger->withholds[number] && !must_deliver_caught_signal(debugger)
               ? number
               : 0;
}

static bool delivers_caught_signal(const struct debugger *debugger, const struct thread *signalled,
                                   int signal)
{
    int caught = debugger->stop.signal.si_signo;
    if (signal == SIGNAL_CAUGHT)
        return !debugger->withholds[caught];
    return signal ? signal == caught && signalled == debugger->tracee->thread
                  : must_deliver_caught_signal(debugger);
}

static void choose_signal(struct debugger *debugger, int signal)
{
    struct tracee *tracee = debugger->tracee;
    struct tracee *stopped = debugger->stopped ?: tracee;
    struct thread *signalled =
        process_thread_by_number(stopped->process, stopped->signalled_thread);
    stopped->signalled_thread = 0;
    if (signalled && delivers_caught_signal(debugger, signalled, signal))
        stopped->last_signal = signalled->pending.signal = debugger->stop.signal;
    else if (signal > 0 && tracee->thread)
        tracee->last_signal = tracee->thread->pending.signal =
            (siginfo_t){.si_signo = signal, .si_code = SI_USER};
}

void run_begin(struct debugger *debugger, int signal)
{
    struct tracee *tracee = debugger->tracee;
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "resuming process %d%s", tracee->process->pid,
                tracee->step ? " for a step" : "");
    debugger->is_stepping = tracee->step != NULL;
    debugger_compact(debugger);
    stop_clear_causes(&debugger->stop);
    choose_signal(debugger, signal);
    execution_enter(debugger, RUN_RUNNING);
    NOTIFY_ALL(debugger, resuming)
    if (!debugger_is_live(debugger))
        return;
    process_continue_job(debugger->tracee->process);
    TRACEE_FOREACH(each, debugger)
    {
        DEBUGGER_VISIT(debugger, each->process);
        if (each->thread && debugger->stop.reason != STOP_NONE)
            step_through_lines(debugger, each->thread,
                               debugger_unentered_inlines(debugger, each->thread));
    }
    if (!wants_control(debugger) && debugger->state == RUN_RUNNING)
        execution_start_threads(debugger);
}

struct error *run_check(const struct debugger *debugger)
{
    TRY(debugger_require_live(debugger));
    if (debugger->state == RUN_ACTING)
        return error_of_kind(ERROR_STATE,
                             "the program goes on by itself after a handler; \"stop\" it first");
    return debugger->state == RUN_IDLE
               ? NULL
               : error_of_kind(ERROR_STATE, "the program is running already");
}

struct error *debugger_continue(struct debugger *debugger, int signal)
{
    TRY(run_check(debugger));
    run_begin(debugger, signal);
    return NULL;
}
