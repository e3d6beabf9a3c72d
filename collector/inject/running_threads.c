#include "collector/inject/running_threads.h"

#include "collector/inject/remote.h"
#include "collector/recording/library_control.h"
#include "collector/recording/preload.h"
#include "debugger/process/ptrace.h"
#include "debugger/process/thread_filters.h"

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

struct filter_verdict running_threads_filters(struct process *process)
{
    struct filter_verdict all = {0};
    for (size_t i = 0; i < process->thread_count; i++) {
        if (thread_is_ending(process->threads[i]))
            continue;
        struct filter_verdict verdict = thread_filters_verdict(process->threads[i]);
        all.forbidden |= verdict.forbidden;
        all.filter_count = MAX(all.filter_count, verdict.filter_count);
    }
    return all;
}

struct error *running_threads_check_filters(struct debugger *debugger, unsigned uses)
{
    AUTO_FREE char *obstacle =
        program_filter_obstacle(running_threads_filters(debugger_process(debugger)), uses);
    return obstacle ? error_format("%s", obstacle) : NULL;
}

static struct error *set_mask(pid_t tid, uint64_t mask)
{
    return ptrace_or_error(PTRACE_SETSIGMASK, tid, sizeof mask, (uintptr_t)&mask);
}

/* Signals wait until the thread is back where it was, so that they still interrupt its own wait. */
static struct error *give_stack(const struct remote *remote, struct call call, uint64_t mask)
{
    uint64_t unused;
    TRY(set_mask(remote->tid, ~(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS))));
    AUTO_ERROR struct error *error = remote_call(remote, &call, &unused);
    TRY(set_mask(remote->tid, mask));
    return TAKE(error);
}

static struct error *unblock(pid_t tid, uint64_t *mask, int signal, struct control_thread *slot,
                             enum control_thread_flag flag)
{
    if (!(*mask & SIGNAL_BIT(signal)))
        return NULL;
    *mask &= ~SIGNAL_BIT(signal);
    TRY(set_mask(tid, *mask));
    slot->flags |= flag;
    return NULL;
}

static struct error *prepare(const struct remote *remote, const struct recording *recording,
                             struct control_thread *slot, uint64_t function)
{
    uint64_t mask = 0;
    TRY(ptrace_or_error(PTRACE_GETSIGMASK, remote->tid, sizeof mask, (uintptr_t)&mask));
    if (recording->events->stores_may_fail)
        TRY(unblock(remote->tid, &mask, SIGBUS, slot, CONTROL_THREAD_MASKED_FAULTS));
    if (recording->control->settings.clock == CONTROL_CLOCK_OFF)
        return NULL;
    TRY(unblock(remote->tid, &mask, CONTROL_CLOCK_SIGNAL, slot, CONTROL_THREAD_MASKED));
    return give_stack(remote,
                      (struct call){.function = function, .integers = {slot->private_start}}, mask);
}

static bool can_be_prepared(struct debugger *debugger, pid_t tid)
{
    const struct thread *thread =
        debugger_is_live(debugger) ? process_thread_by_tid(debugger_process(debugger), tid) : NULL;
    return thread && !thread_is_running(thread) && !thread_is_ending(thread);
}

struct error *running_threads_prepare(struct debugger *debugger, struct recording *recording)
{
    pid_t pid = debugger_process(debugger)->pid;
    uint64_t function =
        remote_function(&(struct remote){debugger, pid}, LIBRARY_NAME, CONTROL_PREPARE_SYMBOL);
    struct error *first = NULL;
    recording_set_calling(recording, true); /* once, and not around each call */
    LIBRARY_FOREACH_SLOT(slot, recording->control) {
        struct remote remote = {debugger, slot->tid};
        struct error *error = slot->pid == pid && can_be_prepared(debugger, remote.tid)
                                  ? prepare(&remote, recording, slot, function)
                                  : NULL;
        if (first)
            error_destroy(error);
        else
            first = error;
    }
    recording_set_calling(recording, false);
    return first;
}
