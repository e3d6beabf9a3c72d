/* Private, zeroed memory straight from the kernel. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A growing array. All zeros is an empty one. */
struct region {
    void *base;
    size_t size;
};

/* NULL, with errno set, if there is no memory. Released with munmap. */
void *region_map(size_t size);

bool region_grow(struct region *region, size_t size);

/* Makes room for `size` bytes, which may move `base`. False if there is no memory. Preserves errno.
 */
static inline bool region_reserve(struct region *region, size_t size)
{
    return size <= region->size || region_grow(region, size);
}

void region_release(struct region *region);
