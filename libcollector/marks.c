#include "libcollector/marks.h"

#include "libcollector/region.h"

#include <errno.h>
#include <sys/mman.h>

enum {
    BRANCH_SIZE = MARKS_LEAVES * sizeof(void *),
    LEAF_SIZE = MARKS_LEAF_WORDS * sizeof(uint64_t),
};

static void *ensure_node(void *_Atomic *link, size_t size)
{
    void *node = *link;
    if (node)
        return node;
    int saved_errno = errno;
    void *fresh = region_map(size);
    if (fresh && !atomic_compare_exchange_strong(link, &node, fresh))
        munmap(fresh, size);
    errno = saved_errno;
    return *link;
}

bool marks_add(struct marks *marks, uintptr_t address)
{
    void *_Atomic *leaves = ensure_node(
        &marks->branches[(address >> MARKS_BRANCH_SHIFT) % MARKS_BRANCHES], BRANCH_SIZE);
    if (!leaves || !ensure_node(&leaves[(address >> MARKS_LEAF_SHIFT) % MARKS_LEAVES], LEAF_SIZE))
        return false;
    atomic_fetch_or(marks_word(marks, address), marks_bit(address));
    return true;
}

void marks_clear(struct marks *marks)
{
    for (size_t branch = 0; branch < MARKS_BRANCHES; branch++) {
        void *_Atomic *leaves = marks->branches[branch];
        for (size_t leaf = 0; leaves && leaf < MARKS_LEAVES; leaf++)
            if (leaves[leaf])
                madvise(leaves[leaf], LEAF_SIZE, MADV_DONTNEED);
    }
}
