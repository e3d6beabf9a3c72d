/* A set of heap addresses, one bit for every eight bytes, that all threads share without a lock.
 * It tells a release whether its block was sampled, or counted for a trigger. */
#ifndef LIBCOLLECTOR_MARKS_H
#define LIBCOLLECTOR_MARKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MARKS_GRAIN_SHIFT = 3,
    MARKS_LEAF_SHIFT = 23,
    MARKS_BRANCH_SHIFT = 36,
    MARKS_LEAF_WORDS = 1 << (MARKS_LEAF_SHIFT - MARKS_GRAIN_SHIFT - 6),
    MARKS_LEAVES = 1 << (MARKS_BRANCH_SHIFT - MARKS_LEAF_SHIFT),
    MARKS_BRANCHES = 1 << (47 - MARKS_BRANCH_SHIFT),
};

/* All zeros is an empty set. A branch is an array of leaves, and a leaf an array of words. */
struct marks {
    void *_Atomic branches[MARKS_BRANCHES];
};

static inline _Atomic uint64_t *marks_word(struct marks *marks, uintptr_t address)
{
    void *_Atomic *leaves = marks->branches[(address >> MARKS_BRANCH_SHIFT) % MARKS_BRANCHES];
    _Atomic uint64_t *words = leaves ? leaves[(address >> MARKS_LEAF_SHIFT) % MARKS_LEAVES] : NULL;
    return words ? &words[(address >> (MARKS_GRAIN_SHIFT + 6)) % MARKS_LEAF_WORDS] : NULL;
}

static inline uint64_t marks_bit(uintptr_t address)
{
    return UINT64_C(1) << (address >> MARKS_GRAIN_SHIFT) % 64;
}

static inline bool marks_has(struct marks *marks, uintptr_t address)
{
    _Atomic uint64_t *word = marks_word(marks, address);
    return word && (atomic_load_explicit(word, memory_order_relaxed) & marks_bit(address));
}

/* Returns whether the address was in the set. */
static inline bool marks_remove(struct marks *marks, uintptr_t address)
{
    if (!marks_has(marks, address))
        return false;
    atomic_fetch_and(marks_word(marks, address), ~marks_bit(address));
    return true;
}

/* False if there is no memory. Keeps errno. */
bool marks_add(struct marks *marks, uintptr_t address);

/* Empties the set. Other threads may be using it, so its tables stay mapped. */
void marks_clear(struct marks *marks);

#endif
