/* Three phases of known cost between calls of checkpoint; a thread helps with the second. */
#include "work.h"

#include <pthread.h>
#include <stdlib.h>

NOINLINE void checkpoint(int number)
{
    KEEP(number);
}

NOINLINE void first(void)
{
    BURN_MS(100);
}

NOINLINE void second(void)
{
    BURN_MS(200);
}

NOINLINE void *helper(void *unused)
{
    BURN_MS(60);
    return unused;
}

NOINLINE void third(void)
{
    BURN_MS(50);
}

int main(void)
{
    pthread_t thread;
    void *block = malloc(3 << 20);

    KEEP(block);
    first(); /* calls first */
    checkpoint(1);
    free(block);
    pthread_create(&thread, NULL, helper, NULL);
    second(); /* calls second */
    pthread_join(thread, NULL);
    checkpoint(2);
    third();
    return 0;
}
