/* Python waits for its global interpreter lock on a condition variable, a few milliseconds at a
 * time. Those waits are joined into one of kind WAIT_GIL for each thread that holds the lock. */
#pragma once

#include "libcollector/locks/lock_wait.h"

/* Before a wait on `condition`: whether it is the GIL's. If so, the wait is being recorded, and
 * gil_wait_end must follow. `frame` is that of the wrapper. */
bool gil_wait_begin(const void *condition, const struct machine_frame *frame);
void gil_wait_end(const void *condition, const struct machine_frame *frame);

/* Like wait_start, but a wait for one of the GIL's own mutexes is a wait for the GIL. */
bool gil_wait_start(enum record_wait_kind kind, const void *lock);
