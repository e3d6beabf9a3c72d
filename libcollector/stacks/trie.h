/* Recognises a call stack that this thread has had before, without unwinding it.
 *
 * Unwinding is a chain of loads from the stack, and the address of each follows from the values of
 * those before. The trie keeps these chains as runs of probes, side by side. A stack is recognised
 * only if every load that unwinding would make gives the same value, so the answer is exact; but
 * the loads no longer wait for each other, and no rule is looked up. Where two stacks part, the
 * probe that failed leads to the other run; where more do, a hash table finds it by the value.
 *
 * This pays only while the trie stays in the processor's cache. One that outgrows it is emptied and
 * then refuses new stacks for a while.
 */
#pragma once

#include "common/macros.h"
#include "libcollector/core/region.h"

#include <stdint.h>

struct trie_load {
    const uint64_t *word;
    uint64_t value;
};

/* A probe is a value, above its distance in words from the load before. A run is the value that
 * leads to it, its probes, TRIE_LAST_PROBE, which always fails as no code lies at that value, and
 * the number of its stack. */
enum { TRIE_DISTANCE_BITS = 16 };
#define TRIE_LAST_PROBE (UINT64_MAX << TRIE_DISTANCE_BITS)

/* Leads to the run that goes on from the probe at `from`, when `value` is found there. */
struct trie_edge {
    uint64_t value;
    uint32_t from; /* a place in `runs`, or trie_root */
    uint32_t run;  /* 0 in an empty entry */
};

/* All zeros is an empty trie. */
struct trie {
    struct region runs, edges;
    struct region first_branches; /* by place in `runs`: the run of its first edge, or 0 */
    uint32_t edge_mask, edge_count, run_words;
    uint32_t stacks_to_refuse; /* set when it has overflowed */
};

/* Stacks that start at different depths have different roots: frame pointers are absolute. */
static inline uint32_t trie_root(const uint64_t *first)
{
    return (uint32_t)((uintptr_t)first >> 3) | UINT32_C(1) << 31;
}

/* The edge, or the empty entry where it belongs. */
static inline struct trie_edge *trie_edge(const struct trie *trie, uint32_t from, uint64_t value)
{
    struct trie_edge *edges = trie->edges.base;
    for (uint64_t index = (value + ((uint64_t)from << 21)) * UINT64_C(0x9e3779b97f4a7c15) >> 40;;
         index++) {
        struct trie_edge *edge = &edges[index & trie->edge_mask];
        if ((LIKELY(edge->from == from) && LIKELY(edge->value == value)) || edge->run == 0)
            return edge;
    }
}

/* Looks up the stack whose innermost return address is at `word`. */
static inline bool trie_find(const struct trie *trie, const uint64_t *word, uint32_t *stack)
{
    const uint64_t *runs = trie->runs.base;
    const uint32_t *first_branches = trie->first_branches.base;
    if (UNLIKELY(trie->edge_count == 0))
        return false;
    for (uint32_t run = trie_edge(trie, trie_root(word), *word)->run; LIKELY(run != 0);) {
        const uint64_t *probe = &runs[run];
        do {
            probe++;
            word += (int16_t)*probe;
        } while (*word == *probe >> TRIE_DISTANCE_BITS);
        if (*probe == TRIE_LAST_PROBE) {
            *stack = (uint32_t)probe[1];
            return true;
        }
        run = first_branches[probe - runs];
        if (UNLIKELY(runs[run] != *word))
            run = trie_edge(trie, (uint32_t)(probe - runs), *word)->run;
    }
    return false;
}

/* To be asked once for each stack that was not found: whether to call trie_add. */
static inline bool trie_wants_stack(struct trie *trie)
{
    return trie->stacks_to_refuse == 0 || --trie->stacks_to_refuse == 0;
}

/* Remembers the loads, in order, that unwound a stack; the first and last are of return addresses.
 * The words must stay readable for the life of the trie, and lie within 16 GB. A stack with a frame
 * of over 256 KB is left out. */
void trie_add(struct trie *trie, const struct trie_load *loads, size_t count, uint32_t stack);

void trie_clear(struct trie *trie);
