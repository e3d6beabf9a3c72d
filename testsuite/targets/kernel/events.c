/* Causes known numbers of page faults and read calls, in a thread and in a child too. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { PAGE = 4096 };

KEEP static int touch(size_t pages)
{
    char *memory =
        mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * PAGE, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * PAGE] = 1;
    return munmap(memory, pages * PAGE);
}

KEEP static int touch_many(void)
{
    return touch(6000) + 1;
}

KEEP static int touch_few(void)
{
    return touch(2000) + 2;
}

KEEP static void *touch_in_thread(void *unused)
{
    return touch(1000) ? unused : NULL;
}

KEEP static int touch_in_child(void)
{
    return touch(1500) != 0;
}

KEEP static long read_often(void)
{
    int zero = open("/dev/zero", O_RDONLY);
    long total = 0;
    for (char byte; total < 3000;)
        total += read(zero, &byte, 1);
    return total;
}

int main(void)
{
    touch_many();
    touch_few();
    pthread_t thread;
    pthread_create(&thread, NULL, touch_in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(touch_in_child());
    wait(NULL);
    printf("truth reads %ld\n", read_often());
    return 0;
}
