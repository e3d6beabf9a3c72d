#include "common/hash.h"

#include "common/symbols/demangle.h"
#include "common/symbols/internal.h"

struct pooled_function {
    UT_hash_handle hh;
    const char *key[2]; /* The name and the file, which tells apart static functions. */
    struct symbols_function function;
};

const char *pool_take(struct pool *pool, char *text)
{
    const char *pooled = name_pool_add(&pool->strings, text);
    free(text);
    return pooled;
}

const struct symbols_function *pool_function(struct pool *pool, struct symbols_function function)
{
    struct pooled_function wanted = {.key = {function.name, function.file}, .function = function};
    struct pooled_function *found = NULL;
    HASH_FIND(hh, pool->functions, wanted.key, sizeof wanted.key, found);
    if (!found) {
        found = memory_copy(&wanted, sizeof wanted);
        HASH_ADD(hh, pool->functions, key, sizeof found->key, found);
    }
    return &found->function;
}

const struct symbols_function *pool_linked_function(struct pool *pool, const char *linked_name,
                                                    const char *file, int line)
{
    struct symbols_function function = {
        .name = pool_take(pool, demangle(linked_name, true)),
        .short_name = pool_take(pool, demangle(linked_name, false)),
        .file = file,
        .line = line,
    };
    return pool_function(pool, function);
}

const struct symbols_function *symbols_add_function(struct symbols *symbols, const char *name,
                                                    const char *file, int line)
{
    struct pool *pool = &symbols->pool;
    name = name_pool_add(&pool->strings, name);
    return pool_function(pool,
                         (struct symbols_function){.name = name,
                                                   .short_name = name,
                                                   .file = name_pool_add(&pool->strings, file),
                                                   .line = line});
}

void pool_deinit(struct pool *pool)
{
    name_pool_deinit(&pool->strings);
    HASH_FREE_ALL(pool->functions);
}
