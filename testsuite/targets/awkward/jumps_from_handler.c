/* A timer's handler leaves by siglongjmp, and a stack overflow is survived the same way. */
#include "awkward.h"
#include <setjmp.h>
#include <sys/time.h>

static sigjmp_buf place;

static void jump(int number)
{
    siglongjmp(place, number);
}

KEEP static int overflow(int depth)
{
    volatile char room[4000];
    room[0] = (char)depth;
    return depth < 0 ? 0 : overflow(depth + 1) + room[0];
}

KEEP static void afterwards(void)
{
    void *volatile block = malloc(8);
    free(block);
    burn(0.2);
}

int main(void)
{
    static char signal_stack[1 << 14];
    static volatile int jumps;
    struct sigaction action = {.sa_handler = jump, .sa_flags = SA_ONSTACK};
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
    sigaction(SIGVTALRM, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    if (sigsetjmp(place, 1) == 0 || ++jumps < 20) {
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
        burn(10);
    }
    if (sigsetjmp(place, 1) == 0)
        overflow(0);
    afterwards();
    expect("i.totalcpu", "afterwards", 0.2);
    expect("i.heapalloccnt", "afterwards", 1);
    return ok();
}
