#include "libcollector/core/region.h"

#include "common/arch/arch.h"

#include <errno.h>
#include <sys/mman.h>

void *region_map(size_t size)
{
    void *base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return base == MAP_FAILED ? NULL : base;
}

bool region_grow(struct region *region, size_t size)
{
    int saved_errno = errno;
    size_t grown = region->size ? region->size : ARCH_SMALLEST_PAGE;
    while (grown < size)
        grown *= 2;
    void *base = region->base ? mremap(region->base, region->size, grown, MREMAP_MAYMOVE)
                              : region_map(grown);
    errno = saved_errno;
    if (!base || base == MAP_FAILED)
        return false;
    *region = (struct region){base, grown};
    return true;
}

void region_release(struct region *region)
{
    if (region->base)
        munmap(region->base, region->size);
    *region = (struct region){0};
}
