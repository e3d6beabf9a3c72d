/* The main thread stays in the middle of its exit until the child, whose ID is printed, is killed:
 * it has to close a pipe, whose lock the child holds while it waits in splice. Another thread
 * lives until the input ends. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void *await_input(void *unused)
{
    getchar();
    puts("done");
    exit(0);
    return unused;
}

static int is_in_splice(pid_t pid)
{
    char path[64];
    long number = -1;
    snprintf(path, sizeof path, "/proc/%d/syscall", pid);
    FILE *file = fopen(path, "r");
    int count = fscanf(file, "%ld", &number);
    fclose(file);
    return count == 1 && number == SYS_splice;
}

int main(void)
{
    pthread_t thread;
    int ends[2], sockets[2];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_create(&thread, NULL, await_input, NULL);
    if (unshare(CLONE_FILES) || pipe(ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) ||
        write(ends[1], "x", 1) != 1)
        abort();
    while (send(sockets[0], "x", 1, MSG_DONTWAIT) == 1)
        continue;
    pid_t child = fork();
    if (child == 0) {
        close(ends[1]);
        _exit(splice(ends[0], NULL, sockets[0], NULL, 1, 0) < 0);
    }
    while (!is_in_splice(child))
        usleep(1000);
    dprintf(STDOUT_FILENO, "%d\n", child);
    syscall(SYS_exit, 0);
}
