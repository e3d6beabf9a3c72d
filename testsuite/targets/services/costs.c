/* Waits until a debugger sets `go`, and then sets off each of the profiler's events in turn. With
 * an argument it only works at the bottom of a deep stack. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "work.h"

volatile int go, turn;
void *volatile block;
pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noipa)) void take_much(void)
{
    block = malloc(3 << 20);
}

__attribute__((noipa)) void grow(void)
{
    for (int i = 0; i < 100; i++)
        block = malloc(100000);
}

__attribute__((noipa)) void dawdle(void)
{
    usleep(30000);
    turn = 0;
}

__attribute__((noipa)) void *hold(void *unused)
{
    pthread_mutex_lock(&first);
    turn = 1;
    while (go != 2)
        usleep(1000);
    pthread_mutex_lock(&second);
    return unused;
}

__attribute__((noipa)) int descend(int depth)
{
    volatile char room[1024] = {0};
    if (depth == 0)
        spin(0.4);
    return depth ? descend(depth - 1) + room[0] : 0;
}

int main(int count, char **arguments)
{
    pthread_t holder;
    if (count > 1)
        return descend(atoi(arguments[1])) + puts("ok") < 0;
    puts("ready");
    fflush(stdout);
    while (!go)
        usleep(1000);
    take_much();
    grow();
    dawdle();
    pthread_create(&holder, NULL, hold, NULL);
    while (!turn)
        usleep(1000);
    pthread_mutex_lock(&second);
    pthread_mutex_lock(&first);
    return 0;
}
