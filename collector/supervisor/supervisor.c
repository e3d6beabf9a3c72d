#include "collector/supervisor/supervisor.h"

#include <errno.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/macros.h"

struct followed_process {
    struct supervisor *supervisor;
    int descriptor;
    struct loop_source *source;
};

struct error *supervisor_init(struct supervisor *supervisor)
{
    *supervisor = (struct supervisor){0};
    return loop_create(&supervisor->loop);
}

void supervisor_deinit(struct supervisor *supervisor)
{
    loop_destroy(supervisor->loop);
    ARRAY_FOREACH(each, &supervisor->followed) {
        close((*each)->descriptor);
        free(*each);
    }
    ARRAY_DEINIT(&supervisor->followed);
}

static void end(void *context)
{
    ((struct supervisor *)context)->should_end = true;
}

static void end_by_signal(void *context, const struct signalfd_siginfo *signal UNUSED)
{
    end(context);
}

void supervisor_end_at_signal(struct supervisor *supervisor, int signal)
{
    struct sigaction action;
    if (signal != SIGHUP || sigaction(SIGHUP, NULL, &action) != 0 || action.sa_handler != SIG_IGN)
        loop_add_signal(supervisor->loop, signal, end_by_signal, supervisor);
}

/* The child is not reaped here, so that /proc still has its totals for the last sample point. */
static void look_at_child(void *context, const struct signalfd_siginfo *signal UNUSED)
{
    struct supervisor *supervisor = context;
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)supervisor->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        !info.si_pid)
        return;
    supervisor->wait_status =
        info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : info.si_status;
    supervisor->has_ended = supervisor->should_end = true;
}

struct error *supervisor_launch(struct supervisor *supervisor, struct child_request request,
                                struct error *(*start)(void *context), void *context)
{
    loop_add_signal(supervisor->loop, SIGCHLD, look_at_child, supervisor);
    request.loop = supervisor->loop;
    struct child child;
    TRY(child_fork(&request, &child));
    supervisor->pid = child.pid;
    struct error *error = start(context);
    if (error)
        child_abandon(&child);
    return error ?: child_release(&child);
}

static void note_followed_end(void *context)
{
    struct followed_process *process = context;
    struct supervisor *supervisor = process->supervisor;
    loop_remove(process->source);
    supervisor->should_end |= ++supervisor->followed_ends == supervisor->followed.count;
}

int supervisor_follow(struct supervisor *supervisor, pid_t pid)
{
    supervisor->pid = supervisor->pid ?: pid;
    int descriptor = pidfd_open(pid, 0);
    if (descriptor < 0)
        return errno;
    struct followed_process *process = memory_allocate(sizeof *process);
    *process = (struct followed_process){
        supervisor, descriptor,
        loop_add_descriptor(supervisor->loop, descriptor, note_followed_end, process)};
    ARRAY_PUSH(&supervisor->followed, process);
    return 0;
}

struct error *supervisor_run(struct supervisor *supervisor, uint64_t duration_ns,
                             bool (*is_done)(void *context), void *context)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct loop_source *deadline =
        duration_ns ? loop_add_timer(supervisor->loop, duration_ns, end, supervisor) : NULL;
    struct error *error = NULL;
    while (!error && !supervisor->should_end && !(is_done && is_done(context)))
        error = loop_run_once(supervisor->loop, -1);
    loop_remove(deadline);
    supervisor->should_end = supervisor->has_ended;
    return error;
}

bool supervisor_reap(struct supervisor *supervisor)
{
    look_at_child(supervisor, NULL);
    if (supervisor->has_ended)
        waitpid(supervisor->pid, NULL, 0);
    return supervisor->has_ended;
}
