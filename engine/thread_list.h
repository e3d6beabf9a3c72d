/* The threads of a stopped process or core file. A thread goes by its number, N in t@N. */
#pragma once

#include "engine/session.h"

enum thread_activity { THREAD_IN_USER_CODE, THREAD_WAITING_IN_KERNEL, THREAD_ENDING };

/* Its texts last until the target next runs. */
struct thread_info {
    int number;
    pid_t tid;
    enum thread_activity activity;
    long syscall;             /* the system call that the thread is in, or -1 */
    const char *syscall_name; /* or NULL */
};

/* The thread with the lowest number above `number`, or 0: threads may end during a walk. */
int session_thread_after(const struct session *session, int number);

/* The number of the thread that has the kernel's ID `tid`, or 0. */
int session_thread_by_tid(const struct session *session, pid_t tid);

/* Whether the process has ever had a second thread. */
bool session_is_threaded(const struct session *session);

/* An ERROR_STATE without stopped threads, and an ERROR_NOT_FOUND if none has the number. */
MUST_USE struct error *session_thread(struct session *session, int number,
                                      struct thread_info *result);

/* The facts that need unwinding or /proc. The caller frees `name`, which may be NULL. */
struct thread_details {
    const char *function;       /* the innermost one that is not hidden */
    const char *start_function; /* the outermost one that is not start-up code or the C library's */
    char *name;
};

MUST_USE struct error *session_thread_details(struct session *session, int number,
                                              struct thread_details *result);
