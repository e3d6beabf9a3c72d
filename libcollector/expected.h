/* Tells the collector of descendants that have yet to report in, so that it keeps the experiment
 * open for them and counts those that never do. All of this may run in a child of vfork. */
#ifndef LIBCOLLECTOR_EXPECTED_H
#define LIBCOLLECTOR_EXPECTED_H

#include <stdbool.h>
#include <sys/types.h>

/* A fork is about to happen; its child has reported in, or there is none. */
void expected_fork_more(void);
void expected_fork_less(void);

/* A program is about to start. False if descendants are not being followed. */
bool expected_program_more(void);

/* Names the process in which it starts. `pid` is 0 if that is not known. */
void expected_program_in(pid_t pid);

/* It has reported in, or could not be started. `pid` is 0 if it was never named. */
void expected_program_less(pid_t pid);

#endif
