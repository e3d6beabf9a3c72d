#include "collector/supervisor/collect.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "collector/live/extension.h"
#include "collector/sources/blocked.h"
#include "collector/supervisor/supervisor.h"
#include "common/file.h"

/* Signals with which one program tells another to end or to act. */
static const int relayed_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                      SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

struct collection {
    const struct collect_options *options;
    char *const *arguments; /* NULL if the target is not our child */
    struct supervisor supervisor;
    struct recording *recording;
};

static void on_toggle(void *context, const struct signalfd_siginfo *signal UNUSED)
{
    struct recording *recording = ((struct collection *)context)->recording;
    if (recording && recording_is_paused(recording))
        recording_resume(recording);
    else if (recording)
        recording_pause(recording);
}

/* What the terminal sends reaches the whole process group, the target included; only a hang-up goes
 * to the session's leader alone. What the target sends must not come back to it. */
static void relay(void *context, const struct signalfd_siginfo *signal)
{
    pid_t target = ((struct supervisor *)context)->pid;
    int number = (int)signal->ssi_signo;
    bool is_from_terminal = signal->ssi_code == SI_KERNEL && number != SIGALRM &&
                            !(number == SIGHUP && getsid(0) == getpid());
    if (!is_from_terminal && (pid_t)signal->ssi_pid != target)
        kill(target, number);
}

static void take_signals(struct collection *collection)
{
    struct supervisor *supervisor = &collection->supervisor;
    int toggle = collection->options->toggle_signal;
    for (size_t i = 0; i < COUNT_OF(relayed_signals); i++) {
        int number = relayed_signals[i];
        if (number != toggle && collection->arguments)
            loop_add_signal(supervisor->loop, number, relay, supervisor);
        else if (number != toggle && number != SIGWINCH)
            supervisor_end_at_signal(supervisor, number);
    }
    if (toggle)
        loop_add_signal(supervisor->loop, toggle, on_toggle, collection);
}

static bool is_terminated(void *context)
{
    return recording_is_terminated(context);
}

/* Records until the end, and closes the experiment. If a launched program still runs, waits for it.
 */
static struct error *record(struct collection *collection, struct collect_outcome *outcome)
{
    struct supervisor *supervisor = &collection->supervisor;
    struct recording *recording = collection->recording;
    struct loop_source *source = recording_run_in(recording, supervisor->loop);
    struct error *error =
        supervisor_run(supervisor, collection->options->duration_ns, is_terminated, recording);
    loop_remove(source);
    if (supervisor->has_ended) {
        recording_note_exit(recording, supervisor->wait_status);
        supervisor_reap(supervisor);
    }
    outcome->experiment = recording_close(TAKE(collection->recording));
    if (!error && collection->arguments && !supervisor->has_ended) {
        error = supervisor_run(supervisor, 0, NULL, NULL);
        supervisor_reap(supervisor);
    }
    outcome->wait_status = supervisor->wait_status;
    return error;
}

static struct error *start_recording(void *context)
{
    struct collection *collection = context;
    struct recording_target target = {collection->supervisor.pid, collection->arguments};
    TRY(recording_start(collection->recording, target, collection->options->starts_paused));
    notifier_send(collection->options->notifier, NOTICE_PROGRESS,
                  "Creating experiment %s (process %d)", collection->recording->place.name,
                  target.pid);
    return NULL;
}

static struct error *start_child(struct collection *collection, const char *program)
{
    struct recording *recording = collection->recording;
    CLEANUP(launch_deinit) struct launch launch;
    launch_init(&launch);
    TRY(recording_prepare_launch(recording, &launch));
    recording->control->settings.relay_signal = collection->options->toggle_signal;
    recording->control->settings.relay_pid = getpid();
    take_signals(collection);
    struct child_request request = {.program = program,
                                    .arguments = collection->arguments,
                                    .environment = launch.environment,
                                    .directory = collection->options->directory};
    return supervisor_launch(&collection->supervisor, request, start_recording, collection);
}

static void give_up_streams(void)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; nothing > STDERR_FILENO && stream <= STDOUT_FILENO; stream++)
        if (!isatty(stream) && fcntl(stream, F_GETFD) == 0)
            dup2(nothing, stream);
}

/* A relative name is looked for in our working folder, and then in the program's. */
static struct error *find_program(const char *name, const char *directory, char **program)
{
    if (directory && access(directory, X_OK) != 0)
        return error_system(errno, "cannot run in the folder %s", directory);
    AUTO_FREE char *there = directory ? path_join(directory, name) : NULL;
    bool is_there = there && access(name, F_OK) != 0 && access(there, F_OK) == 0;
    return launch_find_program(is_there ? there : name, program);
}

static void collection_deinit(struct collection *collection)
{
    if (collection->recording)
        recording_discard(collection->recording);
    supervisor_deinit(&collection->supervisor);
}

struct error *collect_launch(const struct collect_options *options, char *const *arguments,
                             struct collect_outcome *outcome)
{
    CLEANUP(collection_deinit)
    struct collection collection = {.options = options, .arguments = arguments};
    TRY(supervisor_init(&collection.supervisor));
    AUTO_FREE char *program = NULL;
    TRY(find_program(arguments[0], options->directory, &program));
    struct recording_request request = {.settings = options->settings,
                                        .program = program,
                                        .cache_folder = options->cache_folder,
                                        .notifier = options->notifier};
    TRY(recording_create(&request, &collection.recording));
    TRY(start_child(&collection, program));
    recording_commit(collection.recording);
    give_up_streams();
    return record(&collection, outcome);
}

static struct error *enter_with(struct debugger *debugger, const struct collect_options *options,
                                int pid, struct recording **result)
{
    TRY(debugger_attach(debugger, NULL, pid));
    CLEANUP(extension_deinit) struct extension extension;
    extension_init(&extension, debugger, options->cache_folder, options->notifier,
                   (struct extension_listener){0});
    extension.settings = *options->settings;
    TRY(extension_start_detached(&extension, options->starts_paused, result));
    if (debugger_is_live(debugger))
        blocked_record_cycles(debugger_process(debugger), *result);
    return NULL;
}

struct error *collect_enter(const struct collect_options *options, int pid,
                            struct recording **result)
{
    TRY(recording_check(&(struct recording_request){.settings = options->settings}));
    struct debugger *debugger;
    TRY(debugger_create(&debugger));
    struct error *error = enter_with(debugger, options, pid, result);
    debugger_destroy(debugger);
    return error;
}

struct error *collect_attach(const struct collect_options *options, int pid,
                             struct collect_outcome *outcome)
{
    CLEANUP(collection_deinit) struct collection collection = {.options = options};
    TRY(supervisor_init(&collection.supervisor));
    take_signals(&collection);
    int failure = supervisor_follow(&collection.supervisor, pid);
    if (failure)
        return error_system(failure, "cannot attach to %d", pid);
    TRY(collect_enter(options, pid, &collection.recording));
    return record(&collection, outcome);
}
