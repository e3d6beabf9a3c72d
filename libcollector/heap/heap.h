/* The state that the wrappers of the allocator and of mmap share. */
#pragma once

#include "libcollector/core/library_thread.h"
#include "libcollector/heap/address_set.h"
#include "libcollector/heap/block_sizes.h"
#include "libcollector/heap/heap_sampler.h"

enum { HEAP_OFF = LIBRARY_SKIPS_ALL(heap), HEAP_SAMPLED = LIBRARY_SKIPS_SOME(heap) };

struct heap_process {
    struct address_set recorded; /* live mappings, and the live blocks that heap sampling chose */
    struct block_sizes sizes;    /* only while live bytes are counted */
};

extern LIBRARY_GLOBAL struct heap_process heap;

struct heap_thread {
    uint64_t clock_ticks; /* machine_ticks when a heap event last read the clock */
    void *last_block;     /* the last allocation that went through a C entry point */
    /* Bytes that are in the shared count of live bytes but not allocated: see heap_triggers.h. */
    struct heap_credit {
        uint64_t bytes;
        uint64_t bound_bytes;   /* the credit is renewed when `bytes` would reach this */
        uint32_t corrections;   /* the credit is void once the triggers' count differs */
        bool has_reached_limit; /* with the allocation in progress */
    } credit;
    struct heap_sampler sampler;
};

HOOKS_DEFINE_STATE_OF(heap)

/* Without memory, the release of `address` will be missed, and that counts as a loss. */
static inline bool heap_note_recorded(const void *address)
{
    if (address_set_add(&heap.recorded, (uintptr_t)address))
        return true;
    library.control.losses.events++;
    return false;
}
