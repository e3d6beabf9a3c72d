#include "libcollector/heap/shadow.h"

#include "common/format/system.h"

static void *ensure_node(void *_Atomic *link, size_t size)
{
    void *node = *link;
    if (node)
        return node;
    void *fresh = system_map(size);
    if (fresh && !atomic_compare_exchange_strong(link, &node, fresh))
        system_unmap(fresh, size);
    return *link;
}

void *shadow_make_leaf(struct shadow *shadow, uintptr_t address, size_t leaf_size)
{
    void *_Atomic *leaves =
        ensure_node(&shadow->branches[(address >> SHADOW_BRANCH_SHIFT) % SHADOW_BRANCHES],
                    SHADOW_LEAVES * sizeof *leaves);
    return leaves ? ensure_node(&leaves[(address >> SHADOW_LEAF_SHIFT) % SHADOW_LEAVES], leaf_size)
                  : NULL;
}

void shadow_clear(struct shadow *shadow, size_t leaf_size)
{
    for (size_t branch = 0; branch < SHADOW_BRANCHES; branch++) {
        void *_Atomic *leaves = shadow->branches[branch];
        for (size_t leaf = 0; leaves && leaf < SHADOW_LEAVES; leaf++)
            if (leaves[leaf])
                madvise(leaves[leaf], leaf_size, MADV_DONTNEED);
    }
}
