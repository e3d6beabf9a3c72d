/* What the awkward programs share. Each does something ordinary that has broken a profiler, checks
 * its own behaviour, and says what the function list must show: see scenarios/test_awkward.py. */
#ifndef AWKWARD_H
#define AWKWARD_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            dprintf(1, "broken: line %d: %s\n", __LINE__, #condition);                             \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

static inline double cpu_now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

/* Uses this much CPU time, in the caller's own frame. */
__attribute__((always_inline)) static inline void burn(double seconds)
{
    for (double end = cpu_now() + seconds; cpu_now() < end;)
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
}

/* States what the function list must show. */
static inline void expect(const char *metric, const char *function, double value)
{
    dprintf(1, "expect %s %s %.6f\n", metric, function, value);
}

static inline pthread_t start(void *(*body)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, NULL) == 0);
    return thread;
}

static inline void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static inline int ok(void)
{
    dprintf(1, "ok\n");
    return 0;
}

#endif
