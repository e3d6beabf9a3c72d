/* Spends known CPU time in its own code, in a system call, and under a very deep stack. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static double cpu_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

KEEP static void spin(const char *name, double seconds)
{
    double start = cpu_now();
    while (cpu_now() - start < seconds)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    printf("truth %s %f\n", name, cpu_now() - start);
}

KEEP static int first(void)
{
    spin("first", 0.2);
    return 1;
}

KEEP static int second(void)
{
    spin("second", 0.2);
    return 2;
}

KEEP static int in_kernel(void)
{
    static char block[1 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    double start = cpu_now();
    while (cpu_now() - start < 0.2 && read(zero, block, sizeof block) > 0)
        continue;
    printf("truth in_kernel %f\n", cpu_now() - start);
    return close(zero);
}

KEEP static int descend(int depth)
{
    volatile char padding[1000];
    padding[0] = 0;
    if (depth == 0)
        spin("descend", 1.0);
    else
        descend(depth - 1);
    return padding[0];
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "deep") == 0)
        return descend(200);
    first();
    second();
    return in_kernel();
}
