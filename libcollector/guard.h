/* The library's one lock, for rare changes: sessions, the list of threads, signal dispositions.
 * Signals are blocked while it is held, so a handler may take it too. It is never held across a
 * call into the target, and a forked child finds it free. */
#ifndef LIBCOLLECTOR_GUARD_H
#define LIBCOLLECTOR_GUARD_H

#include "common/macros.h"

#include <stdint.h>

struct guard {
    uint64_t saved_mask;
    int saved_errno;
};

struct guard guard_take(void);
void guard_release(const struct guard *guard);

/* Holds the lock to the end of the scope, and then restores errno. */
#define GUARDED() CLEANUP(guard_release) UNUSED const struct guard guard = guard_take()

#endif
