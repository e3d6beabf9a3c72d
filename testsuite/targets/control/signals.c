/* usage: signals raise|alarm|trap|segv|divide|abort|epoll */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

int *volatile pointer;
int valid, zero;
static volatile sig_atomic_t handled;

static void on_signal(int number)
{
    handled = number; /* in handler */
}

static void *pester(void *waiter)
{
    while (!valid) {
        usleep(10000);
        pthread_kill(*(pthread_t *)waiter, SIGWINCH);
    }
    return NULL;
}

/* An ignored signal neither ends nor prolongs a wait, unless a tracer gets to see it. */
static void wait_undisturbed(void)
{
    pthread_t self = pthread_self(), other;
    struct epoll_event event;
    pthread_create(&other, NULL, pester, &self);
    int result = epoll_wait(epoll_create1(0), &event, 1, 200);
    valid = 1;
    printf("epoll_wait: %s\n", result == 0 ? "timed out" : strerror(errno));
    pthread_join(other, NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argv[argc - 1];

    signal(SIGUSR1, on_signal);
    signal(SIGALRM, on_signal);
    signal(SIGTRAP, on_signal);
    if (!strcmp(mode, "raise"))
        raise(SIGUSR1);
    if (!strcmp(mode, "alarm"))
        raise(SIGALRM);
    if (!strcmp(mode, "trap"))
        __asm__ volatile("int3"); /* own trap */
    if (!strcmp(mode, "segv"))
        *pointer = 1; /* bad store */
    if (!strcmp(mode, "divide"))
        valid = argc / zero; /* bad division */
    if (!strcmp(mode, "abort"))
        abort(); /* call abort */
    if (!strcmp(mode, "epoll"))
        wait_undisturbed();
    printf("handled %d\n", handled); /* report */
    return 0;
}
