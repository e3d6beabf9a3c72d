/* System calls for code that may run inside the target. They are not traced, leave errno alone and
 * are safe in a signal handler. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns the result, or an errno value negated. */
static inline long system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                               uintptr_t e)
{
    int saved = errno;
    long result = syscall(number, a, b, c, d, e, 0L);
    if (result == -1)
        result = -errno;
    errno = saved;
    return result;
}

/* Private, zeroed memory, or NULL. */
static inline void *system_map(size_t size)
{
    long address =
        system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    return address < 0 ? NULL : (void *)address;
}

static inline void system_unmap(void *address, size_t size)
{
    if (size)
        system_call(SYS_munmap, (uintptr_t)address, size, 0, 0, 0);
}
