/* Memory that is released all at once. A zeroed pool is empty. */
#ifndef DEBUGGER_VALUES_POOL_H
#define DEBUGGER_VALUES_POOL_H

#include "common/array.h"

struct pool {
    ARRAY(void *) blocks;
};

/* Takes over a block from malloc, and returns it. */
static inline void *pool_adopt(struct pool *pool, void *block)
{
    ARRAY_PUSH(&pool->blocks, block);
    return block;
}

static inline void *pool_allocate(struct pool *pool, size_t size)
{
    return pool_adopt(pool, memory_allocate(size));
}

static inline void *pool_copy(struct pool *pool, const void *bytes, size_t size)
{
    return pool_adopt(pool, memory_copy(bytes, size));
}

/* Leaves the pool empty and ready for use. */
static inline void pool_deinit(struct pool *pool)
{
    ARRAY_FOREACH(block, &pool->blocks)
        free(*block);
    ARRAY_DEINIT(&pool->blocks);
}

#endif
