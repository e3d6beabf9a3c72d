#include "common/os/child.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXEC_FAILED_STATUS = 127 };

/* Sends back errno if it cannot exec. */
static _Noreturn void run_child(const struct child_request *request, int gate,
                                const struct sigaction *child_action)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
        _exit(EXEC_FAILED_STATUS);
    sigaction(SIGCHLD, child_action, NULL);
    loop_restore_signals(request->loop);
    if (!request->directory || chdir(request->directory) == 0)
        execve(request->program, request->arguments, request->environment);
    int failure = errno;
    send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(EXEC_FAILED_STATUS);
}

struct error *child_fork(const struct child_request *request, struct child *child)
{
    int gate[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) != 0)
        return error_system(errno, "cannot start %s", request->program);
    struct sigaction child_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child_action);
    *child = (struct child){.pid = fork(), .gate = gate[0], .program = request->program};
    int failure = errno;
    if (child->pid <= 0)
        close(gate[0]);
    if (child->pid == 0)
        run_child(request, gate[1], &child_action);
    close(gate[1]);
    return child->pid < 0 ? error_system(failure, "cannot start %s", request->program) : NULL;
}

struct error *child_release(struct child *child)
{
    int failure = 0;
    send(child->gate, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(child->gate, &failure, sizeof failure)) > 0) {
        child_abandon(child);
        return error_system(failure, "cannot run %s", child->program);
    }
    close(child->gate);
    return NULL;
}

void child_abandon(struct child *child)
{
    close(child->gate);
    TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
}
