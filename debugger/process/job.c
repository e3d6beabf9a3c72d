#include "debugger/process/job.h"

#include <signal.h>
#include <unistd.h>

void job_start(struct job *job, pid_t pid)
{
    *job = (struct job){0};
    if (tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &job->program_modes) == 0 &&
        setpgid(pid, pid) == 0)
        job->group = pid;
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
}

void job_end(struct job *job)
{
    job_take_terminal(job);
    job->group = 0;
}
