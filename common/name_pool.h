/* Keeps one copy of each string, so that equal strings have equal pointers. Zeroed is empty. */
#pragma once

#include <stddef.h>

struct name_pool {
    struct pooled_name *names;
};

/* Passes NULL through. */
const char *name_pool_add(struct name_pool *pool, const char *name);
/* Adds the first `length` bytes of `name`. */
const char *name_pool_add_part(struct name_pool *pool, const char *name, size_t length);
void name_pool_deinit(struct name_pool *pool);
