/* Which stack memory is safe to read. The bounds are found by asking the kernel page by page, since
 * pthread_getattr_np allocates and /proc may be absent. Safe in a signal handler. */
#pragma once

#include "common/unwind/unwind.h"

/* A thread's own stack is readable from `low` to `top`, and cannot extend below `floor`. */
struct stack_bounds {
    uintptr_t top, low, floor;
};

/* For the calling thread. */
void stack_bounds_init(struct stack_bounds *bounds);

bool stack_bounds_extend(struct stack_bounds *bounds, uintptr_t sp);

/* Whether `sp` is in the thread's own stack, and not in that of a coroutine or signal handler. */
static inline bool stack_bounds_reach(struct stack_bounds *bounds, uintptr_t sp)
{
    return sp < bounds->top && (sp >= bounds->low || stack_bounds_extend(bounds, sp));
}

/* The `find_stack` of an unwind_space whose context is a struct stack_bounds. */
bool stack_bounds_find(void *bounds, uint64_t address, struct unwind_memory *memory);
