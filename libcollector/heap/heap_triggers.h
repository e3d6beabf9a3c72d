/* The target's half of `stop alloc` and `stop heapsize`: see struct control_triggers.
 *
 * Threads would contend for one count of live bytes. So while that is far from the limit, each
 * adds more than it needs, and serves its next allocations from that credit. */
#pragma once

#include "libcollector/heap/heap.h"

#define TRIGGERS_PEEK(field)                                                                       \
    atomic_load_explicit(&library_debugging.triggers.field, memory_order_relaxed)

static inline bool triggers_want_size(size_t size)
{
    /* Zero, which disarms, wraps round to the largest size. */
    return size > TRIGGERS_PEEK(allocation_bytes) - 1;
}

static inline bool triggers_count_live_bytes(void)
{
    return UNLIKELY(TRIGGERS_PEEK(heap_bytes)) && library_is_debugged();
}

/* Changes the shared count, and renews the thread's credit. */
void triggers_renew_credit(struct library_thread *thread, int64_t change);

static inline void triggers_change_live_bytes(struct library_thread *thread, int64_t change)
{
    struct heap_credit *credit = &heap_of(thread)->credit;
    uint64_t left = credit->bytes - (uint64_t)change;
    if (LIKELY(left < credit->bound_bytes && credit->corrections == TRIGGERS_PEEK(corrections)))
        credit->bytes = left;
    else
        triggers_renew_credit(thread, change);
}

/* Call it outside thread_enter, so that the debugger finds the thread with no record half done. */
void triggers_fire(void *block, size_t size);

static inline void triggers_check(struct library_thread *thread, void *block, size_t size)
{
    if (UNLIKELY(triggers_want_size(size) || heap_of(thread)->credit.has_reached_limit))
        triggers_fire(block, size);
}
