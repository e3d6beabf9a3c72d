/* Does half its work in threads or processes that end before the usual interval has passed.
 *
 * usage: brief threads|forks COUNT MICROSECONDS
 * Each spends that much CPU time, half in early() and half in late(). Before each, the first thread
 * spends as much in steady(). The CPU seconds of the three are printed as "truth" lines. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static struct spent {
    double steady, early, late;
} * spent;
static long steps;

static double cpu_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

KEEP static double spin(long count)
{
    double start = cpu_now();
    for (unsigned long x = 1; count > 0; count--) {
        x = (x ^ x >> 29) * 6364136223846793005UL + 1;
        __asm__ volatile("" : "+r"(x));
    }
    return cpu_now() - start;
}

KEEP static void steady(void)
{
    spent->steady += spin(steps / 2 + random() % steps);
}

KEEP static void early(void)
{
    spent->early += spin(steps / 2);
}

KEEP static void late(void)
{
    spent->late += spin(steps / 2);
}

KEEP static void *brief(void *unused)
{
    early();
    late();
    return unused;
}

int main(int argc, char **argv)
{
    enum { TRIAL_STEPS = 1000000 };
    spent = mmap(NULL, sizeof *spent, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc != 4 || spent == MAP_FAILED)
        return 2;
    steps = (long)(TRIAL_STEPS * strtod(argv[3], NULL) * 1e-6 / spin(TRIAL_STEPS));
    for (long count = strtol(argv[2], NULL, 10); count > 0; count--) {
        pthread_t thread;
        steady();
        if (argv[1][0] == 't') {
            pthread_create(&thread, NULL, brief, NULL);
            pthread_join(thread, NULL);
        } else if (fork() == 0) {
            brief(NULL);
            _exit(0);
        } else {
            wait(NULL);
        }
    }
    printf("truth steady %f\ntruth early %f\ntruth late %f\n", spent->steady, spent->early,
           spent->late);
    return 0;
}
