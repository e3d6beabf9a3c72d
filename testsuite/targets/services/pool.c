/* A server with workers, each under a title of its own. It prints "ready" and the IDs of all.
 *
 * For each line of input, every worker allocates 7 blocks, waits once for a lock that a thread of
 * its own holds, and runs for the seconds that the line gives. The line "grow" instead has the
 * master start a worker each millisecond, among children that exit at once; "kill" kills the first
 * worker. It ends with "ok" unless a wait was interrupted or a signal lost. */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

enum { MOST_WORKERS = 64, GROWN_WORKERS = 40 };

static struct {
    _Atomic int count, faults;
    pid_t pids[MOST_WORKERS];
    double seconds;
} * shared;

static int answers[2];
static char *title;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int turn;
void *volatile block;

static void answer(void)
{
    if (write(answers[1], "", 1) != 1)
        exit(1);
}

static void await_answers(int count)
{
    for (char byte; count > 0; count--)
        shared->faults += read(answers[0], &byte, 1) != 1;
}

static void *hold(void *unused)
{
    pthread_mutex_lock(&lock);
    turn = 1;
    while (*(volatile int *)&lock != 2) /* glibc's mark of a waiter */
        usleep(500);
    usleep(2000);
    pthread_mutex_unlock(&lock);
    return unused;
}

__attribute__((noipa)) void serve(void)
{
    for (int i = 0; i < 7; i++)
        free(block = malloc(100));
    spin(shared->seconds);
}

__attribute__((noipa)) void contend(void)
{
    pthread_t holder;
    turn = 0;
    pthread_create(&holder, NULL, hold, NULL);
    while (!turn)
        usleep(100);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    pthread_join(holder, NULL);
}

__attribute__((noipa)) _Noreturn void work(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigaddset(&signals, SIGTERM);
    int requests = signalfd(-1, &signals, 0), poller = epoll_create1(0);
    epoll_ctl(poller, EPOLL_CTL_ADD, requests, &(struct epoll_event){.events = EPOLLIN});
    shared->pids[shared->count++] = getpid();
    for (answer();; answer()) {
        struct signalfd_siginfo request;
        while (epoll_wait(poller, &(struct epoll_event){0}, 1, -1) != 1)
            shared->faults++;
        if (read(requests, &request, sizeof request) < 0 || request.ssi_signo == SIGTERM)
            exit(0);
        contend();
        serve();
    }
}

static int fork_titled(const char *text)
{
    if (fork() != 0)
        return 0;
    memset(title, 0, strlen(title));
    strcpy(title, text); /* NOLINT: over the environment if need be, as servers do */
    return 1;
}

/* As PostgreSQL does, so the worker never leaves the handler. */
static void start_writer(int number)
{
    if (number == SIGUSR1 && fork_titled("pool: writer"))
        work();
}

static void start_workers(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = start_writer}, NULL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    raise(SIGUSR1);
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    await_answers(1);
    if (fork_titled("pool: reader")) {
        if (fork_titled("pool: helper"))
            work();
        work();
    }
    await_answers(2);
}

static void grow(void)
{
    for (int i = 0; i < GROWN_WORKERS; i++) {
        if (fork_titled("pool: grown"))
            work();
        if (fork() == 0) {
            usleep(3000);
            _exit(0);
        }
        usleep(1000);
    }
    await_answers(GROWN_WORKERS);
}

static void signal_workers(int number)
{
    for (int i = 0; i < shared->count; i++)
        kill(shared->pids[i], number);
}

int main(int count, char **arguments)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    title = arguments[0];
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (count != 1 || pipe(answers) != 0)
        return 1;
    setvbuf(stdout, NULL, _IOLBF, 0);
    start_workers();
    printf("ready %d %d %d\n", shared->pids[0], shared->pids[1], shared->pids[2]);
    for (char line[32]; fgets(line, sizeof line, stdin); puts("served")) {
        if (strcmp(line, "grow\n") == 0) {
            grow();
        } else if (strcmp(line, "kill\n") == 0) {
            kill(shared->pids[0], SIGKILL);
            waitpid(shared->pids[0], NULL, 0);
            shared->pids[0] = shared->pids[--shared->count];
        } else {
            shared->seconds = strtod(line, NULL);
            signal_workers(SIGRTMIN);
            await_answers(shared->count);
        }
    }
    signal_workers(SIGTERM);
    for (int status; wait(&status) > 0;)
        shared->faults += status != 0;
    puts(shared->faults ? "harmed" : "ok");
    return 0;
}
