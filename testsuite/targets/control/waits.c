/* usage: waits poll|epoll|sigtimedwait
 * Prints "ready", waits up to 1000 s for its input to end or for SIGUSR1, and prints the result. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { LIMIT_S = 1000 };

int nap(int microseconds)
{
    return microseconds ? usleep(microseconds) : getppid() < 0;
}

int main(int argc, char **argv)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0), result;
    sigset_t signals;

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    puts("ready");
    fflush(stdout);
    if (!strcmp(argv[argc - 1], "poll"))
        result = poll(&(struct pollfd){.events = POLLIN}, 1, LIMIT_S * 1000);
    else if (!strcmp(argv[argc - 1], "epoll"))
        result = epoll_wait(set, &event, 1, LIMIT_S * 1000);
    else
        result = sigtimedwait(&signals, NULL, &(struct timespec){LIMIT_S, 0}) == SIGUSR1;
    printf("result %d\n", result);
    return 0;
}
