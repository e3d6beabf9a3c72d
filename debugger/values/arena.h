/* Memory that is released all at once. A zeroed arena is empty. */
#pragma once

#include "common/array.h"

struct arena {
    ARRAY(void *) blocks;
};

/* Takes over a block from malloc, and returns it. */
static inline void *arena_adopt(struct arena *arena, void *block)
{
    ARRAY_PUSH(&arena->blocks, block);
    return block;
}

static inline void *arena_allocate(struct arena *arena, size_t size)
{
    return arena_adopt(arena, memory_allocate(size));
}

static inline void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    return arena_adopt(arena, memory_copy(bytes, size));
}

/* Leaves the arena empty and ready for use. */
static inline void arena_deinit(struct arena *arena)
{
    ARRAY_FOREACH(block, &arena->blocks)
        free(*block);
    ARRAY_DEINIT(&arena->blocks);
}
