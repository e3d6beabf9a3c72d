/* Has a loader but no C library, like a position-independent Go program. It resets every signal,
 * works for several clock intervals and exits. */
#include <signal.h>
#include <sys/syscall.h>

static void call(long number, long first, const void *second)
{
    register long size __asm__("r10") = sizeof(long);
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(0L), "r"(size)
                     : "rcx", "r11", "memory");
}

void _start(void)
{
    static const long default_action[4];
    for (int number = 1; number < NSIG; number++)
        call(SYS_rt_sigaction, number, default_action);
    for (long i = 0; i < 200000000; i++)
        __asm__ volatile("");
    call(SYS_exit_group, 0, 0);
}
