/* Keeps one copy of each string, so that equal strings have equal pointers. Zeroed is empty. */
#ifndef ANALYZER_MODEL_NAME_POOL_H
#define ANALYZER_MODEL_NAME_POOL_H

struct name_pool {
    struct pooled_name *names;
};

/* Passes NULL through. */
const char *name_pool_add(struct name_pool *pool, const char *name);
void name_pool_deinit(struct name_pool *pool);

#endif
