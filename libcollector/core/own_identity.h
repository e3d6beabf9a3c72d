/* The IDs and the clock under which this process records: the collector's, also in a container.
 * common/format/identity.h gives the protocol. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct own_identity {
    pid_t pid;          /* as recorded; library.process.pid is the one for system calls */
    pid_t parent;       /* as recorded, if the collector was asked; else 0 */
    bool is_foreign;    /* The process is in another PID namespace than the collector. */
    bool is_translated; /* It is, and the collector has told it its IDs. */
    bool was_answered;  /* Its /proc, if it has one, may show other IDs than its own. */
};

/* For a process that joins an experiment, as a new child of a fork or otherwise. Also sets
 * library.pid_namespace. Needs the global lock. */
void identity_learn(bool is_forked);

/* The recorded ID of a thread of this process; `tid` itself if that cannot be found out. */
pid_t identity_of_thread(pid_t tid);

/* The same without waiting, for the owner of a lock; 0 if that is no known thread. */
pid_t identity_of_owner(pid_t tid);

/* The recorded ID of the calling process or of a child that it has spawned; 0 if that is unknown.
 * It may run in a child of vfork. */
pid_t identity_of_process(pid_t pid);

/* Calls `visit` with each thread's ID, as gettid() gives it. */
void identity_visit_threads(void (*visit)(pid_t tid));
