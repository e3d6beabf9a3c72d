/* Computes briefly between many brief waits and a few long ones, and prints how long each of the
 * three functions took. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { ROUNDS = 1500, ROUNDS_PER_LONG_WAIT = 100 };

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

KEEP static int compute(void)
{
    for (volatile int i = 0; i < 30000; i++)
        ;
    return 0;
}

KEEP static int wait_briefly(void)
{
    return usleep(300) + 1;
}

KEEP static int wait_long(void)
{
    return usleep(20000) + 1;
}

KEEP static double measure(int (*function)(void))
{
    double before = seconds(CLOCK_MONOTONIC);
    function();
    return seconds(CLOCK_MONOTONIC) - before;
}

int main(void)
{
    double computing = 0, brief = 0, lengthy = 0;
    for (int round = 0; round < ROUNDS; round++) {
        computing += measure(compute);
        brief += measure(wait_briefly);
        if (round % ROUNDS_PER_LONG_WAIT == 0)
            lengthy += measure(wait_long);
    }
    printf("truth compute %f\ntruth wait_briefly %f\ntruth wait_long %f\n", computing, brief,
           lengthy);
    return 0;
}
