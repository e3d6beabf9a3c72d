/* On one CPU: a nap ends while a real-time thread runs for 150 ms, and another wait follows. */
#include <poll.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static void *hog(void *unused)
{
    usleep(10000);
    pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1});
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC * 15 / 100;)
        continue;
    return unused;
}

KEEP static int nap(void)
{
    return usleep(30000) + 1;
}

KEEP static int await_events(void)
{
    return poll(&(struct pollfd){.fd = -1}, 1, 300) + 1;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, hog, NULL);
    nap();
    await_events();
    return pthread_join(thread, NULL);
}
