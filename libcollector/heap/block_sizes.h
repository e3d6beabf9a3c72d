/* The sizes that were asked for of live blocks, at one byte for each grain. A size is kept in its
 * block's own bytes, so no other thread writes there and nothing need be atomic. */
#pragma once

#include "common/macros.h"
#include "libcollector/heap/shadow.h"

#include <string.h>

enum {
    /* From this size on a block has a whole word, whose lowest bit is set. Others use one byte. */
    BLOCK_SIZES_WIDE = sizeof(uint64_t) * SHADOW_GRAIN,
    BLOCK_SIZES_LEAF_SIZE = SHADOW_LEAF_GRAINS + sizeof(uint64_t),
    BLOCK_SIZES_UNKNOWN = -1,
};

struct block_sizes {
    struct shadow shadow;
};

/* Without memory the size stays unknown. Keeps errno. */
static inline void block_sizes_put(struct block_sizes *sizes, uintptr_t address, size_t size)
{
    uint8_t *leaf = shadow_leaf(&sizes->shadow, address)
                        ?: shadow_make_leaf(&sizes->shadow, address, BLOCK_SIZES_LEAF_SIZE);
    if (UNLIKELY(!leaf))
        return;
    if (size >= BLOCK_SIZES_WIDE)
        memcpy(leaf + shadow_grain(address), &(uint64_t){size << 1 | 1}, sizeof(uint64_t));
    else
        leaf[shadow_grain(address)] = (uint8_t)((size + 1) << 1);
}

/* Forgets the block, and gives its size or BLOCK_SIZES_UNKNOWN. */
static inline int64_t block_sizes_take(struct block_sizes *sizes, uintptr_t address)
{
    uint8_t *leaf = shadow_leaf(&sizes->shadow, address);
    if (UNLIKELY(!leaf))
        return BLOCK_SIZES_UNKNOWN;
    uint8_t *bytes = leaf + shadow_grain(address);
    uint64_t code = *bytes;
    if (code & 1) {
        memcpy(&code, bytes, sizeof code);
        memset(bytes, 0, sizeof code);
        return (int64_t)(code >> 1);
    }
    if (code)
        *bytes = 0;
    return (int64_t)(code >> 1) - 1;
}

static inline void block_sizes_clear(struct block_sizes *sizes)
{
    shadow_clear(&sizes->shadow, BLOCK_SIZES_LEAF_SIZE);
}
