/* A runtime starts a thread with clone, and ends the process with the system call. */
#include "awkward.h"
#include <sched.h>
#include <sys/syscall.h>

static int work(void *unused)
{
    (void)unused;
    burn(0.3);
    return (int)syscall(SYS_exit_group, 0);
}

int main(void)
{
    static _Alignas(16) char stack[1 << 16];
    expect("i.totalcpu", "<Total>", 0.3);
    ok();
    CHECK(clone(work, stack + sizeof stack,
                CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD, NULL) > 0);
    for (;;)
        pause();
}
