/* Which stack memory is safe to read. It is learned by asking the kernel page by page, since
 * pthread_getattr_np allocates and /proc may be absent. Safe in a signal handler. */
#ifndef LIBCOLLECTOR_BOUNDS_H
#define LIBCOLLECTOR_BOUNDS_H

#include "common/unwind/unwind.h"

/* A thread's own stack is readable from `low` to `top`, and cannot extend below `floor`. */
struct bounds {
    uintptr_t top, low, floor;
};

/* For the calling thread. */
void bounds_init(struct bounds *bounds);

bool bounds_extend(struct bounds *bounds, uintptr_t sp);

/* Whether `sp` is in the thread's own stack, and not in that of a coroutine or signal handler. */
static inline bool bounds_reach(struct bounds *bounds, uintptr_t sp)
{
    return sp < bounds->top && (sp >= bounds->low || bounds_extend(bounds, sp));
}

/* The `find_stack` of an unwind_space whose context is a struct bounds. */
bool bounds_find(void *bounds, uint64_t address, struct unwind_memory *memory);

#endif
