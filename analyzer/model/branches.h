/* Finds the children of a tree's nodes by label. Node 0 is the root. Zeroed is empty. */
#pragma once

#include "common/array.h"
#include "common/table.h"

struct branch {
    uint32_t label, child;
};

struct branches {
    /* Most nodes have one child at most, and need no hashing. */
    ARRAY(struct branch) first;
    struct table later; /* from parent and label */
};

/* The child of `parent` with that label. If there was none, it is now `new_child`. */
uint32_t branches_get(struct branches *branches, uint32_t parent, uint32_t label,
                      uint32_t new_child);
void branches_deinit(struct branches *branches);
