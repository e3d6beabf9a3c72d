/* The work is done in threads that libc starts for a timer, in a process and in its child. */
#include "awkward.h"
#include <semaphore.h>

static sem_t done;

static void on_expiry(union sigval value)
{
    burn(0.1);
    if (value.sival_int) {
        void *volatile block = malloc(1); /* only now can a tracer meet this thread */
        free(block);
    }
    burn(0.05);
    sem_post(&done);
}

static void work_in_timer(int allocates)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = on_expiry,
                             .sigev_value.sival_int = allocates};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    CHECK(sem_wait(&done) == 0);
}

int main(void)
{
    pid_t child = fork();
    sem_init(&done, 0, 0);
    work_in_timer(child == 0);
    if (child == 0)
        _exit(0);
    reap(child);
    expect("i.totalcpu", "<Total>", 0.3);
    return ok();
}
