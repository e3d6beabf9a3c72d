#include "debugger/process/thread_control.h"

#include "common/log.h"
#include "common/os/procfs.h"
#include "common/os/signal_names.h"
#include "debugger/process/probe.h"
#include "debugger/process/probe_thread.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_filters.h"

#include <unistd.h>

void thread_send_signal(struct thread *thread, const siginfo_t *signal)
{
    thread->sent_signal = *signal;
    if (tgkill(thread->process->pid, thread->tid, signal->si_signo) != 0)
        thread_warn(thread, "send a signal to");
}

bool thread_get_signal_mask(const struct thread *thread, uint64_t *mask)
{
    return ptrace_call(PTRACE_GETSIGMASK, thread->tid, sizeof *mask, (uintptr_t)mask) == 0;
}

void thread_set_signal_mask(const struct thread *thread, uint64_t mask)
{
    ptrace_or_warn(thread->process, PTRACE_SETSIGMASK, thread->tid, sizeof mask, (uintptr_t)&mask);
}

int thread_hand_over_signal(struct thread *thread)
{
    int number = thread->pending.signal.si_signo;
    if (!number)
        return 0;
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "passing signal %s to t@%d",
                signals_name(number).text, thread->number);
    if (thread->halt != HALT_SIGNAL) {
        thread_send_signal(thread, &thread->pending.signal);
        number = 0;
    } else if (!thread->kernel_has_signal || number != thread->pending.event.signal.si_signo) {
        ptrace_or_warn(thread->process, PTRACE_SETSIGINFO, thread->tid, 0,
                       (uintptr_t)&thread->pending.signal);
    }
    thread->pending.signal.si_signo = 0;
    thread->pending.restart.may_be_lost = true;
    return number;
}

static void let_run(struct thread *thread, enum __ptrace_request request, int signal)
{
    thread_flush_registers(thread);
    watch_load(thread);
    ptrace_or_warn(thread->process, request, thread->tid, 0, (uintptr_t)signal);
    thread->state = request == PTRACE_SINGLESTEP ? THREAD_STEPPING : THREAD_RUNNING;
    thread->registers_valid = false;
    process_touch(thread->process);
}

static void release_exiting(struct thread *thread)
{
    ptrace_or_warn(thread->process, PTRACE_CONT, thread->tid, 0, 0);
    process_remove_thread(thread->process, thread);
}

void process_release_threads_ended_by_exec(struct process *process)
{
    for (size_t index = process->thread_count; index-- > 0;) {
        struct thread *thread = process->threads[index];
        if (!thread_is_running(thread) && thread->pending.event.kind == WAIT_EXITING &&
            !thread->pending.event.voluntary && !thread->pending.event.ends_process)
            release_exiting(thread);
    }
}

void thread_await_stop(struct thread *thread)
{
    while (thread_is_running(thread)) {
        process_release_threads_ended_by_exec(thread->process);
        wait_collect(thread->process, true);
    }
}

void thread_stop(struct thread *thread)
{
    if (thread_is_running(thread))
        ptrace_or_warn(thread->process, PTRACE_INTERRUPT, thread->tid, 0, 0);
    thread_await_stop(thread);
}

void process_interrupt_threads(struct process *process)
{
    for (size_t index = 0; index < process->thread_count; index++)
        if (thread_is_running(process->threads[index]))
            ptrace_or_warn(process, PTRACE_INTERRUPT, process->threads[index]->tid, 0, 0);
}

void process_stop_threads(struct process *process)
{
    process_interrupt_threads(process);
    process_await_threads(process);
}

void process_await_threads(struct process *process)
{
    /* A copy, because the list changes. Threads that are added meanwhile start out stopped. */
    size_t count = process->thread_count;
    if (!count)
        return;
    AUTO_FREE struct thread **threads = memory_copy(process->threads, count * sizeof *threads);
    for (size_t index = 0; index < count; index++)
        thread_await_stop(threads[index]);
}

void process_notice_kills(struct process *process)
{
    unsigned long message;
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        /* Any request fails for a thread that a kill has woken from its stop. */
        bool is_dying =
            thread->halt != HALT_EXIT &&
            ptrace_or_warn(process, PTRACE_GETEVENTMSG, thread->tid, 0, (uintptr_t)&message) < 0;
        thread->state = is_dying ? THREAD_RUNNING : THREAD_STOPPED;
    }
    while (wait_collect(process, false))
        continue;
    process_stop_threads(process);
}

void thread_leave_kernel(struct thread *thread)
{
    bool is_entering = thread->halt == HALT_ENTERING;
    if (!is_entering && thread->halt != HALT_IN_CALL)
        return;
    /* The usual number for no call is -1, but a seccomp filter may kill the thread for it. If no
     * substitute is known to be safe, the thread makes its own call, which is interrupted if it
     * waits. */
    long substitute = is_entering ? thread_filters_idle_call(thread) : -1;
    long skipped = substitute >= 0 ? syscall_substitute(thread, substitute) : -1;
    ptrace_or_warn(thread->process, PTRACE_INTERRUPT, thread->tid, 0, 0);
    let_run(thread, PTRACE_CONT, 0);
    thread_await_stop(thread);
    if (skipped >= 0 && !thread_is_ending(thread))
        syscall_make_again(thread, skipped);
}

static void step_in_place(struct thread *thread, uint64_t address, bool step)
{
    struct process *process = thread->process;
    thread->pending.arrived_at = address;
    process_stop_threads(process);
    struct site *site = site_find(process, address);
    if (!site || thread_is_gone(thread) || thread->pending.event.kind != WAIT_NONE)
        return;
    site_set_planted(process, site, false);
    let_run(thread, PTRACE_SINGLESTEP, 0);
    thread_await_stop(thread);
    if ((site = site_find(process, address)))
        site_set_planted(process, site, true);
    struct wait_event *event = &thread->pending.event;
    if (thread_register(thread, REGISTER_PC) != address)
        thread->pending.arrived_at = 0;
    if (event->kind == WAIT_TRAP && !step) {
        event->stepped = false;
        event->kind = event->watches ? WAIT_TRAP : WAIT_NONE;
    }
}

static struct site *planted_site(const struct thread *thread, uint64_t address)
{
    struct site *site = site_find(thread->process, address);
    return site && site->planted && site->strategy == SITE_TRAP ? site : NULL;
}

/* The site at the pc that must not be reported again, if there is one. */
static struct site *site_to_pass(struct thread *thread)
{
    uint64_t arrived_at = thread->pending.arrived_at;
    thread->pending.arrived_at = 0;
    if (thread_is_in_kernel(thread))
        return NULL;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    if (!syscall_will_restart(thread))
        return pc == arrived_at ? planted_site(thread, pc) : NULL;
    struct site *site = planted_site(thread, pc - SYSCALL_INSTRUCTION_SIZE);
    if (!site || thread->pending.signal.si_signo)
        return NULL;
    syscall_restart(thread);
    return site;
}

/* Returns whether the thread is still to be resumed. */
static bool pass_site(struct thread *thread, struct site *site, bool step)
{
    if (thread->pending.signal.si_signo) {
        unsigned index = thread->left_breakpoints.count++ % THREAD_LEFT_BREAKPOINTS;
        thread->left_breakpoints.digests[index] = registers_digest(&thread->registers);
        return true;
    }
    switch (displace_begin(thread, site)) {
    case DISPLACED:
        return true;
    case DISPLACE_DONE:
        if (step) {
            thread->pending.event.kind = WAIT_TRAP;
            thread->pending.event.stepped = true;
            thread->pending.event.watches = 0;
            process_touch(thread->process);
        }
        return !step;
    default:
        step_in_place(thread, site->patch.address, step);
        return false;
    }
}

void thread_resume(struct thread *thread, bool step)
{
    if (thread->halt == HALT_EXIT) {
        release_exiting(thread);
        return;
    }
    if (thread->halt == HALT_JOB && !thread->pending.is_in_call) {
        let_run(thread, PTRACE_LISTEN, 0);
        return;
    }
    if (!probe_thread_enter(thread, step))
        return;
    /* The end of a call that was stopped at its start must be seen, as it may be interrupted. */
    bool traces = !step && (thread->process->traces_syscalls || thread->traces_next_call ||
                            thread->pending.restart.is_monitored || thread->halt == HALT_ENTERING);
    if (traces && syscall_will_restart(thread))
        thread->restarting_stack_pointer = thread_register(thread, REGISTER_SP);
    struct site *site = site_to_pass(thread);
    if (site && !pass_site(thread, site, step))
        return;
    int signal = thread_hand_over_signal(thread);
    let_run(thread, step ? PTRACE_SINGLESTEP : traces ? PTRACE_SYSCALL : PTRACE_CONT, signal);
}

bool thread_returned_to_breakpoint(struct thread *thread)
{
    if (!thread->left_breakpoints.count)
        return false;
    uint64_t digest = registers_digest(&thread->registers);
    for (int index = 0; index < THREAD_LEFT_BREAKPOINTS; index++) {
        if (thread->left_breakpoints.digests[index] == digest) {
            thread->left_breakpoints.digests[index] = 0;
            return true;
        }
    }
    return false;
}

static void detach_child(const struct process *process, pid_t child)
{
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "detaching from child %d", child);
    ptrace_or_warn(process, PTRACE_DETACH, child, 0, 0);
}

/* The child of a vfork runs in its parent's memory, so the breakpoints are removed until it calls
 * exec or exits. The other threads stay stopped meanwhile, so that they miss no breakpoint. */
static void release_vfork_child(struct thread *parent, pid_t child)
{
    struct process *process = parent->process;
    process_stop_threads(process);
    sites_lift(process);
    detach_child(process, child);
    if (!thread_is_gone(parent) && parent->pending.event.kind == WAIT_NONE) {
        let_run(parent, PTRACE_CONT, 0);
        thread_await_stop(parent);
    }
    sites_replant(process);
}

static bool has_only_loader_hook(const struct process *process)
{
    ARRAY_FOREACH(site, &sites_holder(process)->sites.all)
        if (site->planted && site->patch.address != process->loader_hook)
            return false;
    return !probes_have_filter(process);
}

void process_release_child(struct thread *parent, const struct wait_event *event)
{
    if (!event->shares_memory)
        sites_clean_child(parent->process, event->child);
    if (event->shares_memory && parent->halt == HALT_IN_VFORK &&
        !has_only_loader_hook(parent->process))
        release_vfork_child(parent, event->child);
    else
        detach_child(parent->process, event->child);
}

static bool has_signal_in(pid_t tid, const char *field, int signal)
{
    AUTO_FREE char *mask = procfs_status_field(tid, field);
    return mask && strtoull(mask, NULL, 16) >> (signal - 1) & 1;
}

bool thread_blocks_signal(const struct thread *thread, int signal)
{
    return has_signal_in(thread->tid, "SigBlk", signal);
}

bool thread_handles_signal(const struct thread *thread, int signal)
{
    return has_signal_in(thread->tid, "SigCgt", signal);
}

bool process_ignores_signal(const struct process *process, int signal)
{
    return has_signal_in(process_live_tid(process), "SigIgn", signal);
}

static struct thread *thread_with_signal(const struct process *process, int signal)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        const struct wait_event *event = &process->threads[index]->pending.event;
        if (event->kind == WAIT_SIGNAL && event->signal.si_signo == signal)
            return process->threads[index];
    }
    return NULL;
}

bool process_has_signal(const struct process *process, int signal)
{
    return thread_with_signal(process, signal) ||
           has_signal_in(process_live_tid(process), "ShdPnd", signal);
}

/* A thread that does not block the signal takes it from the queue before it runs an instruction. */
void process_discard_signal(struct process *process, int signal)
{
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (thread_with_signal(process, signal) || !process_has_signal(process, signal))
            break;
        if (thread->pending.event.kind != WAIT_NONE || thread->pending.signal.si_signo ||
            (thread->halt != HALT_INTERRUPT && thread->halt != HALT_SIGNAL) ||
            thread_blocks_signal(thread, signal))
            continue;
        let_run(thread, PTRACE_CONT, 0);
        thread_await_stop(thread);
    }
    struct thread *taker = thread_with_signal(process, signal);
    if (taker)
        taker->pending.event.kind = WAIT_NONE;
}

void process_continue_job(struct process *process)
{
    bool was_stopped = false;
    for (size_t index = 0; index < process->thread_count; index++) {
        if (process->threads[index]->halt == HALT_JOB) {
            process->threads[index]->halt = HALT_INTERRUPT;
            was_stopped = true;
        }
    }
    if (was_stopped && kill(process->pid, SIGCONT) != 0)
        thread_warn(process->threads[0], "send SIGCONT to");
}

void process_kill(struct process *process)
{
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "killing process %d", process->pid);
    if (!process->ended)
        kill(process->pid, SIGKILL);
    while (!process->ended) {
        for (size_t index = process->thread_count; index-- > 0;) {
            struct thread *thread = process->threads[index];
            if (!thread_is_running(thread) && thread->halt == HALT_EXIT)
                release_exiting(thread);
        }
        wait_collect(process, true);
    }
}
