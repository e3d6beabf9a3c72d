#include "debugger/process/job.h"

#include "common/clock.h"
#include "common/macros.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define GRACE_NS (200 * NS_PER_MS)

/* Ctrl-C goes to the program's group alone, and ptrace shows no signal that is blocked. So an idle
 * process in that group, the sentinel, sends a byte for each Ctrl-C until the channel closes. */
static _Noreturn void be_sentinel(int channel)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    dup2(channel, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    struct pollfd waits[] = {{STDIN_FILENO, POLLIN, 0}, {signalfd(-1, &signals, 0), POLLIN, 0}};
    struct signalfd_siginfo signal;
    while (poll(waits, COUNT_OF(waits), -1) > 0 && !waits[0].revents &&
           read(waits[1].fd, &signal, sizeof signal) > 0)
        if (signal.ssi_code == SI_KERNEL)
            send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
    _exit(EXIT_SUCCESS);
}

static void on_grace_over(void *data)
{
    struct job *job = data;
    loop_remove(TAKE(job->grace_timer));
    job->unheeded_interrupt(job->data);
}

static void on_sentinel(void *data)
{
    struct job *job = data;
    char bytes[64];
    ssize_t count = recv(job->sentinel.socket, bytes, sizeof bytes, MSG_DONTWAIT);
    if (count == 0)
        loop_remove(TAKE(job->sentinel_source));
    else if (count > 0 && job->has_terminal && !job->grace_timer)
        job->grace_timer = loop_add_timer(job->loop, GRACE_NS, on_grace_over, job);
}

static bool start_sentinel(struct job *job)
{
    if (!child_fork_connected(&job->sentinel))
        return false;
    if (job->sentinel.pid == 0)
        be_sentinel(job->sentinel.socket);
    job->sentinel_source = loop_add_descriptor(job->loop, job->sentinel.socket, on_sentinel, job);
    return setpgid(job->sentinel.pid, job->group) == 0;
}

struct error *job_start(struct job *job, pid_t pid)
{
    if (tcgetpgrp(STDIN_FILENO) != getpgrp() || tcgetattr(STDIN_FILENO, &job->program_modes) != 0 ||
        setpgid(pid, pid) != 0)
        return NULL;
    job->group = pid;
    if (!start_sentinel(job))
        return error_system(errno, "Ctrl-C will not stop the program while it blocks SIGINT");
    return NULL;
}

static void switch_terminal(pid_t group, const struct termios *modes)
{
    sigset_t background_write, mask;
    sigemptyset(&background_write);
    sigaddset(&background_write, SIGTTOU);
    sigprocmask(SIG_BLOCK, &background_write, &mask);
    tcsetattr(STDIN_FILENO, TCSADRAIN, modes);
    tcsetpgrp(STDIN_FILENO, group);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

void job_give_terminal(struct job *job)
{
    if (!job->group || job->has_terminal || tcgetpgrp(STDIN_FILENO) != getpgrp())
        return;
    if (job->sentinel_source) /* discards the byte of a Ctrl-C that has been acted on */
        on_sentinel(job);
    tcgetattr(STDIN_FILENO, &job->own_modes);
    switch_terminal(job->group, &job->program_modes);
    job->has_terminal = true;
}

void job_take_terminal(struct job *job)
{
    if (!job->has_terminal)
        return;
    /* A program that does job control may have passed the terminal on. */
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    if (foreground > 0)
        job->group = foreground;
    tcgetattr(STDIN_FILENO, &job->program_modes);
    switch_terminal(getpgrp(), &job->own_modes);
    job->has_terminal = false;
    loop_remove(TAKE(job->grace_timer));
}

void job_end(struct job *job)
{
    job_take_terminal(job);
    job->group = 0;
    if (!job->sentinel.pid)
        return;
    loop_remove(TAKE(job->sentinel_source));
    close(job->sentinel.socket); /* the sentinel then exits, and is reaped like any child */
    job->sentinel.pid = 0;
}
