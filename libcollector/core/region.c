#include "libcollector/core/region.h"

#include "common/arch/arch.h"
#include "common/format/system.h"

static long remap(const struct region *region, size_t size)
{
    if (size - region->size > system_room())
        return -ENOMEM;
    long base =
        system_call(SYS_mremap, (uintptr_t)region->base, region->size, size, MREMAP_MAYMOVE, 0);
    if (base > 0 && system_host_unmapped) {
        system_host_unmapped(region->base, region->size);
        system_note_mapping((void *)base, size);
    }
    return base;
}

bool region_grow(struct region *region, size_t size)
{
    size_t grown = region->size ? region->size : ARCH_SMALLEST_PAGE;
    while (grown < size)
        grown *= 2;
    long base = region->base ? remap(region, grown) : (long)system_map(grown);
    if (base <= 0)
        return false;
    *region = (struct region){(void *)base, grown};
    return true;
}

void region_release(struct region *region)
{
    system_unmap(region->base, region->size);
    *region = (struct region){0};
}
