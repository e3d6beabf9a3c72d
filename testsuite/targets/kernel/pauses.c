/* Touches 1000 pages while it records and 1000 while it does not, in short turns. */
#include <collectorAPI.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum { TURNS = 10, PAGES = 100, PAGE_BYTES = 4096 };

KEEP static int touch(void)
{
    volatile char *pages =
        mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < PAGES; i++)
        pages[i * PAGE_BYTES] = 1;
    munmap((void *)pages, PAGES * PAGE_BYTES);
    return usleep(1000);
}

KEEP static int wanted(void)
{
    return touch() + 1;
}

KEEP static int unwanted(void)
{
    return touch() + 2;
}

int main(void)
{
    for (int i = 0; i < TURNS; i++) {
        collector_pause();
        unwanted();
        collector_resume();
        wanted();
    }
    return 0;
}
