/* For each line of input, a number N: makes N allocations, uses some CPU time and prints "served".
 * Prints "ok" at the end of input, unless a read was interrupted or errno was changed. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#define KEEP __attribute__((noipa))

#ifdef OWN_MALLOC
void *__libc_malloc(size_t size);
void *malloc(size_t size)
{
    return __libc_malloc(size);
}
#endif

KEEP static void serve(long count)
{
    for (long i = 0; i < count; i++) {
        void *volatile block = malloc(100);
        free(block);
    }
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

KEEP static void served(void)
{
    puts("served");
}

int main(void)
{
    char line[64];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    setlinebuf(stdout);
    puts("ready");
    while (errno = EDOM, fgets(line, sizeof line, stdin)) {
        if (errno != EDOM)
            return 1;
        serve(atol(line));
        served();
    }
    puts(ferror(stdin) ? "broken" : "ok");
    return 0;
}
