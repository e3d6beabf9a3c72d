/* Waits in each of several ways, and prints how long each function was off its CPU.
 * With an argument, its parent is suspended throughout the second of three waits. */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { WAIT_US = 300000, RETRIES = 100 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t locked;
static int channel[2];
static int (*_Atomic measured)(void);

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

KEEP static int nap(void)
{
    return usleep(WAIT_US) + 1;
}

KEEP static int retry_loop(void)
{
    for (int i = 0; i < RETRIES; i++)
        usleep(WAIT_US / RETRIES);
    return 0;
}

KEEP static int take_lock(void)
{
    return pthread_mutex_lock(&mutex) + 1;
}

KEEP static int read_pipe(void)
{
    char byte;
    return (int)read(channel[0], &byte, 1) + 1;
}

KEEP static int await_events(void)
{
    return poll(&(struct pollfd){.fd = channel[0], .events = POLLIN}, 1, WAIT_US / 1000) + 1;
}

static int main_thread_sleeps(void)
{
    char state = 0;
    FILE *file = fopen("/proc/self/stat", "r");
    int is_read = fscanf(file, "%*d %*s %c", &state) == 1;
    fclose(file);
    return is_read && state == 'S';
}

static void let_main_wait_in(int (*function)(void))
{
    while (measured != function || !main_thread_sleeps())
        usleep(1000);
    usleep(WAIT_US);
}

KEEP static void *keep_waiting(void *unused)
{
    pthread_setname_np(pthread_self(), "holder");
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(&locked);
    let_main_wait_in(take_lock);
    pthread_mutex_unlock(&mutex);
    let_main_wait_in(read_pipe);
    return write(channel[1], "", 1) == 1 ? unused : NULL;
}

KEEP static void measure(const char *name, int (*function)(void))
{
    double before = seconds(CLOCK_MONOTONIC) - seconds(CLOCK_THREAD_CPUTIME_ID);
    measured = function;
    function();
    printf("truth %s %f\n", name,
           seconds(CLOCK_MONOTONIC) - seconds(CLOCK_THREAD_CPUTIME_ID) - before);
}

static int hold_up_parent(void)
{
    measure("nap", nap);
    kill(getppid(), SIGSTOP);
    measure("retry_loop", retry_loop);
    kill(getppid(), SIGCONT);
    measure("await_events", await_events);
    return 0;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    if (pipe(channel) != 0)
        return 1;
    if (argc > 1)
        return hold_up_parent();
    measure("nap", nap);
    pthread_barrier_init(&locked, NULL, 2);
    pthread_create(&thread, NULL, keep_waiting, NULL);
    pthread_barrier_wait(&locked);
    measure("take_lock", take_lock);
    measure("read_pipe", read_pipe);
    pthread_join(thread, NULL);
    measure("retry_loop", retry_loop);
    measure("await_events", await_events);
    return 0;
}
