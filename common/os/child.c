#include "common/os/child.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXEC_FAILED_STATUS = 127 };

/* What the child sends back if it cannot exec. If it can, the socket closes by itself. */
struct exec_failure {
    int number;
    char message[PATH_MAX + 256];
};

static struct rlimit first_descriptor_limit;

void child_raise_own_descriptor_limit(void)
{
    if (getrlimit(RLIMIT_NOFILE, &first_descriptor_limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){first_descriptor_limit.rlim_max,
                                                  first_descriptor_limit.rlim_max});
}

static struct error *execute_plainly(const struct child_request *request)
{
    if (!request->directory || chdir(request->directory) == 0)
        execve(request->program, request->arguments, request->environment);
    return error_system(errno, "cannot run %s", request->program);
}

static _Noreturn void run_child(const struct child_request *request, int socket,
                                const struct sigaction *child_action)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(socket, &go, 1)) != 1)
        _exit(EXEC_FAILED_STATUS);
    sigaction(SIGCHLD, child_action, NULL);
    loop_restore_signals(request->loop);
    if (first_descriptor_limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &first_descriptor_limit);
    const struct error *error = (request->execute ?: execute_plainly)(request);
    struct exec_failure failure = {.number = error->number};
    snprintf(failure.message, sizeof failure.message, "%s", error->message);
    send(socket, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(EXEC_FAILED_STATUS);
}

bool child_fork_connected(struct child *child)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t pid = fork();
    int own_end = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid < 0)
        close(own_end);
    else
        *child = (struct child){.pid = pid, .socket = own_end};
    return pid >= 0;
}

struct error *child_fork(const struct child_request *request, struct child *child)
{
    struct sigaction child_action;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child_action);
    if (!child_fork_connected(child))
        return error_system(errno, "cannot start %s", request->program);
    if (child->pid == 0)
        run_child(request, child->socket, &child_action);
    return NULL;
}

void child_unblock(struct child *child)
{
    send(child->socket, "", 1, MSG_NOSIGNAL); /* fails only if the child has ended */
}

struct error *child_await_exec(struct child *child)
{
    struct exec_failure failure;
    ssize_t size = TEMP_FAILURE_RETRY(recv(child->socket, &failure, sizeof failure, MSG_WAITALL));
    close(child->socket);
    if (size != sizeof failure)
        return NULL;
    struct error *error =
        error_of_kind(failure.number ? ERROR_SYSTEM : ERROR_OTHER, "%s", failure.message);
    error->number = failure.number;
    return error;
}

struct error *child_release(struct child *child)
{
    child_unblock(child);
    struct error *error = child_await_exec(child);
    if (error)
        TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    return error;
}

void child_abandon(struct child *child)
{
    close(child->socket);
    TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
}
