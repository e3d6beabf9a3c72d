/* A growing array of private, zeroed memory from mmap. Safe in a signal handler; keeps errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty one. */
struct region {
    void *base;
    size_t size;
};

bool region_grow(struct region *region, size_t size);

/* Makes room for `size` bytes, which may move `base`. False if there is no memory. */
static inline bool region_reserve(struct region *region, size_t size)
{
    return size <= region->size || region_grow(region, size);
}

void region_release(struct region *region);
