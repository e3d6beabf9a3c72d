/* Resuming threads, collecting their events and stopping them, for runs and for calls. */
#include "common/clock.h"
#include "debugger/control/debugger_state.h"
#include "debugger/process/attach.h"
#include "debugger/process/page_guard.h"
#include "debugger/process/probe_faults.h"
#include "debugger/process/soft_watch.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

/* A stream of events must not starve the other sources of the loop. */
#define LOOP_PERIOD_NS NS_PER_MS

/* An event that comes within this time is not worth sleeping for, as waking a CPU is slow. */
#define QUICK_EVENT_NS (200 * NS_PER_US)

/* The pause after a spin that found nothing, since the spin may have kept the target off a CPU. */
#define SPIN_PAUSE_NS (10 * QUICK_EVENT_NS)

static void arm(struct tracee *tracee)
{
    if (tracee->is_disarmed)
        sites_replant(tracee->process);
    tracee->is_disarmed = false;
}

static void arm_family(struct debugger *debugger)
{
    ARRAY_FOREACH(each, &debugger->family.members)
        arm(*each);
}

/* A call mostly runs alone, so for that the other processes are armed only if they do run. */
void execution_enter(struct debugger *debugger, enum run_state state)
{
    debugger->state = state;
    arm(debugger->tracee);
    if (state == RUN_RUNNING || sites_are_shared(debugger->tracee->process))
        arm_family(debugger);
    ARRAY_FOREACH(each, &debugger->family.members)
        wait_stir((*each)->process);
    job_give_terminal(&debugger->job);
}

void execution_leave(struct debugger *debugger)
{
    execution_drain_family(debugger);
    job_take_terminal(&debugger->job);
    family_remove_ended(debugger);
    if (debugger->tracee->process->ended)
        lifecycle_finish(debugger);
    ARRAY_FOREACH(each, &debugger->family.members) {
        struct tracee *tracee = *each;
        page_guard_lift(tracee->process, NULL);
        if (tracee->is_disarmed || !process_is_live(tracee->process) || !tracee->process->attached)
            continue;
        tracee->is_disarmed = true;
        attach_disarm(tracee->process);
    }
    debugger->state = RUN_IDLE;
}

/* Whether the thread is stopped, and nothing forbids acting on its event or resuming it. */
static bool is_free(const struct debugger *debugger, const struct thread *thread,
                    const struct thread *only)
{
    if (thread_is_running(thread) || thread->pending.holds || (only && thread != only) ||
        step_holds(debugger, thread))
        return false;
    /* It could not be stopped while it waits in the kernel for a child that is stopped. */
    if (thread->lends_memory && thread->halt == HALT_IN_VFORK)
        return false;
    ARRAY_FOREACH(pending, &debugger->pending)
        if (pending->thread == thread)
            return call_in_thread(debugger, thread) != NULL;
    return true;
}

static struct thread *find_event(const struct debugger *debugger, const struct thread *only)
{
    const struct process *process = debugger->tracee->process;
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (thread->pending.event.kind != WAIT_NONE && is_free(debugger, thread, only))
            return thread;
    }
    return NULL;
}

void debugger_request_arming(struct debugger *debugger)
{
    ARRAY_FOREACH(each, &debugger->family.members)
        (*each)->needs_arming = true;
}

bool debugger_uses_probes(const struct debugger *debugger)
{
    return !debugger->avoids_probes;
}

void debugger_set_probes(struct debugger *debugger, bool enabled)
{
    debugger->avoids_probes = !enabled;
    debugger_request_arming(debugger);
}

/* As find_event(), but if threads are about to resume, lets observers prepare the process first. */
static struct thread *find_event_or_arm(struct debugger *debugger, const struct thread *only)
{
    struct tracee *tracee = debugger->tracee;
    struct process *process = tracee->process;
    struct thread *thread;
    while (!(thread = find_event(debugger, only)) && !only && process_is_live(process) &&
           (tracee->needs_arming || tracee->armed_thread_number != process->last_thread_number)) {
        tracee->needs_arming = false;
        tracee->armed_thread_number = process->last_thread_number;
        NOTIFY(debugger, arming, process)
    }
    return thread;
}

/* Returns whether there is now nothing to do but wait. */
static bool resume_threads(struct debugger *debugger, const struct thread *only)
{
    struct process *process = debugger->tracee->process;
    process->traces_syscalls = false;
    OBSERVER_FOREACH(each, debugger, wants_syscalls)
        process->traces_syscalls |= each.observer->wants_syscalls(each.data);
    size_t first = soft_watch_first_thread(process);
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread =
            process->threads[first ? (first + index) % process->thread_count : index];
        if (!is_free(debugger, thread, only))
            continue;
        enum soft_readiness readiness = soft_watch_prepare(thread, step_is_in(debugger, thread));
        if (readiness == SOFT_WAITS)
            continue;
        if (readiness == SOFT_CHANGED)
            return false;
        soft_watch_resume(thread, step_prepare(debugger, thread));
        /* A thread that has stopped again may have changed the other threads, and their list. */
        if (!thread_is_running(thread))
            return false;
    }
    return true;
}

static void run_loop(struct debugger *debugger, int timeout_ms)
{
    debugger_warn(debugger, loop_run_once(debugger->loop, timeout_ms));
    debugger->pacing.loop_due_ns = clock_now_ns() + LOOP_PERIOD_NS;
}

/* Takes every status that is ready, since the kernel always offers the same thread first. */
static bool collect_ready(struct process *process)
{
    bool found = wait_collect(process, false);
    if (found && (process->thread_count > 1 || process->host->router.processes.count > 1))
        while (wait_collect(process, false))
            continue;
    return found;
}

/* Keeps looking for a short while if the last event came quickly. It does not yield, since a busy
 * neighbour would then keep the CPU for a whole time slice. */
static bool collect_soon(struct debugger *debugger)
{
    uint64_t now_ns = clock_now_ns();
    if (!debugger->pacing.waiting_since_ns)
        debugger->pacing.waiting_since_ns = now_ns;
    uint64_t quick_until_ns = debugger->pacing.waiting_since_ns + QUICK_EVENT_NS;
    bool spins = debugger->pacing.events_are_quick && now_ns >= debugger->pacing.spin_allowed_ns;
    while (!collect_ready(debugger->tracee->process)) {
        if (!spins)
            return false;
        if (clock_now_ns() >= quick_until_ns) {
            debugger->pacing.events_are_quick = false;
            debugger->pacing.spin_allowed_ns = quick_until_ns + SPIN_PAUSE_NS;
            return false;
        }
    }
    debugger->pacing.events_are_quick = clock_now_ns() < quick_until_ns;
    debugger->pacing.waiting_since_ns = 0;
    return true;
}

/* A wait that was restarted has its whole time limit again, so it is interrupted when its first
 * deadline has passed, which ends it. Returns how long to sleep at most. */
static int end_overdue_waits(const struct process *process, int timeout_ms)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (!thread->timed_wait.pc || !thread_is_running(thread) || thread->halt == HALT_JOB ||
            thread->pending.is_in_call)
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

/* Acts on one event of the current process, or resumes its threads. Returns whether there is now
 * nothing to do for it but wait. */
static bool serve(struct debugger *debugger, const struct thread *only)
{
    if (debugger->tracee->is_disarmed)
        arm_family(debugger);
    if (debugger->tracee->process->ended)
        family_end_vfork(debugger, debugger->tracee);
    struct thread *thread = find_event_or_arm(debugger, only);
    if (thread)
        dispatch_event(debugger, thread);
    return !thread && resume_threads(debugger, only);
}

/* The same for the process whose turn it is. Returns whether all of them wait. */
static bool serve_next(struct debugger *debugger)
{
    struct wait_router *router = &debugger->host.router;
    struct process *process = wait_take_stirred(router) ?: debugger->tracee->process;
    DEBUGGER_VISIT(debugger, process);
    if (!serve(debugger, NULL) && process_is_live(process))
        wait_stir(process);
    return !router->first_stirred && !process->ended;
}

void execution_advance(struct debugger *debugger, struct thread *only, int timeout_ms)
{
    if (clock_now_ns() >= debugger->pacing.loop_due_ns) {
        run_loop(debugger, 0);
        return;
    }
    if (!(only ? serve(debugger, only) : serve_next(debugger)) || collect_soon(debugger))
        return;
    ARRAY_FOREACH(each, &debugger->family.members)
        timeout_ms = end_overdue_waits((*each)->process, timeout_ms);
    run_loop(debugger, timeout_ms);
}

void execution_start_threads(struct debugger *debugger)
{
    if (!find_event_or_arm(debugger, NULL))
        resume_threads(debugger, NULL);
}

bool execution_stop_family(struct debugger *debugger)
{
    bool any_ran = false;
    ARRAY_FOREACH(each, &debugger->family.members) {
        struct process *process = (*each)->process;
        if (process_is_live(process) && process_has_running_thread(process)) {
            process_interrupt_threads(process);
            any_ran = true;
        }
    }
    for (size_t index = 0; any_ran && index < debugger->family.members.count; index++)
        process_await_threads(debugger->family.members.items[index]->process);
    return any_ran;
}

bool execution_hold(struct debugger *debugger)
{
    OBSERVER_FOREACH(each, debugger, wants_family_held)
        if (each.observer->wants_family_held(each.data))
            return execution_stop_family(debugger);
    return execution_stop_threads(debugger);
}

bool execution_stop_threads(struct debugger *debugger)
{
    bool any_ran =
        debugger_is_live(debugger) && process_has_running_thread(debugger->tracee->process);
    if (any_ran)
        process_stop_threads(debugger->tracee->process);
    return any_ran;
}

/* A hit of a breakpoint is dropped: the thread makes it again when it resumes, if it still can. */
void execution_stop_and_drain(struct debugger *debugger)
{
    execution_stop_threads(debugger);
    for (size_t index = 0;
         debugger_is_live(debugger) && index < debugger->tracee->process->thread_count;) {
        struct thread *thread = debugger->tracee->process->threads[index++];
        enum wait_kind kind = thread->pending.event.kind;
        if (kind == WAIT_BREAKPOINT) {
            thread->pending.event.kind = WAIT_NONE;
            probe_faults_notice_hit(thread);
        }
        if (kind == WAIT_THREAD || kind == WAIT_FORK || kind == WAIT_EXEC || kind == WAIT_EXITING) {
            dispatch_event(debugger, thread);
            execution_stop_threads(debugger);
            index = 0;
        }
    }
}

/* A condition that is tested on the way may make a call, which can start the others again. */
void execution_drain_family(struct debugger *debugger)
{
    execution_stop_family(debugger);
    do {
        TRACEE_FOREACH(each, debugger)
        {
            DEBUGGER_VISIT(debugger, each->process);
            execution_stop_and_drain(debugger);
        }
    } while (execution_stop_family(debugger));
}
