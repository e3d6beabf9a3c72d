/* Time in nanoseconds. Safe in a signal handler. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* 0 if the clock cannot be read. */
static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return clock_timespec_ns(now);
}

/* How far this process's CLOCK_MONOTONIC is ahead of the experiment's. Only libcollector.so sets
 * it, in a target that is in another time namespace than its collector. */
__attribute__((weak, visibility("hidden"))) int64_t clock_ahead_ns;

/* The clock of every record in an experiment. */
static inline uint64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC) - (uint64_t)clock_ahead_ns;
}

/* Text that is the same wherever clock_now_ns() is the same clock. The caller frees it. It
 * allocates, so it must not be used inside the target. */
char *clock_identity(void);

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}
