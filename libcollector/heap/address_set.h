/* A set of addresses, at one bit for each grain. Any thread may change it without a lock. */
#pragma once

#include "libcollector/heap/shadow.h"

#include <stdbool.h>

enum { ADDRESS_SET_LEAF_SIZE = SHADOW_LEAF_GRAINS / 8 };

struct address_set {
    struct shadow shadow;
};

static inline _Atomic uint64_t *address_set_word(_Atomic uint64_t *leaf, uintptr_t address)
{
    return &leaf[shadow_grain(address) / 64];
}

static inline uint64_t address_set_bit(uintptr_t address)
{
    return UINT64_C(1) << shadow_grain(address) % 64;
}

static inline bool address_set_has(struct address_set *set, uintptr_t address)
{
    void *leaf = shadow_leaf(&set->shadow, address);
    return LIKELY(leaf) &&
           (atomic_load_explicit(address_set_word(leaf, address), memory_order_relaxed) &
            address_set_bit(address));
}

/* Returns whether the address was in the set. */
static inline bool address_set_remove(struct address_set *set, uintptr_t address)
{
    if (!address_set_has(set, address))
        return false;
    atomic_fetch_and(address_set_word(shadow_leaf(&set->shadow, address), address),
                     ~address_set_bit(address));
    return true;
}

/* False if there is no memory. Keeps errno. */
static inline bool address_set_add(struct address_set *set, uintptr_t address)
{
    void *leaf = shadow_make_leaf(&set->shadow, address, ADDRESS_SET_LEAF_SIZE);
    if (leaf)
        atomic_fetch_or(address_set_word(leaf, address), address_set_bit(address));
    return leaf;
}

static inline void address_set_clear(struct address_set *set)
{
    shadow_clear(&set->shadow, ADDRESS_SET_LEAF_SIZE);
}
