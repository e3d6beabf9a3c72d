#include "analyzer/model/branches.h"

uint32_t branches_get(struct branches *branches, uint32_t parent, uint32_t label,
                      uint32_t new_child)
{
    while (parent >= branches->first.count)
        ARRAY_PUSH(&branches->first, (struct branch){0});
    struct branch *first = &branches->first.items[parent];
    if (!first->child)
        *first = (struct branch){label, new_child};
    if (first->label == label)
        return first->child;
    uint64_t *child = table_insert(&branches->later, (uint64_t)parent << 32 | label);
    if (!*child)
        *child = new_child;
    return *child;
}

void branches_deinit(struct branches *branches)
{
    ARRAY_DEINIT(&branches->first);
    table_deinit(&branches->later);
}
