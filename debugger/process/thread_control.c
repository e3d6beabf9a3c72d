#include "debugger/process/thread_control.h"

#include "debugger/process/syscall.h"

#include <sys/ptrace.h>
#include <unistd.h>

int thread_hand_over_signal(struct thread *thread)
{
    int number = thread->signal.si_signo;
    if (!number)
        return 0;
    if (thread->halt != HALT_SIGNAL) {
        thread->sent_signal = number;
        thread->sent_information = thread->signal;
        tgkill(thread->process->pid, thread->tid, number);
        number = 0;
    } else if (!thread->kernel_has_signal || number != thread->event.signal.si_signo) {
        ptrace(PTRACE_SETSIGINFO, thread->tid, NULL, &thread->signal);
    }
    thread->signal.si_signo = 0;
    thread->remainder_losses++;
    return number;
}

static void let_run(struct thread *thread, enum __ptrace_request request, int signal)
{
    thread_flush_registers(thread);
    watch_load(thread);
    ptrace(request, thread->tid, NULL, (long)signal);
    thread->stepping = request == PTRACE_SINGLESTEP;
    thread->running = true;
    thread->registers_valid = false;
    process_touch(thread->process);
}

static void release_exiting(struct thread *thread)
{
    struct process *process = thread->process;
    ptrace(PTRACE_CONT, thread->tid, NULL, NULL);
    process_remove_thread(process, thread);
}

/* A thread in exec waits for the others to end, so those must not be kept at their exit. */
static void release_victims_of_exec(struct process *process)
{
    for (size_t index = process->thread_count; index-- > 0;) {
        struct thread *thread = process->threads[index];
        if (!thread->running && thread->event.kind == WAIT_EXITING && !thread->event.voluntary &&
            !thread->event.ends_process)
            release_exiting(thread);
    }
}

static void await_stop(struct thread *thread)
{
    while (thread->running) {
        release_victims_of_exec(thread->process);
        wait_collect(thread->process, true);
    }
}

void thread_stop(struct thread *thread)
{
    if (thread->running)
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    await_stop(thread);
}

void process_stop_threads(struct process *process)
{
    /* A copy, because the list changes. Threads that are added meanwhile start out stopped. */
    size_t count = process->thread_count;
    if (!count)
        return;
    AUTO_FREE struct thread **threads = memory_copy(process->threads, count * sizeof *threads);
    for (size_t index = 0; index < count; index++)
        if (threads[index]->running)
            ptrace(PTRACE_INTERRUPT, threads[index]->tid, NULL, NULL);
    for (size_t index = 0; index < count; index++)
        await_stop(threads[index]);
}

void process_notice_kills(struct process *process)
{
    unsigned long message;
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        thread->running = thread->halt != HALT_EXIT &&
                          ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &message) < 0;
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
    long skipped = is_entering ? syscall_skip(thread) : -1;
    ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    let_run(thread, PTRACE_CONT, 0);
    await_stop(thread);
    if (skipped >= 0 && !thread->gone && thread->halt != HALT_EXIT)
        syscall_make_again(thread, skipped);
}

static void step_in_place(struct thread *thread, uint64_t address, bool step)
{
    struct process *process = thread->process;
    thread->arrived_at = address;
    process_stop_threads(process);
    struct site *site = site_find(process, address);
    if (!site || thread->gone || thread->event.kind != WAIT_NONE)
        return;
    site_set_planted(process, site, false);
    let_run(thread, PTRACE_SINGLESTEP, 0);
    await_stop(thread);
    if ((site = site_find(process, address)))
        site_set_planted(process, site, true);
    struct wait_event *event = &thread->event;
    if (thread_register(thread, REGISTER_PC) != address)
        thread->arrived_at = 0;
    if (event->kind == WAIT_TRAP && !step) {
        event->stepped = false;
        event->kind = event->watches ? WAIT_TRAP : WAIT_NONE;
    }
}

static struct site *planted_site(const struct thread *thread, uint64_t address)
{
    struct site *site = site_find(thread->process, address);
    return site && site->planted ? site : NULL;
}

/* The site at the pc that must not be reported again, if there is one. */
static struct site *site_to_pass(struct thread *thread)
{
    uint64_t arrived_at = thread->arrived_at;
    thread->arrived_at = 0;
    if (thread_is_in_kernel(thread))
        return NULL;
    uint64_t pc = thread_register(thread, REGISTER_PC);
    if (!syscall_will_restart(thread))
        return pc == arrived_at ? planted_site(thread, pc) : NULL;
    struct site *site = planted_site(thread, pc - SYSCALL_INSTRUCTION_SIZE);
    if (!site || thread->signal.si_signo)
        return NULL;
    syscall_restart(thread);
    return site;
}

/* Returns whether the thread is still to be resumed. */
static bool pass_site(struct thread *thread, struct site *site, bool step)
{
    if (thread->signal.si_signo) {
        thread->detours[thread->next_detour++ % THREAD_DETOURS] =
            registers_digest(&thread->registers);
        return true;
    }
    switch (displace_begin(thread, site)) {
    case DISPLACED:
        return true;
    case DISPLACE_DONE:
        if (step) {
            thread->event.kind = WAIT_TRAP;
            thread->event.stepped = true;
            thread->event.watches = 0;
            process_touch(thread->process);
        }
        return !step;
    default:
        step_in_place(thread, site->address, step);
        return false;
    }
}

void thread_resume(struct thread *thread, bool step)
{
    if (thread->halt == HALT_EXIT) {
        release_exiting(thread);
        return;
    }
    if (thread->halt == HALT_JOB && !thread->ignores_job_stop) {
        let_run(thread, PTRACE_LISTEN, 0);
        return;
    }
    /* The end of a call that was stopped at its start must be seen, as it may be interrupted. */
    bool traces = !step && (thread->process->traces_syscalls || thread->guards_remainder ||
                            thread->halt == HALT_ENTERING);
    if (traces && syscall_will_restart(thread))
        thread->restarts_with = thread_register(thread, REGISTER_SP);
    struct site *site = site_to_pass(thread);
    if (site && !pass_site(thread, site, step))
        return;
    int signal = thread_hand_over_signal(thread);
    let_run(thread, step ? PTRACE_SINGLESTEP : traces ? PTRACE_SYSCALL : PTRACE_CONT, signal);
}

bool thread_returned_to_breakpoint(struct thread *thread)
{
    if (!thread->next_detour)
        return false;
    uint64_t digest = registers_digest(&thread->registers);
    for (int index = 0; index < THREAD_DETOURS; index++) {
        if (thread->detours[index] == digest) {
            thread->detours[index] = 0;
            return true;
        }
    }
    return false;
}

/* The child of a vfork runs in its parent's memory. The breakpoints are out until it is done with
 * that, and so that none is missed, the other threads wait too. */
static void release_vfork_child(struct thread *parent, pid_t child)
{
    struct process *process = parent->process;
    process_stop_threads(process);
    sites_lift(process);
    ptrace(PTRACE_DETACH, child, NULL, NULL);
    if (!parent->gone && parent->event.kind == WAIT_NONE) {
        let_run(parent, PTRACE_CONT, 0);
        await_stop(parent);
    }
    sites_replant(process);
}

static bool has_only_loader_hook(const struct process *process)
{
    ARRAY_FOREACH(site, &process->sites.all)
        if (site->planted && site->address != process->loader_hook)
            return false;
    return true;
}

void process_release_child(struct thread *parent, const struct wait_event *event)
{
    if (!event->shares_memory)
        sites_clean_child(parent->process, event->child);
    if (event->shares_memory && parent->halt == HALT_IN_VFORK &&
        !has_only_loader_hook(parent->process))
        release_vfork_child(parent, event->child);
    else
        ptrace(PTRACE_DETACH, event->child, NULL, NULL);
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
    if (was_stopped)
        kill(process->pid, SIGCONT);
}

void process_reap(struct process *process)
{
    while (!process->ended) {
        for (size_t index = process->thread_count; index-- > 0;) {
            struct thread *thread = process->threads[index];
            if (!thread->running && thread->halt == HALT_EXIT)
                release_exiting(thread);
        }
        wait_collect(process, true);
    }
}
