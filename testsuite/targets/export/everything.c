/* A little of all that exports show: CPU time in two threads, with inlining and recursion; blocks
 * released and leaked; and one long wait for a named mutex. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_waiting;
static void *volatile kept;

__attribute__((always_inline)) static inline void burn(long nanoseconds)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < nanoseconds);
}

KEEP static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    burn(40000000);
}

KEEP static void allocate(void)
{
    for (int i = 0; i < 30; i++) {
        kept = malloc(100);
        if (i % 3)
            free(kept);
    }
}

KEEP static void *worker(void *unused)
{
    is_waiting = 1;
    pthread_mutex_lock(&gate);
    burn(100000000);
    pthread_mutex_unlock(&gate);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&gate);
    pthread_create(&thread, NULL, worker, NULL);
    while (!is_waiting)
        usleep(1000);
    descend(3);
    allocate();
    pthread_mutex_unlock(&gate);
    return pthread_join(thread, NULL);
}
