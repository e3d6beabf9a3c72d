#include "libcollector/bounds.h"

#include "common/macros.h"
#include "libcollector/arch/arch.h"

#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

extern void *__libc_stack_end;

enum { LARGEST_STACK = 1 << 30, PAGE_MASK = MACHINE_PAGE_SIZE - 1 };

/* The kernel reads the signal set before it rejects the operation. */
static bool page_is_readable(uintptr_t page)
{
    return page != 0 && machine_call(SYS_rt_sigprocmask, -1, page, 0, sizeof(uint64_t)) == -EINVAL;
}

void bounds_init(struct bounds *bounds)
{
    /* glibc keeps the descriptor of a thread that it starts at the top of that thread's stack. */
    uintptr_t top = (uintptr_t)pthread_self();
    struct rlimit limit = {LARGEST_STACK, LARGEST_STACK};
    if (gettid() == getpid()) {
        top = (uintptr_t)__libc_stack_end;
        getrlimit(RLIMIT_STACK, &limit);
    }
    bounds->floor = top - MIN(MIN(limit.rlim_cur, LARGEST_STACK), top);
    bounds->low = top & ~(uintptr_t)PAGE_MASK;
    bounds->top = bounds->low + MACHINE_PAGE_SIZE;
}

bool bounds_extend(struct bounds *bounds, uintptr_t sp)
{
    for (uintptr_t low = bounds->low; sp < low; bounds->low = low) {
        if (sp < bounds->floor)
            return false;
        if (!page_is_readable(low - MACHINE_PAGE_SIZE)) {
            bounds->floor = low;
            return false;
        }
        low -= MACHINE_PAGE_SIZE;
    }
    return true;
}

bool bounds_find(void *context, uint64_t address, struct unwind_memory *memory)
{
    const struct bounds *bounds = context;
    uintptr_t start = bounds->low, end = bounds->top;
    if (address < start || address >= end) {
        start = address & ~(uintptr_t)PAGE_MASK;
        end = start + MACHINE_PAGE_SIZE;
        if (!page_is_readable(start))
            return false;
    }
    *memory = (struct unwind_memory){start, end - start, (const uint8_t *)start};
    return true;
}
