#include "libcollector/region.h"

#include "libcollector/machine_x86_64.h"

#include <sys/mman.h>

enum { HUGE_PAGE_SIZE = 2 << 20 };

void *region_map(size_t size)
{
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

bool region_reserve(struct region *region, size_t size)
{
    if (size <= region->size)
        return true;
    size_t grown = region->size ? region->size : MACHINE_PAGE_SIZE;
    while (grown < size)
        grown *= 2;
    void *base = region->base ? mremap(region->base, region->size, grown, MREMAP_MAYMOVE)
                              : region_map(grown);
    if (!base || base == MAP_FAILED)
        return false;
    /* Large tables are probed at random, so small pages would miss the TLB at each step. */
    if (grown >= HUGE_PAGE_SIZE)
        madvise(base, grown, MADV_HUGEPAGE);
    *region = (struct region){base, grown};
    return true;
}

void region_release(struct region *region)
{
    if (region->base)
        munmap(region->base, region->size);
    *region = (struct region){0};
}
