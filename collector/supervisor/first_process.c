/* Begins a recording in a running process. The collector holds the process only to read its filters
 * and to start the data sources. The calls into it are the injector's, since a tracer that is
 * killed during a call leaves the thread to crash. */
#include "collector/inject/injector.h"
#include "collector/inject/relatives.h"
#include "collector/inject/running_threads.h"
#include "collector/probes/probe_server.h"
#include "collector/recording/preload.h"
#include "collector/sources/blocked.h"
#include "collector/supervisor/collect.h"

static struct error *open_held(struct debugger *debugger, const struct collect_options *options,
                               const char *obstacle, struct recording **result)
{
    struct process *process = debugger_process(debugger);
    struct recording_request request = {.settings = options->settings,
                                        .pid = debugger_thread(debugger)->tid,
                                        .obstacle = obstacle,
                                        .filters = running_threads_filters(process),
                                        .cache_folder = options->cache_folder,
                                        .notifier = options->notifier};
    TRY(recording_create(&request, result));
    struct error *error = recording_start(*result, (struct recording_target){process->pid, NULL},
                                          options->starts_paused);
    if (error)
        recording_discard(TAKE(*result));
    else if (!recording_wants_library(*result)) /* Otherwise the injector looks for them. */
        blocked_record_cycles(process, *result);
    return error;
}

/* `obstacle` says why the library cannot be loaded, or is NULL. */
static struct error *open_running(const struct collect_options *options, pid_t pid,
                                  const char *obstacle, struct recording **result)
{
    struct debugger *debugger;
    TRY(debugger_create(&debugger));
    struct error *error =
        debugger_attach(debugger, NULL, pid) ?: open_held(debugger, options, obstacle, result);
    debugger_destroy(debugger);
    return error;
}

static void note_answer(void *has_answer)
{
    *(bool *)has_answer = true;
}

/* Yama may let a process trace only its own descendants, which the injector does not have. */
static struct error *load_library(struct recording *recording)
{
    probe_server_plan_ahead(recording, recording->target.pid);
    if (relative_descends_from(recording->target.pid, getpid()))
        return injector_visit_here(recording);
    struct child injector;
    bool has_answer = false;
    TRY(injector_start(recording, &injector));
    injector_ask(&injector, recording->target.pid);
    struct loop_source *answers =
        loop_add_descriptor(recording->loop, injector.socket, note_answer, &has_answer);
    while (!has_answer)
        recording_run_once(recording, -1);
    loop_remove(answers);
    struct error *error = injector_take_answer(&injector);
    injector_end(&injector);
    return error;
}

struct error *collect_enter(const struct collect_options *options, int pid,
                            struct recording **result)
{
    TRY(recording_check(&(struct recording_request){.settings = options->settings}));
    TRY(open_running(options, pid, NULL, result));
    AUTO_ERROR struct error *failure =
        recording_wants_library(*result) ? load_library(*result) : NULL;
    if (failure) {
        recording_discard(TAKE(*result));
        if (!procfs_live_thread(pid))
            return error_format("the target ended before collection could start");
        TRY(open_running(options, pid, failure->message, result));
        notifier_send(options->notifier, NOTICE_INFORMATION,
                      "profiling from outside, as " LIBRARY_NAME " cannot be loaded: %s",
                      failure->message);
    }
    recording_commit(*result);
    notifier_send(options->notifier, NOTICE_PROGRESS, "Creating experiment %s (process %d)%s",
                  (*result)->place.name, pid, options->starts_paused ? ", paused" : "");
    return NULL;
}
