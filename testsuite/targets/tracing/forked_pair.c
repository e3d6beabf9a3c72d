/* A parent and its child allocate at the same time, and then each uses some CPU time. With an
 * argument, the child is forked while it can map no more private memory, and the parent waits for
 * it first. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *volatile block;

static __attribute__((noinline)) void in_parent(void)
{
    for (int i = 0; i < 20000; i++)
        free(block = malloc(16));
}

static __attribute__((noinline)) void in_child(void)
{
    for (int i = 0; i < 30000; i++)
        free(block = malloc(32));
}

int main(int argc, char **argv)
{
    (void)argv;
    struct rlimit usual;
    getrlimit(RLIMIT_DATA, &usual);
    if (argc > 1)
        setrlimit(RLIMIT_DATA, &(struct rlimit){1, usual.rlim_max});
    pid_t child = fork();
    setrlimit(RLIMIT_DATA, &usual);
    if (child && argc > 1)
        waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT);
    (child ? in_parent : in_child)();
    while (clock() < CLOCKS_PER_SEC / 10)
        continue;
    int status = 0;
    if (child && waitpid(child, &status, 0) == child && status == 0)
        puts("ok");
    return 0;
}
