/* Stops itself with three threads, a known vector register, and a large, nearly untouched
 * mapping. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char text[] = "one needle, two needles";
int numbers[] = {1, 2, 3, 1, 2, 4};
char *sparse;
static pthread_barrier_t started;

int dropped(int value)
{
    return value + 1;
}

static void *idle(void *unused)
{
    pthread_barrier_wait(&started);
    for (;;)
        pause();
    return unused;
}

__attribute__((noinline)) void ready(void)
{
    __asm__ volatile("");
}

int main(void)
{
    static const long lanes[] = {11, 22, 33, 44};
    pthread_t thread;
    pthread_barrier_init(&started, NULL, 3);
    for (int index = 0; index < 2; index++)
        pthread_create(&thread, NULL, idle, NULL);
    pthread_barrier_wait(&started);
    sparse = mmap(NULL, 1L << 36, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    strcpy(sparse + (1L << 35) - 2, "far away");
    numbers[5] = 5;
    if (__builtin_cpu_supports("avx"))
        __asm__ volatile("vmovdqu %0, %%ymm9" : : "m"(lanes));
    ready();
    puts("done");
}
