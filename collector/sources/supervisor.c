#include "collector/sources/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "collector/live/extension.h"
#include "collector/sources/blocked.h"
#include "common/file.h"
#include "common/os/child.h"
#include "debugger/process/launch.h"

/* Signals with which one program tells another to end or to act. */
static const int relayed_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                      SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

struct supervisor {
    const struct supervisor_options *options;
    struct supervisor_outcome *outcome;
    struct loop *loop;
    struct recording *recording;
    struct loop_source *recording_source, *deadline;
    pid_t pid;
    bool is_parent, is_over;
};

static void close_recording(struct supervisor *supervisor)
{
    loop_remove(TAKE(supervisor->recording_source));
    loop_remove(TAKE(supervisor->deadline));
    if (supervisor->recording)
        supervisor->outcome->experiment = recording_close(TAKE(supervisor->recording));
    supervisor->is_over |= !supervisor->is_parent;
}

static void on_finished(void *context)
{
    close_recording(context);
}

static void on_recording_ready(void *context)
{
    struct supervisor *supervisor = context;
    recording_service(supervisor->recording);
    if (recording_is_terminated(supervisor->recording))
        close_recording(supervisor);
}

static void on_toggle(void *context, const struct signalfd_siginfo *signal UNUSED)
{
    struct recording *recording = ((struct supervisor *)context)->recording;
    if (recording && recording_is_paused(recording))
        recording_resume(recording);
    else if (recording)
        recording_pause(recording);
}

/* What the terminal sends reaches the whole process group, the target included; only a hang-up goes
 * to the session's leader alone. What the target sends must not come back to it. */
static void on_signal(void *context, const struct signalfd_siginfo *signal)
{
    struct supervisor *supervisor = context;
    int number = (int)signal->ssi_signo;
    bool is_from_terminal = signal->ssi_code == SI_KERNEL && number != SIGALRM &&
                            !(number == SIGHUP && getsid(0) == getpid());
    if (!supervisor->is_parent && number != SIGWINCH)
        close_recording(supervisor);
    else if (supervisor->is_parent && !is_from_terminal &&
             (pid_t)signal->ssi_pid != supervisor->pid)
        kill(supervisor->pid, number);
}

/* The last sample is taken before the child is reaped, while /proc still has its totals. */
static void on_child(void *context, const struct signalfd_siginfo *signal UNUSED)
{
    struct supervisor *supervisor = context;
    siginfo_t end = {0};
    if (waitid(P_PID, (id_t)supervisor->pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || !end.si_pid)
        return;
    int status = end.si_code == CLD_EXITED ? W_EXITCODE(end.si_status, 0) : end.si_status;
    if (supervisor->recording)
        recording_note_exit(supervisor->recording, status);
    waitpid(supervisor->pid, NULL, 0);
    supervisor->outcome->wait_status = status;
    supervisor->is_over = true;
}

bool supervisor_heeds_hangup(void)
{
    struct sigaction action;
    return sigaction(SIGHUP, NULL, &action) != 0 || action.sa_handler != SIG_IGN;
}

static void take_signals(struct supervisor *supervisor)
{
    int toggle = supervisor->options->toggle_signal;
    for (size_t i = 0; i < COUNT_OF(relayed_signals); i++)
        if (relayed_signals[i] != toggle &&
            (relayed_signals[i] != SIGHUP || supervisor->is_parent || supervisor_heeds_hangup()))
            loop_add_signal(supervisor->loop, relayed_signals[i], on_signal, supervisor);
    if (toggle)
        loop_add_signal(supervisor->loop, toggle, on_toggle, supervisor);
}

static struct error *supervise(struct supervisor *supervisor)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    supervisor->recording_source =
        loop_add_descriptor(supervisor->loop, recording_descriptor(supervisor->recording),
                            on_recording_ready, supervisor);
    if (supervisor->options->duration_ns)
        supervisor->deadline = loop_add_timer(supervisor->loop, supervisor->options->duration_ns,
                                              on_finished, supervisor);
    struct error *error = NULL;
    while (!error && !supervisor->is_over)
        error = loop_run_once(supervisor->loop, -1);
    close_recording(supervisor);
    return error;
}

static struct error *start_child(struct supervisor *supervisor, const char *program,
                                 char *const *arguments)
{
    const struct supervisor_options *options = supervisor->options;
    struct recording *recording = supervisor->recording;
    CLEANUP(launch_deinit) struct launch launch;
    launch_init(&launch);
    TRY(recording_prepare_launch(recording, &launch));
    recording_control(recording)->settings.relay_signal = options->toggle_signal;
    recording_control(recording)->settings.relay_pid = getpid();
    loop_add_signal(supervisor->loop, SIGCHLD, on_child, supervisor);
    take_signals(supervisor);
    struct child_request request = {.program = program,
                                    .arguments = arguments,
                                    .environment = launch.environment,
                                    .directory = options->directory,
                                    .loop = supervisor->loop};
    struct child child;
    TRY(child_fork(&request, &child));
    supervisor->pid = child.pid;
    struct recording_target target = {child.pid, RECORDING_BEFORE_EXEC, arguments};
    struct error *error = recording_start(recording, target, options->starts_paused);
    if (error) {
        child_abandon(&child);
        return error;
    }
    notifier_send(options->notifier, NOTICE_PROGRESS, "Creating experiment %s (process %d)",
                  recording_name(recording), child.pid);
    return child_release(&child);
}

static void give_up_streams(void)
{
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; nothing > STDERR_FILENO && stream <= STDOUT_FILENO; stream++)
        if (!isatty(stream) && fcntl(stream, F_GETFD) == 0)
            dup2(nothing, stream);
}

/* A relative name means what it does here or, failing that, in the program's own folder. */
static struct error *find_program(const char *name, const char *directory, char **program)
{
    if (directory && access(directory, X_OK) != 0)
        return error_system(errno, "cannot run in the folder %s", directory);
    AUTO_FREE char *there = directory ? path_join(directory, name) : NULL;
    bool is_there = there && access(name, F_OK) != 0 && access(there, F_OK) == 0;
    return launch_find_program(is_there ? there : name, program);
}

static struct error *launch_and_supervise(struct supervisor *supervisor, char *const *arguments)
{
    const struct supervisor_options *options = supervisor->options;
    AUTO_FREE char *program = NULL;
    TRY(find_program(arguments[0], options->directory, &program));
    struct recording_request request = {.settings = options->settings,
                                        .program = program,
                                        .cache_folder = options->cache_folder,
                                        .notifier = options->notifier};
    TRY(recording_create(&request, &supervisor->recording));
    struct error *error = start_child(supervisor, program, arguments);
    if (error) {
        recording_discard(supervisor->recording);
        return error;
    }
    recording_commit(supervisor->recording);
    give_up_streams();
    return supervise(supervisor);
}

struct error *supervisor_launch(const struct supervisor_options *options, char *const *arguments,
                                struct supervisor_outcome *outcome)
{
    struct supervisor supervisor = {.options = options, .outcome = outcome, .is_parent = true};
    TRY(loop_create(&supervisor.loop));
    struct error *error = launch_and_supervise(&supervisor, arguments);
    loop_destroy(supervisor.loop);
    return error;
}

static struct error *enter_with(struct debugger *debugger, const struct supervisor_options *options,
                                int pid, struct recording **result)
{
    TRY(debugger_attach(debugger, NULL, pid));
    struct extension *extension =
        extension_create(debugger, options->cache_folder, options->notifier);
    *extension_settings(extension) = *options->settings;
    struct error *error = extension_start_detached(extension, options->starts_paused, result);
    if (!error && debugger_is_live(debugger))
        blocked_record_cycles(debugger_process(debugger), *result);
    extension_destroy(extension);
    return error;
}

struct error *supervisor_enter(const struct supervisor_options *options, int pid,
                               struct recording **result)
{
    TRY(recording_check(&(struct recording_request){.settings = options->settings}));
    struct debugger *debugger;
    TRY(debugger_create(&debugger));
    struct error *error = enter_with(debugger, options, pid, result);
    debugger_destroy(debugger);
    return error;
}

static struct error *attach_and_supervise(struct supervisor *supervisor)
{
    AUTO_CLOSE int process = pidfd_open(supervisor->pid, 0);
    if (process < 0)
        return error_system(errno, "cannot attach to %d", supervisor->pid);
    TRY(supervisor_enter(supervisor->options, supervisor->pid, &supervisor->recording));
    loop_add_descriptor(supervisor->loop, process, on_finished, supervisor);
    return supervise(supervisor);
}

struct error *supervisor_attach(const struct supervisor_options *options, int pid,
                                struct supervisor_outcome *outcome)
{
    struct supervisor supervisor = {.options = options, .outcome = outcome, .pid = pid};
    TRY(loop_create(&supervisor.loop));
    take_signals(&supervisor);
    struct error *error = attach_and_supervise(&supervisor);
    loop_destroy(supervisor.loop);
    return error;
}
