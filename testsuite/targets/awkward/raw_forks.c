/* Children made past the fork handlers, and one of a large parent. None writes into its parent's
 * records. */
#include "awkward.h"
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { LARGE = 256 << 20 };

static void *volatile kept;

KEEP static void in_parent(void)
{
    kept = malloc(1);
}

KEEP static int in_child(void *unused)
{
    for (int i = 0; i < 1000; i++)
        kept = malloc(10);
    burn(0.1);
    return unused != NULL;
}

static void follow(pid_t child)
{
    if (child == 0)
        _exit(in_child(NULL));
    in_parent();
    reap(child);
}

int main(void)
{
    static char stack[1 << 18] __attribute__((aligned(16)));
    in_parent();
    follow((pid_t)syscall(SYS_fork));
    follow(_Fork());
    follow(clone(in_child, stack + sizeof stack, SIGCHLD, NULL));
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    CHECK(mmap(NULL, LARGE, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED);
    follow(fork());
    expect("i.heapalloccnt", "in_parent", 5);
    expect("i.heapalloccnt", "in_child", 4000);
    expect("i.totalcpu", "in_child", 0.4);
    return ok();
}
