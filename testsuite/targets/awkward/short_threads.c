/* Threads that end before their first sample, C11 ones among them, and one that is cancelled. */
#include "awkward.h"
#include <semaphore.h>
#include <threads.h>

static sem_t never;

static int briefly(void *unused)
{
    burn(0.001);
    return unused ? 0 : -7;
}

static void *wait_for_ever(void *unused)
{
    sem_wait(&never);
    return unused;
}

int main(void)
{
    void *ending;
    struct timespec used;
    sem_init(&never, 0, 0);
    pthread_t waiter = start(wait_for_ever);
    for (int i = 0, result; i < 300; i++) {
        thrd_t thread;
        CHECK(thrd_create(&thread, briefly, NULL) == thrd_success);
        CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
    }
    CHECK(pthread_cancel(waiter) == 0 && pthread_join(waiter, &ending) == 0);
    CHECK(ending == PTHREAD_CANCELED);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    expect("i.totalcpu", "<Total>", (double)used.tv_sec + (double)used.tv_nsec * 1e-9);
    return ok();
}
