/* Names its threads and children in every way. It then ends at once: by SIGKILL if it has an
 * argument. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

enum { BY_ITSELF, BY_PRCTL, BY_SYSCALL, BY_FILE, BY_ANOTHER, WAYS };

static sem_t named;

static void *take_name(void *way)
{
    pthread_setname_np(pthread_self(), "first-name");
    if ((long)way == BY_ITSELF)
        pthread_setname_np(pthread_self(), "by-itself");
    if ((long)way == BY_PRCTL)
        prctl(PR_SET_NAME, "by-prctl");
    if ((long)way == BY_SYSCALL)
        syscall(SYS_prctl, PR_SET_NAME, "by-syscall");
    if ((long)way == BY_FILE)
        dprintf(open("/proc/thread-self/comm", O_WRONLY), "by-file");
    sem_post(&named);
    for (;;)
        pause();
}

static void retitle(char *title, const char *text)
{
    memset(title, 0, strlen(title));
    strcpy(title, text); /* NOLINT: over the environment if need be, as servers do */
}

static void run_children(char *title)
{
    if (fork() == 0) {
        retitle(title, "names: first title");
        spin(0.03);
        retitle(title, "names: exits");
        _exit(0);
    }
    if (fork() == 0) {
        retitle(title, "names: killed");
        spin(0.06);
        raise(SIGKILL);
    }
    if (fork() == 0) {
        prctl(PR_SET_NAME, "renamed");
        raise(SIGKILL);
    }
    while (wait(NULL) > 0)
        continue;
}

int main(int count, char **arguments)
{
    pthread_t threads[WAYS];
    if (count > 1)
        memset(arguments[1], 0, strlen(arguments[1]));
    run_children(arguments[0]);
    sem_init(&named, 0, 0);
    for (long way = 0; way < WAYS; way++) {
        pthread_create(&threads[way], NULL, take_name, (void *)way);
        sem_wait(&named);
    }
    pthread_setname_np(threads[BY_ANOTHER], "by-another");
    if (count > 1)
        raise(SIGKILL);
    return 0;
}
