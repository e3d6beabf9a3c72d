/* Records the calling thread's waits. The stack is taken before the thread blocks, so a wait that
 * never ends is in the experiment too, and the lock is not held meanwhile. */
#pragma once

#include "libcollector/locks/locks.h"

/* Takes the stack for a wait that is sure to be recorded, while the lock is not yet held. */
void wait_capture_ahead(const struct machine_frame *frame);

/* Starts the clock and shows the wait in the thread's slot. False if waits are not being traced;
 * wait_announce and wait_finish are then not called.  */
bool wait_start(enum record_wait_kind kind, const void *object);

/* The same, for a lock whose holder the caller knows. */
bool wait_start_behind(enum record_wait_kind kind, const void *object, pid_t holder);

/* Whether the thread has started such a wait, and has not finished it. */
bool wait_goes_on(const void *object, pid_t holder);

/* Records the wait's beginning. `frame` is that of the wrapper. A wait that proves to be short is
 * dropped at its end. */
void wait_announce(const struct machine_frame *frame);

/* A wait that was not announced is recorded if it was long enough. */
void wait_finish(const struct machine_frame *frame);

/* Ends a wait that was left by cancellation or a jump. The thread has entered. */
void wait_abandon(struct library_thread *thread);

static inline size_t wait_watch_index(const void *mutex)
{
    return ((uintptr_t)mutex * UINT64_C(0x9e3779b97f4a7c15) >> 32) % LOCKS_WATCHED_MUTEXES;
}

/* Whether a thread that waits for this mutex has asked for its next release to be recorded. */
static inline bool wait_is_watched(const void *mutex)
{
    return atomic_load_explicit(&locks_watched.mutexes[wait_watch_index(mutex)],
                                memory_order_relaxed) == mutex;
}

/* Before the release of a mutex: the time, if a thread has waited long for it, or else 0. */
uint64_t wait_note_release(const void *mutex);

/* Records a release at the time that wait_note_release gave, unless that is 0. Call it after the
 * release where possible, so that no thread waits while the stack is unwound. */
void wait_record_release(const void *mutex, uint64_t time_ns, const struct machine_frame *frame);
