/* A set of addresses, at one bit for each grain. It tells a release whether its block was sampled,
 * or its mapping recorded. */
#ifndef LIBCOLLECTOR_MARKS_H
#define LIBCOLLECTOR_MARKS_H

#include "libcollector/shadow.h"

#include <stdbool.h>

enum { MARKS_LEAF_SIZE = SHADOW_LEAF_GRAINS / 8 };

struct marks {
    struct shadow shadow;
};

static inline _Atomic uint64_t *marks_word(_Atomic uint64_t *leaf, uintptr_t address)
{
    return &leaf[shadow_grain(address) / 64];
}

static inline uint64_t marks_bit(uintptr_t address)
{
    return UINT64_C(1) << shadow_grain(address) % 64;
}

static inline bool marks_has(struct marks *marks, uintptr_t address)
{
    void *leaf = shadow_leaf(&marks->shadow, address);
    return LIKELY(leaf) && (atomic_load_explicit(marks_word(leaf, address), memory_order_relaxed) &
                            marks_bit(address));
}

/* Returns whether the address was in the set. */
static inline bool marks_remove(struct marks *marks, uintptr_t address)
{
    if (!marks_has(marks, address))
        return false;
    atomic_fetch_and(marks_word(shadow_leaf(&marks->shadow, address), address),
                     ~marks_bit(address));
    return true;
}

/* False if there is no memory. Keeps errno. */
static inline bool marks_add(struct marks *marks, uintptr_t address)
{
    void *leaf = shadow_make_leaf(&marks->shadow, address, MARKS_LEAF_SIZE);
    if (leaf)
        atomic_fetch_or(marks_word(leaf, address), marks_bit(address));
    return leaf;
}

static inline void marks_clear(struct marks *marks)
{
    shadow_clear(&marks->shadow, MARKS_LEAF_SIZE);
}

#endif
