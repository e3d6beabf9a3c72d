/* Tells the collector of descendants that have yet to join the experiment, so that it keeps the
 * experiment open for them and counts those that never do. All of this may run in a child of vfork.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A fork is about to happen. */
void descendants_expect_fork(void);

/* The child has joined the experiment, or the fork has failed. */
void descendants_end_fork(void);

/* A program is about to start. False if descendants are not being followed. */
bool descendants_expect_program(void);

/* Names the process in which the program starts. `pid` is 0 if that is not known. */
void descendants_name_process(pid_t pid);

/* The program has joined, or could not be started. `pid` is 0 if its process was never named. */
void descendants_end_program(pid_t pid);
