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

/* libcollector.so defines these, to keep within its share of the target's memory and stack. In any
 * other program they are null. */
#define SYSTEM_HOST __attribute__((weak, visibility("hidden")))
SYSTEM_HOST size_t system_host_room(void);
SYSTEM_HOST void system_host_mapped(void *address, size_t size);
SYSTEM_HOST void system_host_unmapped(void *address, size_t size);
SYSTEM_HOST void system_host_run(void (*function)(void *), void *context);

/* How many more bytes may be mapped. */
static inline size_t system_room(void)
{
    return system_host_room ? system_host_room() : SIZE_MAX;
}

/* Counts a mapping that system_unmap will remove. */
static inline void system_note_mapping(void *address, size_t size)
{
    if (system_host_mapped)
        system_host_mapped(address, size);
}

/* Calls a function that may need more stack than the caller has. */
static inline void system_run_deep(void (*function)(void *), void *context)
{
    if (system_host_run)
        system_host_run(function, context);
    else
        function(context);
}

/* Private, zeroed memory, or NULL. It is unlocked, since after mlockall it would count against the
 * target's limit on locked memory. */
static inline void *system_map(size_t size)
{
    long address = size > system_room() ? -ENOMEM
                                        : system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                                                      MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (address < 0)
        return NULL;
    system_call(SYS_munlock, (uintptr_t)address, size, 0, 0, 0);
    system_note_mapping((void *)address, size);
    return (void *)address;
}

static inline void system_unmap(void *address, size_t size)
{
    if (size && system_call(SYS_munmap, (uintptr_t)address, size, 0, 0, 0) == 0 &&
        system_host_unmapped)
        system_host_unmapped(address, size);
}
