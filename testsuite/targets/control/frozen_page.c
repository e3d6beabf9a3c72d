/* For each line of input, maps a copy of the page of `frozen` over it that not even a debugger can
 * write. The function itself never runs. */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

void frozen(void)
{
    puts("never");
}

int main(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    size_t size = (size_t)getpagesize();
    void *page = (void *)((uintptr_t)frozen / size * size);
    setlinebuf(stdout);
    puts("ready");
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        int copy = memfd_create("copy", 0);
        if (write(copy, page, size) < 0 ||
            mmap(page, size, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, copy, 0) != page)
            return 1;
        puts("frozen");
    }
    return 0;
}
