/* A child of vfork or posix_spawn redirects and uses descriptors in its parent's memory. So does a
 * task from a bare clone, while the parent goes on. */
#include "awkward.h"
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>

static int kept;

KEEP static void write_kept(void)
{
    CHECK(write(kept, "parent\n", 7) == 7);
    NO_TAIL_CALL();
}

static void redirect_in_vfork(void)
{
    pid_t child = vfork();
    if (child == 0) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Vfork) */
        int other = open("child.txt", O_WRONLY | O_CREAT | O_APPEND, 0600);
        _exit(dup2(other, kept) != kept || write(kept, "child\n", 6) != 6 || close(other));
    }
    reap(child);
}

static void redirect_in_spawn(void)
{
    posix_spawn_file_actions_t actions;
    pid_t child;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, kept, "child.txt", O_WRONLY | O_APPEND, 0);
    CHECK(posix_spawnp(&child, "true", &actions, NULL, (char *[]){"true", NULL}, environ) == 0);
    reap(child);
}

static int write_much(void *null)
{
    for (int i = 0; i < 100000; i++)
        if (write(*(int *)null, "x", 1) != 1)
            return 1;
    return 0;
}

int main(void)
{
    static _Alignas(16) char stack[1 << 16];
    kept = open("parent.txt", O_WRONLY | O_CREAT, 0600);
    for (int round = 0; round < 5; round++) {
        write_kept();
        redirect_in_vfork();
        write_kept();
        redirect_in_spawn();
    }
    CHECK(lseek(kept, 0, SEEK_END) == 70);
    int null = open("/dev/null", O_WRONLY);
    pid_t task = clone(write_much, stack + sizeof stack, CLONE_VM | SIGCHLD, &null);
    CHECK(task > 0 && write_much(&null) == 0);
    reap(task);
    expect("i.iowritebytes", "write_kept", 70);
    return ok();
}
