#include "debugger/process/call.h"

#include "debugger/process/syscall.h"
#include "debugger/process/thread_control.h"
#include "debugger/process/thread_filters.h"

uint64_t call_data_address(struct thread *thread, size_t data_size)
{
    return context_free_stack(thread, data_size);
}

struct error *thread_call(struct thread *thread, struct call *call)
{
    const struct process_host *host = thread->process->host;
    return host->call(host->data, thread, call);
}

struct error *thread_suspend(struct thread *thread, struct suspension *saved)
{
    *saved =
        (struct suspension){.pending = thread->pending, .is_job_stopped = thread->halt == HALT_JOB};
    if (thread->halt == HALT_ENTERING && thread_filters_idle_call(thread) < 0)
        return error_of_kind(ERROR_STATE,
                             "cannot call a function in t@%d as it enters a system call: its "
                             "seccomp filter may kill it for putting that call off; `stepi` first",
                             thread->number);
    thread_leave_kernel(thread);
    if (thread_is_ending(thread) || thread->halt == HALT_IN_VFORK)
        return error_of_kind(ERROR_STATE, "cannot call a function in t@%d, which is %s",
                             thread->number,
                             thread->halt == HALT_IN_VFORK ? "in vfork" : "exiting");
    TRY(context_save(thread, &saved->context));
    thread->pending =
        (struct thread_pending){.is_in_call = true,
                                .restart.is_monitored = saved->pending.restart.is_monitored ||
                                                        syscall_has_remainder(thread)};
    return NULL;
}

void thread_reinstate(struct thread *thread, struct suspension *saved)
{
    struct thread_pending *pending = &thread->pending;
    thread_stop(thread);
    if (pending->event.kind == WAIT_FORK)
        process_release_child(thread, &pending->event);
    thread_leave_kernel(thread);
    context_restore(thread, &saved->context);

    /* The thread's exit, or a signal that came as the call was abandoned, stays pending. */
    struct thread_pending after_call = *pending;
    *pending = saved->pending;
    if (thread_is_ending(thread) || after_call.event.kind == WAIT_SIGNAL)
        pending->event = after_call.event;
    if (thread_is_ending(thread) || !pending->signal.si_signo)
        pending->signal = after_call.signal;
    if (thread_is_ending(thread))
        return;
    if (after_call.restart.may_be_lost) {
        pending->restart.may_be_lost = true;
        syscall_drop_remainder(thread);
    }
    thread->kernel_has_signal = false;
    if (saved->is_job_stopped)
        thread->halt = HALT_JOB;
    process_touch(thread->process);
}

void suspension_deinit(struct suspension *saved)
{
    free(saved->context.extended);
}
