/* Time and memory are spent in a handler that blocks every signal and runs on a stack of its own.
 */
#include "awkward.h"

static void *volatile kept;

KEEP static void handler(int number)
{
    kept = malloc((size_t)number);
    burn(0.3);
}

KEEP static void interrupted(void)
{
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

int main(void)
{
    static char memory[1 << 16];
    struct sigaction seen, action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    stack_t before;
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, &before) == 0);
    CHECK(before.ss_flags == SS_DISABLE);
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR1, NULL, &seen);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        CHECK(sigismember(&seen.sa_mask, number));
    interrupted();
    expect("i.totalcpu", "handler", 0.3);
    expect("i.totalcpu", "interrupted", 0.3);
    expect("i.heapleakbytes", "interrupted", SIGUSR1);
    return ok();
}
