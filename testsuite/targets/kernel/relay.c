/* Wakes the thread "receiver" 50 times, from one CPU and with nothing else in between. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { WAKEUPS = 50 };

static int channel[2];
static atomic_int receiver_id, received;

static void *receive(void *unused)
{
    char byte;
    pthread_setname_np(pthread_self(), "receiver");
    receiver_id = gettid();
    while (received < WAKEUPS && read(channel[0], &byte, 1) == 1)
        received++;
    return unused;
}

static int receiver_sleeps(void)
{
    char path[64], status[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", receiver_id);
    int file = open(path, O_RDONLY);
    ssize_t size = read(file, status, sizeof status - 1);
    close(file);
    return size > 0 && strstr(status, ") S");
}

int main(void)
{
    pthread_t thread;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0 || pipe(channel) != 0)
        return 1;
    pthread_create(&thread, NULL, receive, NULL);
    for (int sent = 0; sent < WAKEUPS; sent++) {
        while (received < sent || !receiver_sleeps())
            usleep(100);
        if (write(channel[1], "", 1) != 1)
            return 1;
    }
    return pthread_join(thread, NULL);
}
