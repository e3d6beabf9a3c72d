#pragma once

#include <time.h>

static inline double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(double seconds)
{
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        for (volatile int i = 0; i < 50000; i++)
            continue;
}
