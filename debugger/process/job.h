/* Sharing the terminal with a launched program, as a shell does with a foreground job. */
#pragma once

#include "common/os/child.h"

#include <termios.h>

/* The owner sets the first three members, and zeroes the others. If there is no terminal, the
 * functions below do nothing. */
struct job {
    struct loop *loop;
    /* Called if the program still has the terminal a moment after a Ctrl-C. */
    loop_callback *unheeded_interrupt;
    void *data;

    pid_t group;
    bool has_terminal; /* the program is in the foreground */
    struct termios own_modes, program_modes;
    struct child sentinel;
    struct loop_source *sentinel_source, *grace_timer;
};

/* Makes `pid` a job if the debugger is in the foreground of the terminal on its standard input.
 * After an error the job still works, but a Ctrl-C that the program blocks goes unnoticed. */
MUST_USE struct error *job_start(struct job *job, pid_t pid);

void job_give_terminal(struct job *job);
void job_take_terminal(struct job *job);

/* Takes the terminal back for good. */
void job_end(struct job *job);
