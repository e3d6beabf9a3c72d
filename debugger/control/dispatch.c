/* Acting on the typed events of a process. */
#include "common/os/signal_names.h"
#include "debugger/control/debugger_state.h"
#include "debugger/control/signal_notice.h"
#include "debugger/process/loader.h"
#include "debugger/process/probe_faults.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

static void notice_loader(struct debugger *debugger, struct thread *thread)
{
    if (!loader_notice_change(debugger->tracee->process))
        return;
    if (debugger_is_linked(debugger)) {
        breakpoints_await_indirect(debugger);
        return;
    }
    lifecycle_announce_link(debugger);
    breakpoints_resolve_indirect(debugger, thread);
}

/* Returns whether a call made by the debugger has just returned. */
static bool finish_call(struct debugger *debugger, struct thread *thread, uint64_t pc)
{
    struct active_call *call = call_in_thread(debugger, thread);
    if (!call || pc != call->return_address ||
        thread_register(thread, REGISTER_SP) != call->stack_pointer)
        return false;
    call->finished = true;
    thread->pending.holds++;
    return true;
}

/* The thread is about to execute the instruction at `pc`, where there may be breakpoints. */
static void arrive(struct debugger *debugger, struct thread *thread, uint64_t pc)
{
    bool is_repeat = thread->pending.arrived_at == pc || thread_returned_to_breakpoint(thread);
    thread->pending.arrived_at = pc;
    if (pc == thread->timed_wait.pc)
        syscall_end_timed_wait(thread);
    const struct site *site = site_find(debugger->tracee->process, pc);
    if (!site || !site->users || finish_call(debugger, thread, pc) || is_repeat)
        return;
    thread->arrivals++;
    if (pc == debugger->tracee->process->loader_hook)
        notice_loader(debugger, thread);
    child_fates_on_arrival(debugger, thread, pc);
    return_watches_dispatch(debugger, thread, pc);
    breakpoints_dispatch(debugger, thread, pc);
}

static void on_trap(struct debugger *debugger, struct thread *thread,
                    const struct wait_event *event)
{
    if (event->watches)
        NOTIFY(debugger, watchpoint_hit, thread, event->watches)
    /* A system call that was interrupted is not over yet. */
    if (!event->stepped || thread_is_gone(thread) || syscall_will_restart(thread))
        return;
    arrive(debugger, thread, thread_register(thread, REGISTER_PC));
    step_notice(debugger, thread, true);
}

static void on_signal_in_call(struct debugger *debugger, struct active_call *call,
                              const siginfo_t *signal)
{
    int number = signal->si_signo;
    if (debugger->catches[number] && (debugger_signal_is_crash(number) || number == SIGTRAP)) {
        call->fatal_signal = number;
        call->finished = true;
        call->thread->pending.holds++;
    } else {
        call->thread->pending.signal = *signal;
    }
}

bool debugger_announces(const struct debugger *debugger, int signal)
{
    return debugger->announces[signal];
}

void debugger_set_announce(struct debugger *debugger, int signal, bool announces)
{
    debugger->announces[signal] = announces;
}

static void on_uncaught_signal(struct debugger *debugger, struct thread *thread, int number)
{
    if (debugger->withholds[number])
        thread->pending.signal.si_signo = 0;
    if (debugger->announces[number])
        debugger_warn(debugger,
                      error_format("t@%d received signal %s%s", thread->number,
                                   signals_name(number).text,
                                   debugger->withholds[number] ? ", which is dropped" : ""));
}

static void on_own_signal(struct debugger *debugger, struct thread *thread, const siginfo_t *signal)
{
    bool is_handled = false;
    debugger->tracee->last_signal = thread->pending.signal = *signal;
    OBSERVER_FOREACH(each, debugger, signalled)
        is_handled |= each.observer->signalled(each.data, thread, signal);
    if (!is_handled && !debugger->catches[signal->si_signo])
        on_uncaught_signal(debugger, thread, signal->si_signo);
    if (is_handled || !debugger->catches[signal->si_signo])
        return;
    /* Every process in the foreground gets a Ctrl-C, which is to make one stop. */
    if (signal->si_signo == SIGINT && signal->si_code == SI_KERNEL &&
        debugger_process_count(debugger) > 1) {
        thread->pending.signal.si_signo = 0;
        debugger->interrupted = true;
        return;
    }
    struct stop_cause cause = {CAUSE_SIGNAL, .fields = {CAUSE_NUMBER("number", signal->si_signo)}};
    debugger_queue_stop(debugger,
                        &(struct pending_stop){thread, STOP_SIGNAL, cause, .signal = *signal});
}

static void on_signal(struct debugger *debugger, struct thread *thread, const siginfo_t *signal)
{
    bool is_for_tool = false, is_interrupt = signal->si_signo == SIGINT;
    OBSERVER_FOREACH(each, debugger, signal)
        is_for_tool |= each.observer->signal(each.data, thread, signal);
    child_fates_on_signal(debugger, thread, signal);
    struct active_call *call = call_in_thread(debugger, thread);
    if (is_for_tool)
        thread->pending.signal = *signal;
    else if (is_interrupt && debugger->tracee->drops_next_interrupt)
        debugger->tracee->drops_next_interrupt = false;
    else if (is_interrupt && debugger->tracee->call && debugger->catches[SIGINT])
        debugger->interrupted = true;
    else if (call)
        on_signal_in_call(debugger, call, signal);
    else
        on_own_signal(debugger, thread, signal);
}

static void on_exec(struct debugger *debugger, struct thread *thread)
{
    struct process *process = debugger->tracee->process;
    family_end_vfork(debugger, debugger->tracee);
    child_fates_forget(process);
    step_cancel(debugger);
    return_watches_abandon(debugger, NULL);
    debugger->tracee->thread = thread;
    debugger->tracee->phase = TRACEE_LOADING;
    debugger->tracee->exec_count++;
    watch_release(process, ~0U);
    if (debugger->tracee->borrows_memory)
        sites_replant(process);
    debugger->tracee->borrows_memory = false;
    debugger_warn(debugger, loader_start(process));
    NOTIFY(debugger, executed, process)
    lifecycle_link_if_static(debugger);
}

static void on_exiting(struct debugger *debugger, struct thread *thread,
                       const struct wait_event *event)
{
    run_drop_pending(debugger, thread);
    bool is_last = event->voluntary && debugger->tracee->process->thread_count == 1;
    if ((event->ends_process || is_last) && debugger->tracee->phase != TRACEE_EXITING) {
        debugger->tracee->phase = TRACEE_EXITING;
        NOTIFY(debugger, exiting, thread, event->status)
    }
    thread->exit_announced = true;
    NOTIFY(debugger, thread_exiting, thread)
}

static void act_on(struct debugger *debugger, struct thread *thread, const struct wait_event *event)
{
    struct thread *created;
    switch (event->kind) {
    case WAIT_BREAKPOINT:
        probe_faults_notice_hit(thread);
        arrive(debugger, thread, thread_register(thread, REGISTER_PC));
        step_notice(debugger, thread, false);
        break;
    case WAIT_TRAP:
        on_trap(debugger, thread, event);
        break;
    case WAIT_SIGNAL:
        on_signal(debugger, thread, &event->signal);
        break;
    case WAIT_THREAD:
        if ((created = process_thread_by_tid(debugger->tracee->process, event->child)))
            NOTIFY(debugger, thread_created, created)
        break;
    case WAIT_FORK:
        forks_notice(debugger, thread, event);
        break;
    case WAIT_EXEC:
        on_exec(debugger, thread);
        break;
    case WAIT_EXITING:
        on_exiting(debugger, thread, event);
        break;
    case WAIT_SYSCALL_ENTRY:
        NOTIFY(debugger, syscall, thread, true)
        break;
    case WAIT_SYSCALL_EXIT:
        child_fates_on_return(debugger, thread);
        NOTIFY(debugger, syscall, thread, false)
        break;
    case WAIT_NONE:
        break;
    }
}

void dispatch_event(struct debugger *debugger, struct thread *thread)
{
    struct wait_event event = thread->pending.event;
    struct thread *outer = debugger->tracee->event_thread;
    thread->pending.event.kind = WAIT_NONE;
    debugger->tracee->event_thread = thread;
    thread->pending.holds++;
    act_on(debugger, thread, &event);
    if (thread->pending.holds) /* an exec resets the count */
        thread->pending.holds--;
    debugger->tracee->event_thread = outer;
}
