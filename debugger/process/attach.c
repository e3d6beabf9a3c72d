#include "debugger/process/attach.h"

#include "common/log.h"
#include "common/os/procfs.h"
#include "debugger/process/page_guard.h"
#include "debugger/process/probe.h"
#include "debugger/process/probe_area.h"
#include "debugger/process/probe_faults.h"
#include "debugger/process/probe_thread.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LEADER_POLL_US = 50 };

/* Traces one thread and whatever it creates. Returns false, with errno, if it cannot. */
static bool seize(pid_t tid, bool dies_with_debugger)
{
    uintptr_t options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                        PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
                        PTRACE_O_TRACESYSGOOD;
    if (dies_with_debugger)
        options |= PTRACE_O_EXITKILL;
    return ptrace_call(PTRACE_SEIZE, tid, 0, options) == 0;
}

/* Passes signals on until the child stops in exec, and leaves that stop to be collected. Returns
 * false if the child is ending instead. */
static bool reaches_exec(const struct process *process)
{
    siginfo_t state;
    while (waitid(P_PID, (id_t)process->pid, &state, WEXITED | WSTOPPED | WNOWAIT | __WALL) == 0 &&
           state.si_code == CLD_TRAPPED && state.si_status >> 8 != PTRACE_EVENT_EXIT) {
        if (state.si_status >> 8 == PTRACE_EVENT_EXEC)
            return true;
        waitpid(process->pid, NULL, __WALL);
        int signal = state.si_status >> 8 ? 0 : state.si_status;
        ptrace_or_warn(process, PTRACE_CONT, process->pid, 0, (uintptr_t)signal);
    }
    return false;
}

static void discard_child(const struct process *process)
{
    kill(process->pid, SIGKILL);
    int status;
    while (waitpid(process->pid, &status, __WALL) == process->pid && WIFSTOPPED(status))
        ptrace_or_warn(process, PTRACE_CONT, process->pid, 0, 0);
}

static struct error *start_traced(struct process *process, struct child *child, struct job *job)
{
    process->pid = child->pid;
    if (!seize(child->pid, true)) {
        int number = errno;
        child_abandon(child);
        return error_system(number, "cannot trace the program (a container needs the capability "
                                    "SYS_PTRACE, and kernel.yama.ptrace_scope must be below 2)");
    }
    process_warn(process, job_start(job, child->pid));
    job_give_terminal(job);
    child_unblock(child);
    if (reaches_exec(process))
        return child_await_exec(child);
    discard_child(process);
    job_end(job);
    return child_await_exec(child) ?: error_format("the program was killed before it could start");
}

struct error *attach_launch(struct process *process, const struct launch *launch,
                            const char *program, const struct loop *loop, struct job *job)
{
    struct child child;
    TRY(launch_fork(launch, program, loop, &child));
    TRY(start_traced(process, &child, job));
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "launched %s as process %d", program, process->pid);
    struct thread *thread = process_add_thread(process, process->pid);
    thread->state = THREAD_RUNNING;
    while (thread_is_running(thread))
        wait_collect(process, true);
    thread->pending.event.kind = WAIT_NONE;
    return NULL;
}

static long status_number(pid_t tid, const char *field)
{
    AUTO_FREE char *text = procfs_status_field(tid, field);
    return text ? strtol(text, NULL, 10) : -1;
}

static struct error *explain_refusal(pid_t tid, int number)
{
    long tracer = status_number(tid, "TracerPid");
    uint64_t scope = 0;
    procfs_read_number(&scope, "/proc/sys/kernel/yama/ptrace_scope");
    if (tracer > 0)
        return error_format("process %ld is tracing it already; detach that one first", tracer);
    if (number != EPERM)
        return error_format("%s", strerror(number));
    if (geteuid() != 0 && status_number(tid, "Uid") != getuid())
        return error_format("it belongs to another user; use sudo");
    if (scope == 3)
        return error_format("Yama forbids ptrace (kernel.yama.ptrace_scope is 3)");
    if (scope > 0 && geteuid() != 0)
        return error_format("Yama allows only %s (kernel.yama.ptrace_scope is %d); %suse sudo",
                            scope == 1 ? "children" : "root", (int)scope,
                            scope == 1 ? "start the program from cdbx, or " : "");
    return error_format("ptrace is not permitted on it; use sudo, or in a container add the "
                        "capability SYS_PTRACE");
}

static struct error *seize_thread(struct process *process, pid_t tid)
{
    if (process_thread_by_tid(process, tid))
        return NULL;
    if (seize(tid, false)) {
        process_add_thread(process, tid)->state = THREAD_RUNNING;
        return NULL;
    }
    int number = errno;
    /* A thread that a seized one has just created is ours already, and will be announced. */
    if (number == ESRCH || !procfs_thread_lives(tid, tid) ||
        status_number(tid, "TracerPid") == getpid())
        return NULL;
    return explain_refusal(tid, number);
}

/* A leader that is seized late in its exit does not stop, and its end is not reported while other
 * threads live. */
static void await_leader(struct process *process)
{
    struct thread *leader = process_thread_by_tid(process, process->pid);
    while (leader && thread_is_running(leader) && process->thread_count > 1) {
        process_release_threads_ended_by_exec(process);
        if (wait_collect(process, false))
            continue;
        if (procfs_thread_lives(process->pid, process->pid))
            usleep(LEADER_POLL_US);
        else
            process_remove_thread(process, leader);
    }
}

static struct error *seize_all(struct process *process)
{
    long leader = status_number(process->pid, "Tgid");
    if (leader == getpid())
        return error_format("that is the debugger itself");
    if (leader > 0 && leader != process->pid)
        return error_format("it is a thread of process %ld; attach to that", leader);
    /* A thread that is not seized yet can create another, so the list is read until none is new. */
    size_t known;
    do {
        known = process->thread_count;
        AUTO_ARRAY pid_array tids = {0};
        procfs_list_threads(process->pid, &tids);
        if (!tids.count)
            return error_of_kind(ERROR_NOT_FOUND, "there is no such process");
        ARRAY_FOREACH(tid, &tids)
            TRY(seize_thread(process, *tid));
    } while (process->thread_count > known);
    process_interrupt_threads(process);
    await_leader(process);
    process->leaderless = !process_thread_by_tid(process, process->pid);
    process_await_threads(process);
    return process->thread_count ? NULL : error_of_kind(ERROR_NOT_FOUND, "it has exited");
}

struct error *attach_process(struct process *process)
{
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "attaching to process %d", process->pid);
    process->attached = true;
    struct error *error = seize_all(process);
    if (error)
        attach_release(process);
    return error_prefix(error, "cannot attach to %d", process->pid);
}

struct error *attach_again(struct process *process)
{
    for (size_t index = process->thread_count; index-- > 0;) {
        struct thread *thread = process->threads[index];
        thread->pending.event.kind = WAIT_NONE;
        thread->sent_signal.si_signo = 0;
        if (seize(thread->tid, !process->attached))
            thread->state = THREAD_RUNNING;
        else
            process_remove_thread(process, thread);
    }
    return seize_all(process);
}

void attach_disarm(struct process *process)
{
    sites_lift(process);
    for (size_t index = 0; index < process->thread_count; index++) {
        probe_thread_flush(process->threads[index]);
        watch_unload(process->threads[index]);
    }
}

void attach_release(struct process *process)
{
    log_message(LOG_VERBOSE, VERBOSE_ACTIONS, "detaching from process %d", process->pid);
    process_stop_threads(process);
    page_guard_lift(process, NULL);
    /* PTRACE_DETACH would interrupt a system call that a thread is just entering. */
    for (size_t index = process->thread_count; index-- > 0;)
        if (index < process->thread_count && process->threads[index]->halt == HALT_ENTERING)
            thread_leave_kernel(process->threads[index]);
    for (size_t index = 0; index < process->thread_count; index++)
        if (process->threads[index]->passage.fault)
            probe_faults_notice_hit(process->threads[index]);
    probes_evict_filters(process);
    probe_areas_unmap(process);
    for (size_t index = 0; index < process->thread_count; index++)
        syscall_shorten_timed_wait(process->threads[index]);
    attach_disarm(process);
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (thread->pending.event.kind == WAIT_FORK)
            process_release_child(thread, &thread->pending.event);
        if (thread->pending.event.kind == WAIT_SIGNAL)
            thread->pending.signal = thread->pending.event.signal;
        ptrace_or_warn(process, PTRACE_DETACH, thread->tid, 0,
                       (uintptr_t)thread_hand_over_signal(thread));
    }
}
