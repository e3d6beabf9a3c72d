/* usage: hits THREADS CALLS [timer]
 * Each thread calls hit() CALLS times; with `timer`, under a shower of signals. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

long total, finished;
static long calls;

__attribute__((noinline)) void hit(long index)
{
    __atomic_fetch_add(&total, 1, __ATOMIC_RELAXED); /* in hit */
    __asm__ volatile("" : : "r"(index));
}

static void on_alarm(int number)
{
    (void)number;
}

static void *work(void *unused)
{
    for (long index = 0; index < calls; index++) {
        hit(index); /* call hit */
        for (volatile int spin = 0; spin < 200; spin++)
            continue;
    }
    __atomic_fetch_add(&finished, 1, __ATOMIC_RELAXED);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[16];
    int count = atoi(argv[1]);
    calls = atol(argv[2]);
    for (int index = 0; index < count; index++)
        pthread_create(&threads[index], NULL, work, NULL);
    if (argc > 3) {
        sigset_t alarm;
        sigemptyset(&alarm);
        sigaddset(&alarm, SIGALRM);
        signal(SIGALRM, on_alarm);
        pthread_sigmask(SIG_BLOCK, &alarm, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    }
    for (int index = 0; index < count; index++)
        pthread_join(threads[index], NULL);
    printf("truth total %ld\n", total);
    return 0;
}
