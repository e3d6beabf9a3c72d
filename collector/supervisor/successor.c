#include "collector/supervisor/successor.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/file.h"
#include "common/os/procfs.h"
#include "common/units.h"

static const size_t stack_bytes = 8 * MEGABYTE;

struct successor_task {
    void (*work)(void *context);
    void *context;
    int ends[2]; /* of a pipe that closes when the first process ends */
    int niceness;
};

/* A descriptor that stays open across an exec is one that we inherited. A pipe among those would
 * keep its reader waiting. */
static void close_inherited(void)
{
    AUTO_ARRAY pid_array descriptors = {0};
    procfs_list_descriptors(&descriptors);
    ARRAY_FOREACH(each, &descriptors)
        if (*each > STDERR_FILENO && fcntl(*each, F_GETFD) == 0)
            close(*each);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) == 0)
            dup2(nothing, stream);
}

/* Until the read returns, the first process still uses the memory and the thread's own data. */
static int run_task(void *context)
{
    const struct successor_task *task = context;
    char byte;
    syscall(SYS_close, task->ends[1]);
    syscall(SYS_setsid);
    syscall(SYS_read, task->ends[0], &byte, 1);
    setpriority(PRIO_PROCESS, 0, task->niceness);
    close_inherited();
    task->work(task->context);
    return 0;
}

struct error *successor_start(void (*work)(void *context), void *context, pid_t *pid)
{
    static struct successor_task task;
    task = (struct successor_task){work, context, .niceness = getpriority(PRIO_PROCESS, 0)};
    char *stack = mmap(NULL, stack_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED || pipe2(task.ends, O_CLOEXEC) != 0 ||
        (*pid = clone(run_task, stack + stack_bytes, CLONE_VM | SIGCHLD, &task)) < 0)
        return error_system(errno, "cannot go on in the background");
    /* Otherwise our end would clear the thread's ID, by which the C library knows a lock's owner.
     */
    syscall(SYS_set_tid_address, NULL);
    return NULL;
}
