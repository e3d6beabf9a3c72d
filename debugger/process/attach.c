#include "debugger/process/attach.h"

#include "common/os/procfs.h"
#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <unistd.h>

bool attach_seize(pid_t tid, bool dies_with_debugger)
{
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                   PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
                   PTRACE_O_TRACESYSGOOD;
    if (dies_with_debugger)
        options |= PTRACE_O_EXITKILL;
    return ptrace(PTRACE_SEIZE, tid, NULL, options) == 0;
}

static long status_number(pid_t tid, const char *field)
{
    AUTO_FREE char *text = procfs_status_field(tid, field);
    return text ? strtol(text, NULL, 10) : -1;
}

static long yama_scope(void)
{
    uint64_t scope;
    return procfs_read_number(&scope, "/proc/sys/kernel/yama/ptrace_scope") ? (long)scope : 0;
}

static struct error *explain_refusal(pid_t tid, int number)
{
    long tracer = status_number(tid, "TracerPid"), scope = yama_scope();
    if (tracer > 0)
        return error_format("process %ld is tracing it already; detach that one first", tracer);
    if (number != EPERM)
        return error_format("%s", strerror(number));
    if (geteuid() != 0 && status_number(tid, "Uid") != getuid())
        return error_format("it belongs to another user; use sudo");
    if (scope == 3)
        return error_format("Yama forbids ptrace (kernel.yama.ptrace_scope is 3)");
    if (scope > 0 && geteuid() != 0)
        return error_format("Yama allows only %s (kernel.yama.ptrace_scope is %ld); %suse sudo",
                            scope == 1 ? "children" : "root", scope,
                            scope == 1 ? "start the program from cdbx, or " : "");
    return error_format("ptrace is not permitted on it; use sudo, or in a container add the "
                        "capability SYS_PTRACE");
}

static struct error *seize_thread(struct process *process, pid_t tid, bool *found)
{
    if (process_thread_by_tid(process, tid))
        return NULL;
    if (attach_seize(tid, false)) {
        process_add_thread(process, tid)->running = true;
        *found = true;
        return NULL;
    }
    int number = errno;
    /* A thread that a seized one has just created is ours already, and will be announced. */
    if (number == ESRCH || !procfs_thread_lives(tid, tid) ||
        status_number(tid, "TracerPid") == getpid())
        return NULL;
    return explain_refusal(tid, number);
}

static struct error *seize_listed_threads(struct process *process, bool *found)
{
    AUTO_ARRAY pid_array tids = {0};
    procfs_list_threads(process->pid, &tids);
    ARRAY_FOREACH(tid, &tids)
        TRY(seize_thread(process, *tid, found));
    return tids.count ? NULL : error_format("there is no such process");
}

static struct error *seize_all(struct process *process)
{
    long leader = status_number(process->pid, "Tgid");
    if (leader == getpid())
        return error_format("that is the debugger itself");
    if (leader > 0 && leader != process->pid)
        return error_format("it is a thread of process %ld; attach to that", leader);
    for (bool found = true; found;) {
        found = false;
        TRY(seize_listed_threads(process, &found));
    }
    process->leaderless = !process_thread_by_tid(process, process->pid);
    process_stop_threads(process);
    return process->thread_count ? NULL : error_format("it has exited");
}

struct error *attach_process(struct process *process)
{
    process->attached = true;
    struct error *error = seize_all(process);
    if (error)
        attach_release(process);
    return error_prefix(error, "cannot attach to %d", process->pid);
}

void attach_disarm(struct process *process)
{
    sites_lift(process);
    for (size_t index = 0; index < process->thread_count; index++) {
        thread_flush_registers(process->threads[index]);
        watch_unload(process->threads[index]);
    }
}

void attach_rearm(struct process *process)
{
    sites_replant(process);
}

void attach_release(struct process *process)
{
    process_stop_threads(process);
    /* The wake-up of a detach would interrupt a call that is about to begin. */
    for (size_t index = process->thread_count; index-- > 0;)
        if (index < process->thread_count && process->threads[index]->halt == HALT_ENTERING)
            thread_leave_kernel(process->threads[index]);
    for (size_t index = 0; index < process->thread_count; index++)
        syscall_shorten_timed_wait(process->threads[index]);
    attach_disarm(process);
    for (size_t index = 0; index < process->thread_count; index++) {
        struct thread *thread = process->threads[index];
        if (thread->event.kind == WAIT_FORK)
            process_release_child(thread, &thread->event);
        if (thread->event.kind == WAIT_SIGNAL)
            thread->signal = thread->event.signal;
        ptrace(PTRACE_DETACH, thread->tid, NULL, (long)thread_hand_over_signal(thread));
    }
}
