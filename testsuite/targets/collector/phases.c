/* Three stretches of work with a checkpoint between each two.
 *
 * usage: phases [kill]     With `kill` it ends by SIGKILL.
 */
#include <signal.h>
#include <stdio.h>
#include <time.h>

#define KEEP __attribute__((noipa))

#ifndef FIRST
#define FIRST first
#endif

static double cpu_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

KEEP static int burn(const char *name)
{
    double start = cpu_now();
    while (cpu_now() - start < 0.1)
        for (volatile int i = 0; i < 100000; i++)
            continue; /* burning */
    printf("truth %s %f\n", name, cpu_now() - start);
    return fflush(stdout);
}

KEEP static int FIRST(void)
{
    return burn("first") + 1;
}

KEEP static int second(void)
{
    return burn("second") + 2;
}

KEEP static int third(void)
{
    return burn("third") + 3;
}

KEEP static void checkpoint(void)
{
}

int main(int argc, char **argv)
{
    FIRST();
    checkpoint();
    second();
    checkpoint();
    third();
    if (argc > 1 && argv[1][0] == 'k')
        raise(SIGKILL);
    return 0;
}
