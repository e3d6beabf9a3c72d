#include "analyzer/model/name_pool.h"

#include "common/memory.h"

#include <uthash.h>

struct pooled_name {
    UT_hash_handle hh;
    char text[];
};

const char *name_pool_add(struct name_pool *pool, const char *name)
{
    if (!name)
        return NULL;
    size_t length = strlen(name);
    struct pooled_name *entry;
    HASH_FIND(hh, pool->names, name, length, entry);
    if (!entry) {
        entry = memory_allocate(sizeof *entry + length + 1);
        memcpy(entry->text, name, length + 1);
        HASH_ADD_KEYPTR(hh, pool->names, entry->text, length, entry);
    }
    return entry->text;
}

void name_pool_deinit(struct name_pool *pool)
{
    struct pooled_name *entry = pool->names;
    HASH_CLEAR(hh, pool->names);
    while (entry) {
        struct pooled_name *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}
