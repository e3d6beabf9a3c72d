/* What a thread is waiting for, as seen from outside: by the arguments of its futex call and the
 * layout of glibc's locks. */
#pragma once

#include "common/format/records.h"
#include "debugger/process/process.h"

struct futex_wait {
    uint64_t address;
    int operation, value;
    bool has_deadline;
};

/* False unless the thread sleeps in a futex call, or was stopped in one. It is not disturbed. */
bool futex_wait_read(pid_t tid, struct futex_wait *wait);

/* Whether the thread is running or in no system call, as it is on its way back into a wait. */
bool futex_wait_is_unknown(pid_t tid);

/* The thread whose end the wait is for; 0 if the wait is no join. */
pid_t futex_wait_joined_thread(struct process *process, const struct futex_wait *wait);

/* For a stopped thread: the kind of the wait and the address of its lock, as the library would
 * record them. False for any other use of a futex. */
bool futex_wait_identify(struct thread *thread, const struct futex_wait *wait,
                         enum record_wait_kind *kind, uint64_t *object);
