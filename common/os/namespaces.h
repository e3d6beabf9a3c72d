/* How the world looks to a process that may be in a container. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The IDs that a thread's own gettid() and getpid() give, and ours for its process and parent. */
struct namespace_ids {
    pid_t local_tid, local_pid;
    pid_t pid, parent;
};

/* False if the thread is gone. */
bool namespace_read_ids(pid_t tid, struct namespace_ids *ids);

/* Our ID for the thread of process `pid` that calls itself `local_tid`, as a lock names its owner.
 * 0 if there is none. */
pid_t namespace_find_thread(pid_t pid, pid_t local_tid);

/* The inode of a thread's namespace of the `kind` "pid" or "time"; 0 if that cannot be read. */
uint32_t namespace_inode(pid_t tid, const char *kind);

/* How far our CLOCK_MONOTONIC is ahead of the kernel's own, by which it stamps perf records. */
int64_t namespace_clock_ahead_ns(void);

/* Whether a path may lead the thread to another file than it leads us to. */
bool namespace_has_other_files(pid_t tid);

/* The name by which the thread knows a file that its memory map shows to us as `path`. The result
 * points into `path`. */
const char *namespace_local_path(pid_t tid, const char *path);
