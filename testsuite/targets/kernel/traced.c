/* Does known things for a trace to show.
 *
 * usage: traced [NAPS]      With 0, it says "ready" and naps until standard input ends.
 */
#define _GNU_SOURCE
#include <collectorAPI.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static void *volatile kept;

KEEP static void *napper(void *count)
{
    pthread_setname_np(pthread_self(), "napper");
    for (long i = 0; i < (long)count; i++)
        usleep(100);
    return NULL;
}

KEEP static void hoard(void)
{
    for (int i = 0; i < 100; i++)
        kept = malloc(10000);
}

KEEP static void crunch(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(int argc, char **argv)
{
    long naps = argc > 1 ? atol(argv[1]) : 20;
    if (naps == 0) {
        puts("ready");
        fflush(stdout);
        while (poll(&(struct pollfd){.events = POLLIN}, 1, 1) == 0)
            continue;
        return 0;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, napper, (void *)naps);
    pthread_join(thread, NULL);
    collector_span_begin("memory-use", "hoard");
    hoard();
    collector_span_end("memory-use");
    collector_span_begin("work", "crunch");
    crunch();
    collector_span_end("work");
    hoard();
    if (fork() == 0)
        _exit(execlp("true", "true", NULL));
    wait(NULL);
    printf("truth parent %d\n", getppid());
    return 0;
}
