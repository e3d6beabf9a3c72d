/* Acting on the typed events of a process. */
#include "debugger/events/hooks.h"
#include "debugger/process/loader.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

static void notice_loader(struct debugger *debugger, struct thread *thread)
{
    if (!loader_notice_change(debugger->process))
        return;
    if (debugger->is_linked) {
        breakpoints_await_indirect(debugger);
        return;
    }
    lifecycle_announce_link(debugger);
    breakpoints_resolve_indirect(debugger, thread);
}

/* Returns whether that was the end of a call made by the debugger. */
static bool finish_call(struct debugger *debugger, struct thread *thread, uint64_t pc)
{
    struct active_call *call = call_in_thread(debugger, thread);
    if (!call || pc != call->return_address ||
        thread_register(thread, REGISTER_SP) != call->stack_pointer)
        return false;
    call->finished = true;
    thread->holds++;
    return true;
}

/* The thread is about to execute the instruction at `pc`, where there may be breakpoints. */
static void arrive(struct debugger *debugger, struct thread *thread, uint64_t pc)
{
    bool is_repeat = thread->arrived_at == pc || thread_returned_to_breakpoint(thread);
    thread->arrived_at = pc;
    if (pc == thread->timed_wait.pc)
        syscall_end_timed_wait(thread);
    const struct site *site = site_find(debugger->process, pc);
    if (!site || !site->users || finish_call(debugger, thread, pc) || is_repeat)
        return;
    thread->arrivals++;
    if (pc == debugger->process->loader_hook)
        notice_loader(debugger, thread);
    return_watches_dispatch(debugger, thread, pc);
    breakpoints_dispatch(debugger, thread, pc);
}

static void on_trap(struct debugger *debugger, struct thread *thread,
                    const struct wait_event *event)
{
    if (event->watches)
        watch_events_dispatch(debugger, thread, event->watches);
    /* A system call that was interrupted is not over yet. */
    if (!event->stepped || thread->gone || syscall_will_restart(thread))
        return;
    arrive(debugger, thread, thread_register(thread, REGISTER_PC));
    step_notice(debugger, thread, true);
}

static enum signal_claim find_claim(struct debugger *debugger, struct thread *thread,
                                    const siginfo_t *signal)
{
    enum signal_claim claim = SIGNAL_UNCLAIMED;
    for (size_t index = 0; !claim && index < debugger->subscriptions.count; index++) {
        struct subscription next = debugger->subscriptions.items[index];
        if (next.observer && next.observer->signal)
            claim = next.observer->signal(next.data, thread, signal);
    }
    if (!claim && signal->si_signo == SIGINT && debugger->drops_next_interrupt) {
        debugger->drops_next_interrupt = false;
        return SIGNAL_DISCARD;
    }
    return claim;
}

static void on_signal_in_call(struct debugger *debugger, struct active_call *call,
                              const siginfo_t *signal)
{
    int number = signal->si_signo;
    if (debugger->catches[number] && (debugger_signal_is_crash(number) || number == SIGTRAP)) {
        call->fatal_signal = number;
        call->finished = true;
        call->thread->holds++;
    } else {
        call->thread->signal = *signal;
    }
}

static void on_signal(struct debugger *debugger, struct thread *thread, const siginfo_t *signal)
{
    enum signal_claim claim = find_claim(debugger, thread, signal);
    struct active_call *call = call_in_thread(debugger, thread);
    if (claim) {
        if (claim == SIGNAL_DELIVER)
            thread->signal = *signal;
    } else if (debugger->call && signal->si_signo == SIGINT && debugger->catches[SIGINT]) {
        debugger->interrupted = true;
    } else if (call) {
        on_signal_in_call(debugger, call, signal);
    } else {
        debugger->last_signal = thread->signal = *signal;
        if (!process_events_signal(debugger, thread, signal) && debugger->catches[signal->si_signo])
            debugger_report(
                debugger,
                (struct report){.thread = thread, .reason = STOP_SIGNAL, .signal = *signal});
    }
}

static void on_fork(struct debugger *debugger, struct thread *thread,
                    const struct wait_event *event)
{
    NOTIFY(debugger, forked, thread, event->child)
    if (debugger->follows_child && !debugger->call && !debugger->child_to_follow &&
        debugger->depth) {
        debugger->child_to_follow = event->child;
        debugger->child_shares_memory = event->shares_memory;
    } else {
        process_release_child(thread, event);
    }
}

static void on_exec(struct debugger *debugger, struct thread *thread)
{
    struct process *process = debugger->process;
    step_cancel(debugger);
    return_watches_abandon(debugger, NULL);
    debugger->thread = thread;
    debugger->is_linked = false;
    debugger->exec_count++;
    watch_release(process, ~0U);
    if (debugger->borrows_memory)
        sites_replant(process);
    debugger->borrows_memory = false;
    debugger_warn(debugger, loader_start(process));
    NOTIFY(debugger, executed, process)
    lifecycle_link_if_static(debugger);
}

static void on_exiting(struct debugger *debugger, struct thread *thread,
                       const struct wait_event *event)
{
    execution_drop_reports(debugger, thread);
    bool is_last = event->voluntary && debugger->process->thread_count == 1;
    if ((event->ends_process || is_last) && !debugger->end_announced) {
        debugger->end_announced = true;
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
        if ((created = process_thread_by_tid(debugger->process, event->child)))
            NOTIFY(debugger, thread_created, created)
        break;
    case WAIT_FORK:
        on_fork(debugger, thread, event);
        break;
    case WAIT_EXEC:
        on_exec(debugger, thread);
        break;
    case WAIT_EXITING:
        on_exiting(debugger, thread, event);
        break;
    case WAIT_SYSCALL_ENTRY:
    case WAIT_SYSCALL_EXIT:
        syscall_events_dispatch(debugger, thread, event->kind == WAIT_SYSCALL_ENTRY);
        break;
    case WAIT_NONE:
        break;
    }
}

void dispatch_event(struct debugger *debugger, struct thread *thread)
{
    struct wait_event event = thread->event;
    struct thread *outer = debugger->event_thread;
    thread->event.kind = WAIT_NONE;
    debugger->event_thread = thread;
    thread->holds++;
    act_on(debugger, thread, &event);
    if (thread->holds) /* an exec clears them */
        thread->holds--;
    debugger->event_thread = outer;
}
