/* The program and its child reset every signal with the system call, as sandboxes and service
 * managers do, since sigaction refuses the signals that libc reserves. */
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

int main(void)
{
    pid_t child = fork();
    after_reset();
    if (child == 0)
        _exit(0);
    reap(child);
    expect("i.totalcpu", "after_reset", 0.4);
    return ok();
}
