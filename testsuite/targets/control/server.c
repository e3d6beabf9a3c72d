/* usage: server busy|blocked|leaderless
 * Prints "ready", and works or waits until its input ends. Then it prints "ok" if no result was
 * ever wrong and no system call failed. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

volatile long progress;
static volatile int done, failures;

__attribute__((noinline)) double work(double value)
{
    progress++;
    return value + 1;
}

/* For calls from the debugger: it allocates, and disturbs the vector registers. */
double disturb(double value)
{
    char *text = malloc(100);
    snprintf(text, 100, "%g", value * 3);
    value = strtod(text, NULL);
    free(text);
    return value;
}

static void *be_busy(void *unused)
{
    double sum = 0;
    for (long count = 1; !done; count++) {
        sum = work(sum);
        free(memset(malloc(2000), 1, 2000));
        failures += sum != (double)count;
        if (count % 1000 == 0)
            usleep(100);
    }
    return unused;
}

static void *poll_input(void *unused)
{
    failures += poll(&(struct pollfd){.events = POLLIN}, 1, 1000000) != 1;
    return unused;
}

static void *serve(void *is_busy)
{
    pthread_t threads[2];
    for (int index = 0; index < 2; index++)
        pthread_create(&threads[index], NULL, is_busy ? be_busy : poll_input, NULL);
    int set = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    puts("ready");
    fflush(stdout);
    failures += epoll_wait(set, &event, 1, -1) != 1;
    done = 1;
    for (int index = 0; index < 2; index++)
        pthread_join(threads[index], NULL);
    puts(failures ? "harmed" : "ok");
    exit(0);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (strcmp(argv[argc - 1], "leaderless") != 0)
        serve(strcmp(argv[argc - 1], "busy") == 0 ? argv : NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, serve, argv);
    pthread_exit(NULL);
}
