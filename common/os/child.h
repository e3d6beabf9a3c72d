/* Child processes. One that is to run a program waits, between fork and exec, until its tracer or
 * recording is ready. It inherits our streams, and the signal mask and dispositions that we started
 * with. */
#pragma once

#include <sys/types.h>

#include "common/os/loop.h"

struct child_request {
    const char *program;
    char *const *arguments; /* its name comes first */
    char *const *environment;
    const char *directory;   /* NULL for ours */
    const struct loop *loop; /* the signals that this loop has blocked are unblocked in the child */
    /* If not NULL, runs in the child in place of chdir and execve. It returns only if it fails. */
    struct error *(*execute)(const struct child_request *request);
    const void *data; /* for `execute` */
};

struct child {
    pid_t pid;
    int socket;
};

/* Raises our soft limit on open files to the hard one: each library with debug information and each
 * perf event needs a descriptor. The programs that we start get the limit that we started with. */
void child_raise_own_descriptor_limit(void);

/* As fork(), and connects the two processes by a socket: in each, `child->socket` is its own end.
 * Returns false, with errno, and leaves `child` unchanged if it fails. */
bool child_fork_connected(struct child *child);

/* Stops ignoring SIGCHLD, if it was ignored, so that the child can be waited for. */
struct error *child_fork(const struct child_request *request, struct child *child);

/* Lets the child exec. If the exec fails, the child has been reaped. */
struct error *child_release(struct child *child);

/* The two halves of child_release(), for a tracer, which has to resume the child between them. The
 * second returns NULL also if the child was killed, and does not reap it. */
void child_unblock(struct child *child);
struct error *child_await_exec(struct child *child);

/* Closes the socket and reaps the child. One that has not been released exits at that. */
void child_abandon(struct child *child);
