#include "libcollector/stacks/stack_bounds.h"

#include "common/glibc.h"
#include "common/macros.h"
#include "libcollector/core/shared_signal.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

extern void *__libc_stack_end;

enum { LARGEST_STACK = 1 << 30, PAGE_MASK = ARCH_SMALLEST_PAGE - 1 };

void stack_bounds_init(struct stack_bounds *bounds)
{
    uintptr_t top = glibc_stack_top(pthread_self());
    struct rlimit limit = {LARGEST_STACK, LARGEST_STACK};
    if (gettid() == getpid()) {
        top = (uintptr_t)__libc_stack_end;
        getrlimit(RLIMIT_STACK, &limit);
    }
    bounds->floor = top - MIN(MIN(limit.rlim_cur, LARGEST_STACK), top);
    bounds->low = top & ~(uintptr_t)PAGE_MASK;
    bounds->top = bounds->low + ARCH_SMALLEST_PAGE;
}

bool stack_bounds_extend(struct stack_bounds *bounds, uintptr_t sp)
{
    for (uintptr_t low = bounds->low; sp < low; bounds->low = low) {
        if (sp < bounds->floor)
            return false;
        if (!signals_can_read_page(low - ARCH_SMALLEST_PAGE)) {
            bounds->floor = low;
            return false;
        }
        low -= ARCH_SMALLEST_PAGE;
    }
    return true;
}

bool stack_bounds_find(void *context, uint64_t address, struct unwind_memory *memory)
{
    const struct stack_bounds *bounds = context;
    uintptr_t start = bounds->low, end = bounds->top;
    if (address < start || address >= end) {
        start = address & ~(uintptr_t)PAGE_MASK;
        end = start + ARCH_SMALLEST_PAGE;
        if (!signals_can_read_page(start))
            return false;
    }
    *memory = (struct unwind_memory){start, end - start, (const uint8_t *)start};
    return true;
}
