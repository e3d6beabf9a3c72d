/* Reduces rows to the few bytes that nearly every frame needs, and caches them by address. */
#pragma once

#include "common/unwind/row.h"

/* The cfa_offset of an UNWIND_RULE_GUESS if the code is in an object that has tables for its other
 * code. For generated code it is 0. */
enum { UNWIND_GUESS_IN_OBJECT = 1 };

/*
 * An entry's two words are written without a lock. Its check mixes both the address and the rule,
 * so that a half-written entry reads as a miss.
 */
static inline uint64_t unwind_cache_check(uint64_t salt, uint64_t address, uint64_t rule)
{
    return address ^ salt ^ (rule * UINT64_C(0xff51afd7ed558ccd));
}

static inline struct unwind_cache_entry *unwind_cache_slot(struct unwind_cache *cache,
                                                           uint64_t address)
{
    return &cache->entries[(address * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - UNWIND_CACHE_BITS)];
}

union unwind_packed_rule {
    struct unwind_rule rule;
    uint64_t word;
};

/* Reads the rule for `address` from the tables, and caches it. */
struct unwind_rule unwind_learn_rule(const struct unwind_space *space, uint64_t address);

static inline struct unwind_rule unwind_find_rule(const struct unwind_space *space,
                                                  uint64_t address)
{
    struct unwind_cache_entry *entry = unwind_cache_slot(space->cache, address);
    union unwind_packed_rule packed = {.word = __atomic_load_n(&entry->rule, __ATOMIC_RELAXED)};
    uint64_t check = __atomic_load_n(&entry->check, __ATOMIC_RELAXED);
    uint64_t salt = __atomic_load_n(&space->cache->salt, __ATOMIC_RELAXED);
    if (packed.word != 0 && check == unwind_cache_check(salt, address, packed.word))
        return packed.rule;
    return unwind_learn_rule(space, address);
}

/* Gives UNWIND_STEPPED and the row for `address`, UNWIND_NO_RULE or UNWIND_BAD_RULE. */
enum unwind_status unwind_find_row(const struct unwind_object *object, uint64_t address,
                                   struct unwind_row *row);
