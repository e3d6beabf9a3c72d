/* Two threads update a variable and a heap block, under a lock only if there is an argument. They
 * take turns by relaxed atomics, which order nothing. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))

long balance;
long *entry;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int is_done;
static int is_careful;

KEEP static void *deposit(void *argument)
{
    if (is_careful)
        pthread_mutex_lock(&lock);
    balance = 10; /* earlier global */
    *entry = 1;   /* earlier heap */
    if (is_careful)
        pthread_mutex_unlock(&lock);
    atomic_store_explicit(&is_done, 1, memory_order_relaxed);
    return argument;
}

KEEP static void withdraw(void)
{
    while (!atomic_load_explicit(&is_done, memory_order_relaxed))
        sched_yield();
    if (is_careful)
        pthread_mutex_lock(&lock);
    balance = 5; /* later global */
    *entry = 2;  /* later heap */
    if (is_careful)
        pthread_mutex_unlock(&lock);
}

KEEP static void compute(void)
{
    clock_t start = clock();
    for (volatile long steps = 1; steps % 100000 || clock() - start < CLOCKS_PER_SEC / 5;)
        steps++;
    printf("truth compute %f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}

KEEP void make_entry(void)
{
    entry = malloc(sizeof *entry); /* allocated further in */
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    is_careful = argc > 1;
#ifdef NESTED
    make_entry();
#else
    entry = malloc(sizeof *entry); /* allocated */
#endif
    pthread_create(&thread, NULL, deposit, NULL);
    withdraw();
    pthread_join(thread, NULL);
    compute();
    free(entry);
    return 0;
}
