/* The live processes of a session: the program and, when both sides of forks are followed, its
 * descendants. A process goes by its number, which counts from 1 in each run. The other calls of
 * the engine are about the current one. */
#pragma once

#include "engine/session.h"

/* Whether the run has ever had two processes at once. */
bool session_has_family(const struct session *session);

/* The number of the current process, or 0 if none is live. */
int session_current_process(const struct session *session);

/* The process with the lowest number above `number`, or 0: processes may end during a walk. The
 * last may be a child that waits at its fork. */
int session_process_after(const struct session *session, int number);

/* These convert between a number and the kernel's ID. They give 0 if there is no such process. */
int session_process_by_pid(const struct session *session, pid_t pid);
pid_t session_process_pid(const struct session *session, int number);

enum process_activity {
    PROCESS_HELD,         /* it has only stopped with the others */
    PROCESS_CAUSED_STOP,  /* the last stop was in it */
    PROCESS_HAS_STOP_DUE, /* a later resumption will report a stop in it */
    PROCESS_ENDING,
    PROCESS_NEWBORN, /* its fork has just been reported, and the fork mode has yet to decide */
};

struct process_info {
    int number, parent; /* `parent` is 0 if that was not debugged */
    pid_t pid;
    enum process_activity activity;
    int signal; /* that it has stopped for, or 0 */
    size_t thread_count;
    const char *function; /* where its current thread is, until the target next runs; or NULL */
    char *title;          /* its command line; the caller frees it */
};

/* An ERROR_STATE without a stopped process, and an ERROR_NOT_FOUND if none has the number. The same
 * holds for the calls below. */
MUST_USE struct error *session_process(struct session *session, int number,
                                       struct process_info *result);

/* Makes handles stale, as a stop does. A newborn child is debugged from now on, with its parent. */
MUST_USE struct error *session_select_process(struct session *session, int number);

/* As session_kill() and session_detach(), for one process. */
MUST_USE struct error *session_kill_process(struct session *session, int number);
MUST_USE struct error *session_detach_process(struct session *session, int number);

/* Whether the current process has children that are not debugged. */
bool session_has_free_children(const struct session *session);
