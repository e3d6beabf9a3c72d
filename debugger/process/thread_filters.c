#include "debugger/process/thread_filters.h"

#include "common/memory.h"
#include "common/os/own_filters.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/thread.h"

static call_set read_forbidden(pid_t tid, unsigned count)
{
    AUTO_FREE struct sock_filter *program = memory_allocate(BPF_MAXINSNS * sizeof *program);
    call_set forbidden = 0;
    for (unsigned index = 0; index < count; index++) {
        long length = ptrace_call(PTRACE_SECCOMP_GET_FILTER, tid, index, (uintptr_t)program);
        if (length < 0)
            return own_filters_are_shared(tid, count) ? own_filters_verdict().forbidden : CALLS_ALL;
        forbidden |= calls_forbidden_by(program, (size_t)length);
    }
    return forbidden;
}

/* Filters are only ever added, so a verdict holds while their number is the same. */
struct filter_verdict thread_filters_verdict(struct thread *thread)
{
    unsigned count = own_filters_count_of(thread->tid);
    if (count != thread->filters.filter_count)
        thread->filters = (struct filter_verdict){read_forbidden(thread->tid, count), count};
    return thread->filters;
}

bool thread_filters_permit(struct thread *thread, enum listed_call call)
{
    return !(thread_filters_verdict(thread).forbidden & CALL_BIT(call));
}

long thread_filters_idle_call(struct thread *thread)
{
    call_set idle = CALL_BIT(CALL_GETPID) | CALL_BIT(CALL_GETTID) | CALL_BIT(CALL_GETPPID) |
                    CALL_BIT(CALL_YIELD);
    idle &= ~thread_filters_verdict(thread).forbidden;
    return idle ? call_rows[__builtin_ctzll(idle)].number : -1;
}
