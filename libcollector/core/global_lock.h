/* The library's one lock, for rare changes: connections, the list of threads, signal dispositions.
 * Signals are blocked while it is held, so a handler may take it too. It is never held across a
 * call into the target, and a forked child finds it free. */
#pragma once

#include "common/macros.h"

#include <stdint.h>

struct global_lock_holder {
    uint64_t saved_mask;
    int saved_errno;
};

struct global_lock_holder global_lock_take(void);
void global_lock_release(const struct global_lock_holder *holder);

/* Holds the lock to the end of the scope, and then restores errno. */
#define GLOBAL_LOCK_SCOPE()                                                                        \
    CLEANUP(global_lock_release)                                                                   \
    UNUSED const struct global_lock_holder lock_holder = global_lock_take()
