#include "libcollector/locks/gil_wait.h"

#include "libcollector/stacks/loaded_objects.h"

#include <pthread.h>

static __attribute__((noinline)) bool find_gil(const void *condition, struct python_gil *gil)
{
    const struct python_presence *python = &objects.python;
    if (!python->code.end || python->obstacle)
        return false;
    struct python_probe probe;
    struct python_reader reader = python_presence_checked_reader(python, &probe);
    return python_find_gil(&reader, (uintptr_t)condition, gil);
}

/* A thread that ends while it holds the GIL leaves a descriptor that may be unmapped. */
static pid_t tid_of(pthread_t holder)
{
    clockid_t clock;
    uintptr_t mask = -(uintptr_t)ARCH_SMALLEST_PAGE;
    return holder && signals_can_read_page(holder & mask) &&
                   pthread_getcpuclockid(holder, &clock) == 0
               ? thread_of_cpu_clock(clock)
               : 0;
}

bool gil_wait_begin(const void *condition, const struct machine_frame *frame)
{
    struct python_gil gil;
    if (!find_gil(condition, &gil))
        return false;
    const void *mutex = (const void *)gil.mutex;
    pid_t holder = tid_of(gil.holder);
    if (!wait_goes_on(mutex, holder) && wait_start_behind(WAIT_GIL, mutex, holder))
        wait_announce(frame);
    return true;
}

void gil_wait_end(const void *condition, const struct machine_frame *frame)
{
    struct python_gil gil;
    if (!find_gil(condition, &gil) || !gil.holder || gil.is_handover)
        wait_finish(frame);
}

bool gil_wait_start(enum record_wait_kind kind, const void *lock)
{
    struct python_gil gil;
    if (kind != WAIT_MUTEX || !find_gil(lock, &gil))
        return wait_start(kind, lock);
    return wait_start_behind(WAIT_GIL, (const void *)gil.mutex, tid_of(gil.holder));
}
