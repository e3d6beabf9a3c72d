/* A child that waits, between fork and exec, until whatever records it is ready. It inherits our
 * streams, and the signal mask and dispositions that we started with. */
#ifndef COLLECTOR_HELD_CHILD_H
#define COLLECTOR_HELD_CHILD_H

#include <sys/types.h>

#include "debugger/loop.h"

struct held_child_request {
    const char *program;
    char *const *arguments; /* its name comes first */
    char *const *environment;
    const char *directory;   /* NULL for ours */
    const struct loop *loop; /* whose blocked signals it gets back */
};

struct held_child {
    pid_t pid;
    int gate;
    const char *program;
};

/* Stops ignoring SIGCHLD, if it was ignored, so that the child can be waited for. */
struct error *held_child_fork(const struct held_child_request *request, struct held_child *child);

/* Lets the child exec. If that fails, it has been waited for. */
struct error *held_child_release(struct held_child *child);

/* Ends a child that has not been released, and waits for it. */
void held_child_abandon(struct held_child *child);

#endif
