/* Works through the C library. usage: borrower [wait] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

long filled[2];

static void *idle(void *unused)
{
    return unused;
}

static void take(int round, size_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    free(malloc(size)); /* allocates */
    memset(filled, round + 1, size % 100);
}

int main(int argc, char **argv)
{
    pthread_t worker;
    struct epoll_event event;
    if (argc > 1)
        printf("%s ends with %d\n", argv[1], epoll_wait(epoll_create1(0), &event, 1, 300));
    pthread_create(&worker, NULL, idle, NULL);
    pthread_join(worker, NULL); /* joins */
    for (int round = 0; round < 5; round++)
        take(round, 1000016);
    return 0;
}
