/* Allocates in a signal handler, so that the stack passes through the signal trampoline. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void *volatile kept, *volatile trampoline;

/* NOLINTBEGIN(bugprone-signal-handler): only raise() leads here */
static void handler(int number)
{
    trampoline = __builtin_return_address(0);
    kept = malloc((size_t)number);
}
/* NOLINTEND(bugprone-signal-handler) */

int main(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    printf("%p\n", trampoline);
}
