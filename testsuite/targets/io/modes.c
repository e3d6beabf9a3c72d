/* Spends CPU time in its own code, in system calls and in page faults. */
#include "../awkward/awkward.h"
#include <fcntl.h>
#include <sys/mman.h>

enum { SIZE = 16 << 20 };

KEEP static void compute(void)
{
    burn(0.3);
}

KEEP static void call_kernel(void)
{
    static char bytes[1 << 18];
    int zero = open("/dev/zero", O_RDONLY);
    for (double end = cpu_now() + 0.3; cpu_now() < end;)
        for (int i = 0; i < 100; i++)
            CHECK(read(zero, bytes, sizeof bytes) > 0);
}

KEEP static void touch(volatile char *pages)
{
    for (size_t i = 0; i < SIZE; i += 4096)
        pages[i] = 1;
}

int main(void)
{
    char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, SIZE, MADV_NOHUGEPAGE);
    compute();
    call_kernel();
    for (double end = cpu_now() + 0.6; cpu_now() < end; madvise(pages, SIZE, MADV_DONTNEED))
        touch(pages);
    return 0;
}
