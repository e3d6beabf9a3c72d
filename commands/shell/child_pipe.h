/* A pipe that takes the output of children, which may outlive this program. */
#pragma once

#include "common/buffer.h"

struct child_pipe {
    int reader, writer; /* both close on exec */
};

MUST_USE struct error *child_pipe_open(struct child_pipe *channel);

/* The same, but a pseudo-terminal if the system has one, so that a child's C library writes each
 * line at once. The bytes go through unchanged. */
MUST_USE struct error *child_pipe_open_terminal(struct child_pipe *channel);

/* A new pseudo-terminal with the usual modes. Both ends close on exec. */
MUST_USE struct error *child_pipe_open_pair(int *master, int *slave);

/* Appends what the pipe holds now. It neither waits nor keeps up with a child that writes on. */
void child_pipe_read(const struct child_pipe *channel, struct buffer *out);

/* If a child still has the pipe, this leaves a process that discards what the child writes, and
 * that ends with it. The child would otherwise die of SIGPIPE. */
void child_pipe_close(const struct child_pipe *channel);
