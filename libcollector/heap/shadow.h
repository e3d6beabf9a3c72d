/* Memory that stands for parts of the address space, made as it is needed and shared by all threads
 * without a lock. Each leaf covers SHADOW_LEAF_SPAN bytes and starts as zeros. */
#pragma once

#include "common/arch/arch.h"
#include "common/macros.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SHADOW_GRAIN = 8, /* no two blocks of any allocator start closer than this */
    SHADOW_LEAF_SHIFT = 23,
    SHADOW_BRANCH_SHIFT = 36,
    SHADOW_LEAF_SPAN = 1 << SHADOW_LEAF_SHIFT,
    SHADOW_LEAF_GRAINS = SHADOW_LEAF_SPAN / SHADOW_GRAIN,
    SHADOW_LEAVES = 1 << (SHADOW_BRANCH_SHIFT - SHADOW_LEAF_SHIFT),
    SHADOW_BRANCHES = 1 << (ARCH_ADDRESS_BITS - SHADOW_BRANCH_SHIFT),
};

/* All zeros is empty. A branch is an array of leaves. */
struct shadow {
    void *_Atomic branches[SHADOW_BRANCHES];
};

/* NULL if it has not been made. */
static inline void *shadow_leaf(struct shadow *shadow, uintptr_t address)
{
    void *_Atomic *leaves = shadow->branches[(address >> SHADOW_BRANCH_SHIFT) % SHADOW_BRANCHES];
    return LIKELY(leaves) ? leaves[(address >> SHADOW_LEAF_SHIFT) % SHADOW_LEAVES] : NULL;
}

/* The number of the address's grain in its leaf. */
static inline size_t shadow_grain(uintptr_t address)
{
    return address % SHADOW_LEAF_SPAN / SHADOW_GRAIN;
}

/* Finds or makes the leaf. NULL if there is no memory. Keeps errno. */
void *shadow_make_leaf(struct shadow *shadow, uintptr_t address, size_t leaf_size);

/* Zeroes every leaf. Other threads may be using them, so they stay mapped. */
void shadow_clear(struct shadow *shadow, size_t leaf_size);
