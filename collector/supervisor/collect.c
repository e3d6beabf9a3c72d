#include "collector/supervisor/collect.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

#include "collector/inject/injector.h"
#include "collector/inject/process_tree.h"
#include "collector/inject/relatives.h"
#include "collector/supervisor/successor.h"
#include "collector/supervisor/supervisor.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/os/namespaces.h"
#include "common/os/procfs.h"

/* Between counts of the descendants that have outlived the target. */
static const uint64_t count_period_ns = 50 * NS_PER_MS;

/* Each try stops a process, and workers that are alike fail alike. */
enum { MOST_OTHER_FIRSTS = 8 };

/* Signals with which one program tells another to end or to act. */
static const int relayed_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                      SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

struct collection {
    const struct collect_options *options;
    char *const *arguments; /* NULL if the target is not our child */
    struct supervisor supervisor;
    struct recording *recording;
    uint64_t deadline_ns; /* or 0 */
    uint64_t next_count_ns;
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
    struct supervisor *supervisor = context;
    pid_t target = supervisor->pid;
    int number = (int)signal->ssi_signo;
    bool is_from_terminal = signal->ssi_code == SI_KERNEL && number != SIGALRM &&
                            !(number == SIGHUP && getsid(0) == getpid());
    if (supervisor->has_ended) /* Its ID may be another's by now. */
        supervisor->should_end |= number != SIGWINCH;
    else if (!is_from_terminal && (pid_t)signal->ssi_pid != target)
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
    return recording_is_terminated(((struct collection *)context)->recording);
}

static bool descendants_have_ended(void *context)
{
    struct collection *collection = context;
    struct recording *recording = collection->recording;
    if (recording_is_terminated(recording))
        return true;
    if (clock_now_ns() < collection->next_count_ns)
        return false;
    collection->next_count_ns = clock_now_ns() + count_period_ns;
    return recording_is_deleted(recording) ||
           (!recording_count_survivors(recording) && !recording_await_descendants(recording));
}

static struct error *run_until(struct collection *collection, bool (*is_done)(void *context))
{
    uint64_t now_ns = clock_now_ns(), deadline_ns = collection->deadline_ns;
    struct supervisor *supervisor = &collection->supervisor;
    struct loop_source *source = recording_run_in(collection->recording, supervisor->loop);
    struct error *error = supervisor_run(
        supervisor, deadline_ns ? MAX(deadline_ns, now_ns + 1) - now_ns : 0, is_done, collection);
    loop_remove(source);
    return error;
}

static void record_in_background(void *context)
{
    struct collection *collection = context;
    recording_take_over(collection->recording);
    collection->supervisor.should_end = false;
    error_destroy(run_until(collection, descendants_have_ended));
    free(recording_close(collection->recording));
}

/* Whoever started us waits for our end, as it would for the target's. Returns false if the
 * recording stays ours to close. */
static bool go_on_in_background(struct collection *collection, size_t survivors,
                                struct collect_outcome *outcome)
{
    struct recording *recording = collection->recording;
    const struct notifier *notifier = collection->options->notifier;
    pid_t pid;
    recording_leave_running(recording);
    struct error *error = successor_start(record_in_background, collection, &pid);
    if (error) {
        notifier_warn(notifier, error_prefix(error, "the target's descendants still run, but are "
                                                    "recorded no further"));
        return false;
    }
    notifier_send(notifier, NOTICE_INFORMATION,
                  "%zu of the target's descendants still run, and go on recording into %s until "
                  "they end; `kill %d` ends the recording",
                  survivors, recording->place.name, pid);
    outcome->goes_on = true;
    return true;
}

/* Records until the end, and closes the experiment. If a launched program still runs, waits for it.
 */
static struct error *record(struct collection *collection, struct collect_outcome *outcome)
{
    struct supervisor *supervisor = &collection->supervisor;
    struct recording *recording = collection->recording;
    uint64_t duration_ns = collection->options->duration_ns;
    collection->deadline_ns = duration_ns ? clock_now_ns() + duration_ns : 0;
    struct error *error = run_until(collection, is_terminated);
    if (supervisor->has_ended) {
        recording_note_exit(recording, supervisor->wait_status);
        supervisor_reap(supervisor);
    }
    outcome->wait_status = supervisor->wait_status;
    bool have_ended = collection->arguments
                          ? supervisor->has_ended
                          : supervisor->followed_ends == supervisor->followed.count;
    size_t survivors = !error && have_ended && !recording_is_terminated(recording)
                           ? recording_await_descendants(recording)
                           : 0;
    if (survivors && !collection->arguments && duration_ns)
        error = run_until(collection, descendants_have_ended);
    else if (survivors && !recording_is_deleted(recording) &&
             go_on_in_background(collection, survivors, outcome))
        return NULL;
    if (!collection->arguments)
        injector_remove_probes(recording);
    outcome->experiment = recording_close(TAKE(collection->recording));
    if (!error && collection->arguments && !supervisor->has_ended) {
        error = supervisor_run(supervisor, 0, NULL, NULL);
        supervisor_reap(supervisor);
        outcome->wait_status = supervisor->wait_status;
    }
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

static struct collection *collection_create(const struct collect_options *options,
                                            char *const *arguments)
{
    return memory_copy(&(struct collection){.options = options, .arguments = arguments},
                       sizeof(struct collection));
}

/* Passes `error` through. */
static struct error *collection_end(struct collection *collection,
                                    const struct collect_outcome *outcome, struct error *error)
{
    if (outcome->goes_on)
        return error;
    if (collection->recording)
        recording_discard(collection->recording);
    supervisor_deinit(&collection->supervisor);
    free(collection);
    return error;
}

static struct error *launch(struct collection *collection)
{
    const struct collect_options *options = collection->options;
    TRY(supervisor_init(&collection->supervisor));
    AUTO_FREE char *program = NULL;
    TRY(find_program(collection->arguments[0], options->directory, &program));
    struct recording_request request = {.settings = options->settings,
                                        .program = program,
                                        .cache_folder = options->cache_folder,
                                        .notifier = options->notifier};
    TRY(recording_create(&request, &collection->recording));
    TRY(start_child(collection, program));
    recording_commit(collection->recording);
    give_up_streams();
    return NULL;
}

struct error *collect_launch(const struct collect_options *options, char *const *arguments,
                             struct collect_outcome *outcome)
{
    struct collection *collection = collection_create(options, arguments);
    struct error *error = launch(collection) ?: record(collection, outcome);
    return collection_end(collection, outcome, error);
}

static bool has_ancestor_among(pid_t pid, const pid_t *pids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (relative_descends_from(pid, pids[i]))
            return true;
    return false;
}

static struct error *follow(struct supervisor *supervisor, pid_t pid)
{
    struct namespace_ids ids;
    if (pid == getpid())
        return error_format("cannot attach to %d: that is the collector itself", pid);
    if (namespace_read_ids(pid, &ids) && ids.pid != pid)
        return error_format("cannot attach to %d: it is a thread of process %d; attach to that",
                            pid, ids.pid);
    int failure = supervisor_follow(supervisor, pid);
    return failure ? error_system(failure, "cannot attach to %d", pid) : NULL;
}

/* A recording begins with a process that gives what was asked for. If `first` cannot, for want of
 * the library, a few of the others are tried. The error is that of `first`. */
static struct error *enter_first(struct collection *collection, pid_t first, const pid_array *named)
{
    const struct collect_options *options = collection->options;
    AUTO_ERROR struct error *error = collect_enter(options, first, &collection->recording);
    if (!error || error->kind != ERROR_UNAVAILABLE)
        return TAKE(error);
    AUTO_ARRAY relative_array others = {0};
    relatives_foresee(options->settings, named, &others);
    for (size_t i = 0, tries = 0; i < others.count && tries < MOST_OTHER_FIRSTS; i++) {
        pid_t pid = others.items[i].pid;
        if (pid == first || relative_obstacle(pid))
            continue;
        if (!error_occurred(collect_enter(options, pid, &collection->recording)))
            return NULL;
        tries++;
    }
    return TAKE(error);
}

static struct error *attach(struct collection *collection, const pid_t *pids, size_t count)
{
    TRY(supervisor_init(&collection->supervisor));
    take_signals(collection);
    pid_t first = 0;
    AUTO_ARRAY pid_array named = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(follow(&collection->supervisor, pids[i]));
        ARRAY_PUSH(&named, pids[i]);
        if (!first && !has_ancestor_among(pids[i], pids, count))
            first = pids[i];
    }
    TRY(enter_first(collection, first, &named));
    process_tree_enter(collection->recording, pids, count, true);
    return NULL;
}

struct error *collect_attach(const struct collect_options *options, const pid_t *pids, size_t count,
                             struct collect_outcome *outcome)
{
    struct collection *collection = collection_create(options, NULL);
    struct error *error = attach(collection, pids, count) ?: record(collection, outcome);
    return collection_end(collection, outcome, error);
}
