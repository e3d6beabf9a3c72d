/* What the lock wrappers tell the deadlock analyzer, when DATA_DEADLOCKS is set. The thread has
 * entered. `kind` is WAIT_MUTEX, WAIT_READ_LOCK or WAIT_WRITE_LOCK, and stack_capture(thread,
 * frame) gives the caller's stack. A wait on a condition variable releases its mutex and acquires
 * it. */
#pragma once

#include "libcollector/locks/locks.h"

enum deadlock_step {
    DEADLOCK_BLOCKING,  /* the lock is taken, and the thread will wait for it without a limit */
    DEADLOCK_ACQUIRED,  /* by a call that could have waited for ever */
    DEADLOCK_TRIED,     /* acquired by a call that would have given up */
    DEADLOCK_FAILED,    /* a call that may have been blocking has returned without the lock */
    DEADLOCK_RELEASING, /* for a read-write lock, `kind` is WAIT_WRITE_LOCK however it is held */
};

void deadlock_observe(struct library_thread *thread, enum deadlock_step step,
                      enum record_wait_kind kind, const void *lock,
                      const struct machine_frame *frame);
