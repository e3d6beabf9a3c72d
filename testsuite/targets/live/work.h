/* Known amounts of work for the targets of this folder. */
#include <stdio.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

static inline double thread_cpu_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* Spends CPU time in the function that uses it, with no frame of its own. */
#define BURN_MS(ms)                                                                                \
    for (double burn_end = thread_cpu_ms() + (ms); thread_cpu_ms() < burn_end;)                    \
        for (volatile int burn_step = 0; burn_step < 50000; burn_step++)

/* Keeps the compiler from removing or merging calls, or making them jumps. */
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")
