/* The program and its child reset and block every signal with the system call, as sandboxes and
 * service managers do, since libc refuses the signals that it reserves. */
#include "awkward.h"
#include <sys/syscall.h>

struct raw_action {
    sighandler_t handler;
    unsigned long flags, restorer, mask;
};

static void set_all(sighandler_t handler, sighandler_t expected)
{
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        struct raw_action action = {.handler = handler}, before;
        CHECK(syscall(SYS_rt_sigaction, number, &action, &before, sizeof action.mask) == 0);
        CHECK(before.handler == expected);
    }
}

KEEP static void after_reset(void)
{
    set_all(SIG_IGN, SIG_DFL);
    burn(0.1);
    set_all(SIG_DFL, SIG_IGN);
    burn(0.1);
}

KEEP static void while_blocked(void)
{
    unsigned long all = ~0UL, before, during;
    sigset_t pending;
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8, NULL, sizeof all) == -1 && errno == EFAULT);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all) == 0);
    burn(0.1);
    CHECK(sigpending(&pending) == 0);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        CHECK(!sigismember(&pending, number));
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, &during, sizeof all) == 0);
    CHECK(during >> (SIGRTMIN - 1) == all >> (SIGRTMIN - 1));
}

int main(void)
{
    pid_t child = fork();
    after_reset();
    while_blocked();
    if (child == 0)
        _exit(0);
    reap(child);
    expect("i.totalcpu", "after_reset", 0.4);
    expect("i.totalcpu", "while_blocked", 0.2);
    return ok();
}
