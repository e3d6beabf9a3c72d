/* The target's half of `stop alloc` and `stop heapsize`: see struct control_triggers. */
#ifndef LIBCOLLECTOR_TRIGGERS_H
#define LIBCOLLECTOR_TRIGGERS_H

#include "libcollector/thread.h"

static inline bool triggers_want_size(size_t size)
{
    /* Zero, which disarms, wraps round to the largest size. */
    return size >
           atomic_load_explicit(&library.control.triggers.allocation_bytes, memory_order_relaxed) -
               1;
}

static inline bool triggers_count_live_bytes(void)
{
    return UNLIKELY(
               atomic_load_explicit(&library.control.triggers.heap_bytes, memory_order_relaxed)) &&
           library_is_debugged();
}

static inline void triggers_change_live_bytes(int64_t change)
{
    library_thread->live_bytes_before = atomic_fetch_add_explicit(
        &library.control.triggers.live_bytes, change, memory_order_relaxed);
}

/* Call it outside thread_enter, so that the debugger finds the thread with no record half done. */
void triggers_fire(void *block, size_t size);

static inline void triggers_check(void *block, size_t size)
{
    if (UNLIKELY(triggers_want_size(size)) || triggers_count_live_bytes())
        triggers_fire(block, size);
}

#endif
