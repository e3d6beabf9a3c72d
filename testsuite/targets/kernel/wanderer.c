/* Touches new pages on each CPU in turn, before and after midway(). */
#define _GNU_SOURCE
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

static void touch_on_two_cpus(const cpu_set_t *allowed, long count)
{
    long page = sysconf(_SC_PAGESIZE);
    for (int cpu = 0, visited = 0; cpu < CPU_SETSIZE && visited < 2; cpu++) {
        if (!CPU_ISSET(cpu, allowed))
            continue;
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        sched_setaffinity(0, sizeof one, &one);
        char *pages = mmap(NULL, (size_t)(count * page), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, (size_t)(count * page), MADV_NOHUGEPAGE);
        for (long i = 0; i < count; i++)
            ((volatile char *)pages)[i * page] = 1;
        visited++;
    }
}

__attribute__((noipa)) static void midway(void)
{
}

int main(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    touch_on_two_cpus(&allowed, 1700);
    midway();
    touch_on_two_cpus(&allowed, 400);
    return 0;
}
