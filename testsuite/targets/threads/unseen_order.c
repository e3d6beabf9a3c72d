/* Correct code whose accesses are ordered by something that ThreadSanitizer cannot see: OpenMP with
 * -fopenmp, fences with -DFENCES, or else a library, which this file is with -DLIBRARY. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

void announce(void);
void await(void);

#if defined LIBRARY || defined FENCES
static atomic_int is_posted;

void announce(void)
{
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&is_posted, 1, memory_order_relaxed);
}

void await(void)
{
    while (!atomic_load_explicit(&is_posted, memory_order_relaxed))
        sched_yield();
    atomic_thread_fence(memory_order_acquire);
}
#endif

#ifdef _OPENMP
int cells[64];

int main(void)
{
    int sum = 0;
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 64; i++)
        cells[i] = i;
    for (int i = 0; i < 64; i++)
        sum += cells[i];
    return printf("%d\n", sum) < 0;
}
#elif !defined LIBRARY
long parcel;

static void *post(void *unused)
{
    parcel = 9;
    announce();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, post, NULL);
    await();
    printf("%ld\n", parcel);
    return pthread_join(thread, NULL);
}
#endif
