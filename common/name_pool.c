#include "common/name_pool.h"

#include "common/hash.h"
#include "common/memory.h"

struct pooled_name {
    UT_hash_handle hh;
    char text[];
};

const char *name_pool_add_part(struct name_pool *pool, const char *name, size_t length)
{
    struct pooled_name *entry;
    HASH_FIND(hh, pool->names, name, length, entry);
    if (!entry) {
        entry = memory_allocate(sizeof *entry + length + 1);
        memcpy(entry->text, name, length);
        HASH_ADD_KEYPTR(hh, pool->names, entry->text, length, entry);
    }
    return entry->text;
}

const char *name_pool_add(struct name_pool *pool, const char *name)
{
    return name ? name_pool_add_part(pool, name, strlen(name)) : NULL;
}

void name_pool_deinit(struct name_pool *pool)
{
    HASH_FREE_ALL(pool->names);
}
