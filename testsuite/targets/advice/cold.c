/* A hot function with a part that the compiler moves out of the way. */
#include <stdlib.h>

static volatile long counter;

__attribute__((noinline)) void count(void)
{
    while (++counter < 50000000)
        if (counter < 0)
            abort();
}

int main(void)
{
    count();
    return 0;
}
