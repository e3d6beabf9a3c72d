#include "collector/inject/injection.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "collector/inject/library_loading.h"
#include "collector/inject/mapped_events.h"
#include "collector/inject/probe_planting.h"
#include "collector/inject/remote.h"
#include "collector/inject/running_threads.h"
#include "collector/inject/safe_point.h"
#include "collector/recording/preload.h"
#include "common/file.h"
#include "common/os/namespaces.h"
#include "debugger/process/syscall.h"

enum { MANY_THREADS = 64 };

static struct error *call_start(const struct remote *remote, const char *events, int descriptor,
                                int *failure)
{
    AUTO_FREE char *path = string_copy(events);
    struct call call = remote_call_with_text(remote, path, (uint64_t)descriptor);
    struct filter_verdict filters = running_threads_filters(debugger_process(remote->debugger));
    call.integers[2] = filters.forbidden;
    call.integers[3] = filters.filter_count;
    call.function = remote_function(remote, LIBRARY_NAME, CONTROL_START_SYMBOL);
    if (!call.function)
        return error_format("the " LIBRARY_NAME " in it is not this version's");
    uint64_t result;
    TRY(remote_call(remote, &call, &result));
    *failure = (int)result;
    return NULL;
}

/* Root gives the file to the target's user, whose programs reopen it after an exec. If a folder on
 * the way is closed to that user, or in another mount namespace, the open file is passed instead.
 */
static struct error *start_library(const struct remote *remote, const char *events, int *failure)
{
    AUTO_CLOSE int file = open(events, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    AUTO_FREE char *process = string_format("/proc/%d", remote->tid);
    struct stat owner;
    if (file < 0 || stat(process, &owner) != 0 ||
        (geteuid() == 0 && fchown(file, owner.st_uid, (gid_t)-1) != 0 && errno != EPERM))
        return error_system(errno, "cannot hand over %s", events);
    /* Under another root the same path may be another experiment's. */
    AUTO_FREE char *theirs = string_format("%s/root%s", process, events);
    *failure = ENOENT;
    if (!namespace_has_other_files(remote->tid) || path_is_same_file(theirs, events))
        TRY(call_start(remote, events, -1, failure));
    if (*failure != EACCES && *failure != ENOENT && *failure != EROFS)
        return NULL;
    int descriptor = -1;
    TRY(error_prefix(running_threads_check_filters(remote->debugger, USE_HANDOVER),
                     "it cannot open the experiment, nor be sent it"));
    TRY(remote_pass_descriptor(remote, file, &descriptor));
    return call_start(remote, events, descriptor, failure);
}

static struct error *busy_error(pid_t tid)
{
    AUTO_FREE char *folder = mapped_events_folder(tid);
    return error_format("another collector is recording it into %s", folder ?: "an experiment");
}

static void finish_start(const struct remote *remote, struct recording *recording)
{
    process_warn(debugger_process(remote->debugger),
                 error_prefix(running_threads_prepare(remote->debugger, recording),
                              "some threads may not be sampled"));
    if (error_occurred(probe_planting_renew(remote, recording)))
        recording->control->probes.failures[PROBE_FAILURE_CHANGED_CODE]++;
}

static struct error *load_and_start(const struct remote *remote, struct recording *recording,
                                    const char **hazard)
{
    if (!remote_function(remote, LIBRARY_NAME, CONTROL_START_SYMBOL))
        TRY(library_load(remote, recording->library));
    AUTO_FREE char *events = path_join(recording->place.path, EVENTS_FILE_NAME);
    int failure = 0;
    TRY(start_library(remote, events, &failure));
    if (failure == EAGAIN)
        *hazard = "inside the collector's library";
    else if (failure == EPROTO)
        return error_format("it has another version of the library already; restart it");
    else if (failure == EBUSY)
        return busy_error(remote->tid);
    else if (failure)
        return error_system(failure, "it cannot record into %s", events);
    else
        finish_start(remote, recording);
    return NULL;
}

static struct error *inject_keeping_errno(const struct remote *remote, struct recording *recording,
                                          const char **hazard)
{
    uint64_t address;
    int saved;
    TRY(remote_call_libc(remote, "__errno_location", &(struct call){0}, &address));
    struct process *process = debugger_process(remote->debugger);
    TRY(process_read(process, address, &saved, sizeof saved));
    struct error *error = load_and_start(remote, recording, hazard);
    if (process == debugger_process(remote->debugger) && debugger_is_live(remote->debugger))
        process_warn(process, error_prefix(process_write(process, address, &saved, sizeof saved),
                                           "cannot restore errno"));
    return error;
}

/* A thread that is in a timed wait stops at each system call that it makes for us. The library's
 * start makes several for every thread, and each stop costs more the more threads there are. */
static struct thread *prefer_untimed(struct thread *chosen, const struct process_mappings *mappings)
{
    const struct process *process = chosen->process;
    if (process->thread_count < MANY_THREADS || !syscall_has_remainder(chosen))
        return chosen;
    for (size_t i = 0; i < process->thread_count; i++) {
        struct thread *other = process->threads[i];
        if (!thread_is_running(other) && !thread_is_ending(other) &&
            !syscall_has_remainder(other) && !safe_point_judge(other, mappings).hazard)
            return other;
    }
    return chosen;
}

struct error *injection_try(struct debugger *debugger, struct thread *only,
                            struct recording *recording, const char **hazard)
{
    struct process *process = debugger_process(debugger);
    struct thread *chosen = only ? only : debugger_thread(debugger);
    if (!chosen)
        return error_of_kind(ERROR_STATE, "it has ended");
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    TRY(process_mappings_read(chosen->tid, &mappings));
    *hazard = safe_point_judge(chosen, &mappings).hazard;
    for (size_t i = 0; *hazard && !only && i < process->thread_count; i++) {
        chosen = process->threads[i];
        if (!thread_is_running(chosen) && !safe_point_judge(chosen, &mappings).hazard)
            *hazard = NULL;
    }
    if (*hazard)
        return NULL;
    if (!only)
        chosen = prefer_untimed(chosen, &mappings);
    /* The target may have installed a filter while injection was deferred. */
    TRY(running_threads_check_filters(debugger, USE_ESSENTIAL | USE_START | USE_LOADER));
    return inject_keeping_errno(&(struct remote){debugger, chosen->tid}, recording, hazard);
}
