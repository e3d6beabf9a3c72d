#include "collector/live/extension.h"

#include <sys/wait.h>

#include "collector/inject/injection.h"
#include "collector/inject/mapped_events.h"
#include "collector/inject/process_tree.h"
#include "collector/inject/running_threads.h"
#include "collector/live/filter_places.h"
#include "collector/probes/probe_server.h"
#include "collector/recording/preload.h"
#include "common/os/procfs.h"
#include "debugger/control/family.h"
#include "debugger/control/observer.h"
#include "debugger/values/frame.h"

static struct recording_request request_for(struct extension *extension,
                                            const struct settings *settings, bool is_running)
{
    struct debugger *debugger = extension->debugger;
    extension->settings.forbids_probes = !debugger_uses_probes(debugger);
    return (struct recording_request){
        .settings = settings,
        .program = is_running ? NULL : debugger_program(debugger),
        .pid = is_running ? debugger_thread(debugger)->tid : 0,
        .is_debugged = true,
        .filters = is_running ? running_threads_filters(debugger_process(debugger))
                              : (struct filter_verdict){0},
        .cache_folder = extension->cache_folder,
        .notifier = extension->notifier,
    };
}

struct process *extension_founder(const struct extension *extension)
{
    const struct recording *recording = extension->recording;
    return recording ? debugger_process_of(extension->debugger, recording->target.pid) : NULL;
}

static bool is_founder(const struct extension *extension, const struct process *process)
{
    return extension->recording && extension->recording->target.pid == process->pid;
}

static struct recording *take_recording(struct extension *extension)
{
    deferral_disarm(&extension->deferral);
    deferral_disarm(&extension->relatives_deferral);
    extension->hazard = NULL;
    loop_remove(TAKE(extension->source));
    return TAKE(extension->recording);
}

static void announce(struct extension *extension)
{
    struct recording *recording = extension->recording;
    recording_commit(recording);
    free(extension->last_path);
    extension->last_path = string_copy(recording->place.path);
    notifier_send(extension->notifier, NOTICE_PROGRESS, "Creating experiment %s (process %d)%s",
                  recording->place.name, recording->target.pid,
                  recording_is_paused(recording) ? ", paused" : "");
    if (extension->listener.opened)
        extension->listener.opened(extension->listener.context, recording);
}

static void close_experiment(struct extension *extension)
{
    struct recording *recording = extension->recording;
    if (!recording || extension->is_in_injection)
        return;
    if (extension->hazard)
        recording_warn(recording,
                       LIBRARY_NAME " was never loaded, as the target stayed %s; it has "
                                    "recorded nothing",
                       extension->hazard);
    if (process_tree_first_deferred(recording))
        process_tree_abandon_deferred(recording);
    if (extension->listener.closing)
        extension->listener.closing(extension->listener.context, recording);
    free(extension->last_path);
    extension->last_path = recording_close(take_recording(extension));
}

static struct error *inject(struct extension *extension, struct thread *only)
{
    extension->is_in_injection = true;
    extension->hazard = NULL;
    struct error *error =
        injection_try(extension->debugger, only, extension->recording, &extension->hazard);
    extension->is_in_injection = false;
    return error;
}

/* Brings the running descendants into the recording, and any other process that is debugged. */
static void enter_relatives(struct extension *extension, bool waits)
{
    struct debugger *debugger = extension->debugger;
    AUTO_ARRAY pid_array orphans = {0};
    DEBUGGER_FOREACH_PROCESS(process, debugger)
        if (!is_founder(extension, process) && extension->recording->settings.follow &&
            !debugger_process_numbered(debugger, debugger_parent_number(process)))
            ARRAY_PUSH(&orphans, process->pid);
    process_tree_share_debugger(extension->recording, debugger);
    extension->is_in_injection = true;
    process_tree_enter(extension->recording, orphans.items, orphans.count, waits);
    extension->is_in_injection = false;
}

static void await_relatives(struct extension *extension)
{
    pid_t pid = extension->recording ? process_tree_first_deferred(extension->recording) : 0;
    if (!pid)
        return;
    DEBUGGER_VISIT(extension->debugger, debugger_process_of(extension->debugger, pid));
    deferral_arm(&extension->relatives_deferral);
}

static void retry_relatives(void *context)
{
    struct extension *extension = context;
    if (extension->is_in_injection)
        return;
    deferral_disarm(&extension->relatives_deferral);
    extension->is_in_injection = true;
    process_tree_retry_deferred(extension->recording);
    extension->is_in_injection = false;
    if (deferral_is_overdue(&extension->relatives_deferral))
        process_tree_abandon_deferred(extension->recording);
    await_relatives(extension);
}

static void retry_injection(struct extension *extension, struct thread *only)
{
    deferral_disarm(&extension->deferral);
    AUTO_ERROR struct error *error = inject(extension, only);
    if (!error && extension->hazard && deferral_is_overdue(&extension->deferral))
        error = error_format("no thread reached a safe point in %d s (the last seen was %s)",
                             DEFERRAL_TIMEOUT_S, extension->hazard);
    if (!error && !extension->hazard)
        enter_relatives(extension, false); /* It may have forked meanwhile. */
    if (!error)
        return;
    extension->hazard = NULL;
    recording_warn(extension->recording,
                   "cannot load " LIBRARY_NAME
                   " into the target: %s. It runs on, and %s is closed. "
                   "Collect from its start, or with the `ring` engine alone",
                   error->message, extension->recording->place.name);
    close_experiment(extension);
}

static void retry_while_running(void *context)
{
    struct extension *extension = context;
    DEBUGGER_VISIT(extension->debugger, extension_founder(extension));
    retry_injection(extension, NULL);
    if (extension->hazard)
        deferral_arm(&extension->deferral);
}

static struct error *start(struct extension *extension, struct recording *recording)
{
    struct recording_target target = {debugger_process(extension->debugger)->pid, NULL};
    struct error *error = recording_start(recording, target, extension->starts_paused);
    if (error) {
        recording_discard(recording);
        return error;
    }
    extension->recording = recording;
    filter_places_reset(extension->debugger);
    extension->source = recording_run_in(recording, debugger_loop(extension->debugger));
    return NULL;
}

static struct error *open_running(struct extension *extension, const char *obstacle)
{
    struct recording_request request = request_for(extension, &extension->settings, true);
    struct recording *recording;
    request.obstacle = obstacle;
    TRY(recording_create(&request, &recording));
    TRY(start(extension, recording));
    recording_set_stopped(recording, true);
    return NULL;
}

/* If the library cannot be loaded, only the data sources that work from outside record. */
static struct error *open_now(struct extension *extension)
{
    DEBUGGER_VISIT(extension->debugger, debugger_process_after(extension->debugger, 0));
    TRY(open_running(extension, NULL));
    probe_server_plan_ahead(extension->recording, extension->recording->target.pid);
    AUTO_ERROR struct error *failure =
        recording_wants_library(extension->recording)
            ? inject(extension, deferral_thread_to_keep(extension->debugger))
            : NULL;
    if (failure) {
        recording_discard(take_recording(extension));
        if (!debugger_is_live(extension->debugger))
            return error_format("the target ended before collection could start");
        TRY(open_running(extension, failure->message));
        notifier_send(extension->notifier, NOTICE_INFORMATION,
                      "profiling from outside, as " LIBRARY_NAME " cannot be loaded: %s",
                      failure->message);
    }
    announce(extension);
    extension->deferral.waited_ns = extension->relatives_deferral.waited_ns = 0;
    enter_relatives(extension, true);
    if (extension->hazard)
        notifier_send(extension->notifier, NOTICE_INFORMATION,
                      "the target is stopped %s, so loading the collector is deferred: it starts "
                      "at the first safe point after `cont`",
                      extension->hazard);
    return NULL;
}

static struct error *on_launching(void *data, struct launch *launch)
{
    struct extension *extension = data;
    if (!extension->is_enabled)
        return NULL;
    struct recording_request request = request_for(extension, &extension->settings, false);
    TRY(recording_create(&request, &extension->prepared));
    struct error *error = recording_prepare_launch(extension->prepared, launch);
    if (error)
        recording_discard(TAKE(extension->prepared));
    return error;
}

static void on_launch_failed(void *data)
{
    struct extension *extension = data;
    if (extension->prepared)
        recording_discard(TAKE(extension->prepared));
}

static void on_started(void *data, struct process *process UNUSED, enum start_origin origin UNUSED)
{
    struct extension *extension = data;
    if (!extension->prepared)
        return;
    struct error *error = start(extension, TAKE(extension->prepared));
    if (!error)
        announce(extension);
    notifier_warn(extension->notifier, error_prefix(error, "this run is not recorded"));
}

static void on_resuming(void *data)
{
    struct extension *extension = data;
    DEBUGGER_VISIT(extension->debugger, extension->hazard ? extension_founder(extension) : NULL);
    if (extension->hazard)
        deferral_arm(&extension->deferral);
    await_relatives(extension);
    if (extension->recording)
        recording_set_stopped(extension->recording, false);
}

/* Such as "parse (input.c:12)". */
static char *describe_place(struct debugger *debugger)
{
    AUTO_STACK struct stack *stack = stack_create(
        debugger_thread(debugger), debugger_unentered_inlines(debugger, debugger_thread(debugger)));
    const struct frame *frame = stack_frame(stack, 0);
    if (frame && frame->source.file)
        return string_format("%s (%s:%d)", frame_function_name(frame), basename(frame->source.file),
                             frame->source.line);
    return frame ? string_copy(frame_function_name(frame)) : NULL;
}

static void on_stopped(void *data, const struct stop *stop)
{
    struct extension *extension = data;
    deferral_disarm(&extension->relatives_deferral);
    if (stop->reason == STOP_ATTACHED && extension->is_enabled && !extension->recording) {
        notifier_warn(extension->notifier,
                      error_prefix(open_now(extension), "this process is not recorded"));
        return;
    }
    if (extension->recording && recording_is_terminated(extension->recording))
        close_experiment(extension);
    struct recording *recording = extension->recording;
    if (!recording || extension->is_in_injection)
        return;
    recording_set_stopped(recording, true);
    recording_flush(recording);
    if (recording->settings.dbxsample) {
        AUTO_FREE char *place = describe_place(extension->debugger);
        recording_sample(recording, SAMPLE_STOP, place);
    }
    recording_keep_objects(recording);
    DEBUGGER_VISIT(extension->debugger, extension_founder(extension));
    if (extension->hazard)
        retry_injection(extension, deferral_thread_to_keep(extension->debugger));
}

static void on_held(void *data)
{
    struct extension *extension = data;
    if (extension->recording)
        recording_set_stopped(extension->recording, true);
}

static void on_calling(void *data, struct thread *thread UNUSED)
{
    struct extension *extension = data;
    if (extension->recording)
        recording_set_calling(extension->recording, true);
}

static void on_called(void *data)
{
    struct extension *extension = data;
    if (extension->recording)
        recording_set_calling(extension->recording, false);
}

static bool on_signal(void *data UNUSED, struct thread *thread, const siginfo_t *signal)
{
    /* The library recovers from a store that a full disk refuses. */
    if (signal->si_signo == SIGBUS && signal->si_code == BUS_ADRERR)
        return mapped_events_hold(thread->tid, (uintptr_t)signal->si_addr);
    return signal->si_signo == CONTROL_CLOCK_SIGNAL && signal->si_code == SI_TIMER;
}

static void on_exiting(void *data, struct thread *thread, int wait_status)
{
    struct extension *extension = data;
    if (is_founder(extension, thread->process))
        recording_note_exit(extension->recording, wait_status);
}

/* The experiment stays open for the others, unless the library never got into the founder. */
static void on_process_left(void *data, struct process *process, const struct stop *how)
{
    struct extension *extension = data;
    if (!is_founder(extension, process) || how->reason == STOP_DETACHED)
        return;
    recording_note_exit(extension->recording, how->reason == STOP_KILLED
                                                  ? W_EXITCODE(0, how->signal.si_signo)
                                                  : W_EXITCODE(how->exit_code, 0));
    if (extension->hazard)
        close_experiment(extension);
}

static void on_exited(void *data, const struct stop *stop UNUSED)
{
    close_experiment(data);
}

static void on_detaching(void *data, struct process *process)
{
    struct extension *extension = data;
    if (debugger_process_count(extension->debugger) == 1 ||
        (extension->hazard && is_founder(extension, process)))
        close_experiment(extension);
}

/* The time of a hold is left out for the whole experiment. */
static bool wants_family_held(void *data)
{
    return ((struct extension *)data)->recording != NULL;
}

static void on_arming(void *data, struct process *process)
{
    const struct extension *extension = data;

    if (extension->recording)
        filter_places_update(extension->recording, process);
}

static const struct observer observer = {
    .launching = on_launching,
    .launch_failed = on_launch_failed,
    .started = on_started,
    .resuming = on_resuming,
    .arming = on_arming,
    .stopped = on_stopped,
    .held = on_held,
    .released = on_resuming,
    .calling = on_calling,
    .called = on_called,
    .signal = on_signal,
    .exiting = on_exiting,
    .process_left = on_process_left,
    .wants_family_held = wants_family_held,
    .exited = on_exited,
    .detaching = on_detaching,
};

void extension_init(struct extension *extension, struct debugger *debugger,
                    const char *cache_folder, const struct notifier *notifier,
                    struct extension_listener listener)
{
    *extension = (struct extension){
        .debugger = debugger,
        .cache_folder = cache_folder,
        .notifier = notifier,
        .listener = listener,
        .deferral = {.debugger = debugger, .retry = retry_while_running, .context = extension},
        .relatives_deferral = {.debugger = debugger,
                               .retry = retry_relatives,
                               .context = extension},
    };
    settings_init(&extension->settings);
    debugger_subscribe(debugger, &observer, extension);
}

void extension_deinit(struct extension *extension)
{
    close_experiment(extension);
    debugger_unsubscribe(extension->debugger, &observer, extension);
    free(extension->last_path);
}

struct error *extension_check(struct extension *extension, const struct settings *settings)
{
    struct recording_request request =
        request_for(extension, settings, debugger_is_live(extension->debugger));
    return recording_check(&request);
}

struct error *extension_enable(struct extension *extension, bool paused)
{
    extension->starts_paused = paused;
    if (debugger_is_live(extension->debugger))
        TRY(open_now(extension));
    extension->is_enabled = true;
    return NULL;
}

void extension_disable(struct extension *extension)
{
    extension->is_enabled = false;
    close_experiment(extension);
}

void extension_set_paused(struct extension *extension, bool paused)
{
    if (!extension->recording)
        extension->starts_paused = paused;
    else if (paused)
        recording_pause(extension->recording);
    else
        recording_resume(extension->recording);
}

bool extension_is_injecting(const struct extension *extension)
{
    return extension->hazard != NULL;
}
