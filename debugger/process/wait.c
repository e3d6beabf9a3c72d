#include "debugger/process/wait.h"

#include "common/log.h"
#include "common/os/signal_names.h"
#include "debugger/process/page_guard.h"
#include "debugger/process/probe_thread.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/soft_watch.h"
#include "debugger/process/syscall.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* In place of a signal's number, with PTRACE_O_TRACESYSGOOD. */
enum { SYSCALL_TRAP = SIGTRAP | 0x80 };

static const char *const event_names[] = {
    [WAIT_NONE] = "no event",
    [WAIT_BREAKPOINT] = "breakpoint",
    [WAIT_TRAP] = "step or watchpoint",
    [WAIT_SIGNAL] = "signal",
    [WAIT_THREAD] = "new thread",
    [WAIT_FORK] = "fork",
    [WAIT_EXEC] = "exec",
    [WAIT_EXITING] = "exit",
    [WAIT_SYSCALL_ENTRY] = "entry to a system call",
    [WAIT_SYSCALL_EXIT] = "return from a system call",
};

void wait_router_deinit(struct wait_router *router)
{
    table_deinit(&router->processes);
    ARRAY_DEINIT(&router->early_stops);
}

struct process *wait_find_process(const struct wait_router *router, pid_t tid)
{
    const uint64_t *process = table_find(&router->processes, (uint64_t)tid);
    return process ? (struct process *)(uintptr_t)*process : NULL;
}

void wait_route_thread(struct thread *thread)
{
    struct process *process = thread->process;
    if (process->kind != PROCESS_LIVE)
        return;
    *table_insert(&process->host->router.processes, (uint64_t)thread->tid) = (uintptr_t)process;
    *table_insert(&process->host->router.processes, (uint64_t)process->pid) = (uintptr_t)process;
}

static void forget_route(const struct process *process, pid_t tid)
{
    if (wait_find_process(&process->host->router, tid) == process)
        table_remove(&process->host->router.processes, (uint64_t)tid, NULL);
}

/* The end of the process is reported under the leader's ID, long after the leader has gone. */
void wait_forget_thread(const struct thread *thread)
{
    if (thread->tid != thread->process->pid)
        forget_route(thread->process, thread->tid);
}

void wait_stir(struct process *process)
{
    struct wait_router *router = &process->host->router;
    if (process->is_stirred)
        return;
    process->is_stirred = true;
    *(router->first_stirred ? &router->last_stirred->next_stirred : &router->first_stirred) =
        process;
    router->last_stirred = process;
}

struct process *wait_take_stirred(struct wait_router *router)
{
    struct process *process = router->first_stirred;
    if (process) {
        router->first_stirred = TAKE(process->next_stirred);
        process->is_stirred = false;
    }
    return process;
}

void wait_forget_process(struct process *process)
{
    forget_route(process, process->pid);
    while (process->is_stirred) {
        struct process *first = wait_take_stirred(&process->host->router);
        if (first != process)
            wait_stir(first);
    }
}

static unsigned long event_message(const struct process *process, pid_t tid)
{
    unsigned long message = 0;
    ptrace_or_warn(process, PTRACE_GETEVENTMSG, tid, 0, (uintptr_t)&message);
    return message;
}

/* Whether the pending SIGTRAP is the debugger's own. If so, sets the kind of the event. */
static bool decode_trap(struct thread *thread, bool was_stepping)
{
    struct wait_event *event = &thread->pending.event;
    int code = event->signal.si_code;
    if (code == TRAP_SIGNAL_CODE) {
        uint64_t address = thread_register(thread, REGISTER_PC) - TRAP_PC_ADVANCE;
        if (!site_explains_trap(thread->process, address))
            return false;
        thread_cache_register(thread, REGISTER_PC, address);
        event->kind = WAIT_BREAKPOINT;
        return true;
    }
    if (thread->watch_generation && (code == TRAP_HWBKPT || code == TRAP_TRACE))
        event->watches = watch_take_hits(thread);
    /* A step over a system call ends with TRAP_BRKPT, and one into a handler with SIGTRAP. */
    event->stepped = was_stepping && (code == TRAP_TRACE || code == TRAP_BRKPT ||
                                      code == TRAP_HWBKPT || code == SIGTRAP);
    if (!event->stepped && code != TRAP_HWBKPT)
        return false;
    if (code == SIGTRAP) /* a notification, at which the kernel takes no signal from us */
        thread->halt = HALT_INTERRUPT;
    event->kind = WAIT_TRAP;
    return true;
}

static void decode_signal(struct thread *thread, int number, bool was_stepping)
{
    struct wait_event *event = &thread->pending.event;
    thread->halt = HALT_SIGNAL;
    if (ptrace_or_warn(thread->process, PTRACE_GETSIGINFO, thread->tid, 0,
                       (uintptr_t)&event->signal) < 0)
        return;
    displace_finish(thread);
    syscall_undo_interruption(thread);
    if (probe_thread_decode_signal(thread) ||
        (number == SIGTRAP && decode_trap(thread, was_stepping)))
        return;
    if (number == thread->sent_signal.si_signo && event->signal.si_code == SI_TKILL) {
        thread->pending.signal = thread->sent_signal;
        thread->sent_signal.si_signo = 0;
        return;
    }
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "t@%d got signal %s", thread->number,
                signals_name(number).text);
    event->kind = WAIT_SIGNAL;
    thread->kernel_has_signal = true;
}

static void decode_syscall(struct thread *thread)
{
    struct __ptrace_syscall_info about = {0};
    ptrace_or_warn(thread->process, PTRACE_GET_SYSCALL_INFO, thread->tid, sizeof about,
                   (uintptr_t)&about);
    if (about.op == PTRACE_SYSCALL_INFO_ENTRY) {
        thread->halt = HALT_ENTERING;
        thread->pending.restart.may_be_lost |= syscall_is_sleep(thread);
        if (thread->restarting_stack_pointer != about.stack_pointer)
            thread->pending.event.kind = WAIT_SYSCALL_ENTRY;
        thread->restarting_stack_pointer = 0;
    } else if (syscall_was_interrupted(thread)) {
        /* The next stop, still in the kernel, is of the kind at which a call can be restarted. */
        ptrace_or_warn(thread->process, PTRACE_INTERRUPT, thread->tid, 0, 0);
        ptrace_or_warn(thread->process, PTRACE_CONT, thread->tid, 0, 0);
        thread->state = THREAD_RUNNING;
        thread->registers_valid = false;
    } else {
        thread->halt = HALT_INTERRUPT;
        thread->pending.event.kind = WAIT_SYSCALL_EXIT;
    }
}

/* A new thread or child stops by itself. Returns false if it has been killed instead. */
static bool await_first_stop(struct process *process, pid_t tid, int *status)
{
    struct wait_router *router = &process->host->router;
    for (size_t index = 0; index < router->early_stops.count; index++) {
        if (router->early_stops.items[index].tid == tid) {
            *status = router->early_stops.items[index].status;
            ARRAY_REMOVE(&router->early_stops, index);
            return true;
        }
    }
    return waitpid(tid, status, __WALL) == tid && WIFSTOPPED(*status);
}

static void decode_clone(struct thread *thread, bool is_vfork)
{
    struct process *process = thread->process;
    struct wait_event *event = &thread->pending.event;
    thread->halt = is_vfork ? HALT_IN_VFORK : HALT_IN_CALL;
    uint64_t flags = syscall_clone_flags(thread);
    pid_t child = (pid_t)event_message(thread->process, thread->tid);
    int status;
    if (!child || !await_first_stop(process, child, &status))
        return;
    if (status >> 16 == PTRACE_EVENT_EXIT) {
        ptrace_or_warn(process, PTRACE_CONT, child, 0, 0);
        return;
    }
    event->child = child;
    event->shares_memory = flags & CLONE_VM;
    event->kind = flags & CLONE_THREAD ? WAIT_THREAD : WAIT_FORK;
    if (event->kind == WAIT_THREAD)
        process_add_thread(process, child)->halt =
            WSTOPSIG(status) == SIGTRAP ? HALT_INTERRUPT : HALT_JOB;
}

static void decode_exit(struct thread *thread)
{
    struct wait_event *event = &thread->pending.event;
    thread->halt = HALT_EXIT;
    event->kind = WAIT_EXITING;
    event->status = (int)event_message(thread->process, thread->tid);
    long number = syscall_number(thread);
    event->voluntary = number == SYS_exit && WIFEXITED(event->status);
    event->ends_process = WIFSIGNALED(event->status) || number == SYS_exit_group;
}

/* A thread that has hit a breakpoint can be interrupted before it reports the trap. If it stayed
 * so, it would have a wrong pc, and would die of the trap after a detach. */
static bool has_unreported_trap(struct thread *thread)
{
    siginfo_t queue[16];
    struct __ptrace_peeksiginfo_args range = {.nr = COUNT_OF(queue)};
    long count;
    while ((count = ptrace_or_warn(thread->process, PTRACE_PEEKSIGINFO, thread->tid,
                                   (uintptr_t)&range, (uintptr_t)queue)) > 0) {
        for (long index = 0; index < count; index++)
            if ((queue[index].si_signo == SIGTRAP && queue[index].si_code > 0) ||
                page_guard_explains(thread->process, &queue[index]) ||
                probe_thread_awaits(thread, &queue[index]))
                return true;
        range.off += (uint64_t)count;
    }
    return false;
}

static void decode_stop(struct thread *thread, int status)
{
    bool was_stepping = thread->state == THREAD_STEPPING;
    if (status >> 16 == PTRACE_EVENT_STOP && has_unreported_trap(thread)) {
        /* The kernel takes the trap before any other signal, and before any instruction. */
        ptrace_or_warn(thread->process, was_stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, thread->tid,
                       0, 0);
        return;
    }
    thread->state = THREAD_STOPPED;
    thread->registers_valid = thread->registers_changed = thread->pc_changed = false;
    thread->kernel_has_signal = false;
    thread->pending.event = (struct wait_event){.kind = WAIT_NONE};
    switch (status >> 16) {
    case 0:
        if (WSTOPSIG(status) == SYSCALL_TRAP)
            decode_syscall(thread);
        else
            decode_signal(thread, WSTOPSIG(status), was_stepping);
        break;
    case PTRACE_EVENT_STOP:
        thread->halt = WSTOPSIG(status) == SIGTRAP ? HALT_INTERRUPT : HALT_JOB;
        displace_finish(thread);
        syscall_undo_interruption(thread);
        break;
    case PTRACE_EVENT_CLONE:
    case PTRACE_EVENT_FORK:
    case PTRACE_EVENT_VFORK:
        decode_clone(thread, status >> 16 == PTRACE_EVENT_VFORK);
        break;
    case PTRACE_EVENT_EXEC:
        thread->halt = HALT_IN_CALL;
        thread->pending.event.kind = WAIT_EXEC;
        break;
    case PTRACE_EVENT_EXIT:
        decode_exit(thread);
        break;
    default:
        thread->halt = HALT_IN_CALL;
    }
    if (thread_is_running(thread))
        return;
    displace_finish(thread);
    probe_thread_notice_stop(thread, was_stepping);
    if (thread_is_running(thread))
        return;
    soft_watch_notice_stop(thread);
    log_message(LOG_VERBOSE, VERBOSE_WAITS, "t@%d stopped: %s", thread->number,
                event_names[thread->pending.event.kind]);
}

/* The thread that called exec has taken over the leader's ID, and all others have ended. */
static struct thread *keep_survivor_of_exec(struct process *process)
{
    struct thread *survivor =
        process_thread_by_tid(process, (pid_t)event_message(process, process->pid));
    if (!survivor)
        survivor = process_add_thread(process, process->pid);
    for (size_t index = process->thread_count; index-- > 0;)
        if (process->threads[index] != survivor)
            process_remove_thread(process, process->threads[index]);
    wait_forget_thread(survivor);
    *survivor =
        (struct thread){.process = process, .tid = process->pid, .number = survivor->number};
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "t@%d called exec", survivor->number);
    process->leaderless = false;
    sites_forget(process, 0, UINT64_MAX);
    return survivor;
}

static void record_end(struct process *process, int status)
{
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "process %d ended with wait status 0x%x",
                process->pid, (unsigned)status);
    process->ended = process->host->router.has_seen_end = true;
    forget_route(process, process->pid);
    process->wait_status = status;
    while (process->thread_count)
        process_remove_thread(process, process->threads[0]);
}

static void record_status(struct process *process, pid_t tid, int status)
{
    struct thread *thread = process_thread_by_tid(process, tid);
    if (!WIFSTOPPED(status)) {
        /* The leader's end is reported after that of every other thread. */
        if (tid == process->pid || (thread && process->leaderless && process->thread_count == 1))
            record_end(process, status);
        else if (thread)
            process_remove_thread(process, thread);
        return;
    }
    if (status >> 16 == PTRACE_EVENT_EXEC && tid == process->pid)
        thread = keep_survivor_of_exec(process);
    if (thread)
        decode_stop(thread, status);
    else if (status >> 16 == PTRACE_EVENT_EXIT) /* killed before its creation was reported */
        ptrace_or_warn(process, PTRACE_CONT, tid, 0, 0);
    else
        ARRAY_PUSH(&process->host->router.early_stops, (struct early_stop){tid, status});
}

bool wait_collect(struct process *process, bool block)
{
    if (process->ended)
        return false;
    int status;
    pid_t tid = waitpid(-1, &status, __WALL | (block ? 0 : WNOHANG));
    if (tid < 0 && errno == ECHILD) {
        record_end(process, process->wait_status);
        return true;
    }
    if (tid <= 0)
        return false;
    log_message(LOG_VERBOSE, VERBOSE_REQUESTS, "thread %d has wait status 0x%x", tid,
                (unsigned)status);
    struct process *owner = wait_find_process(&process->host->router, tid);
    if (owner)
        wait_stir(owner);
    record_status(owner ?: process, tid, status);
    return true;
}
