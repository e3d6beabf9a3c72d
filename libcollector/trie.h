/* Recognises a call stack that this thread has had before, without unwinding it.
 *
 * Unwinding is a chain of loads from the stack, and the address of each follows from the values of
 * those before. The trie keeps these chains as runs of probes, side by side. A stack is recognised
 * only if every load that unwinding would make gives the same value, so the answer is exact; but
 * the loads no longer wait for each other, and no rule is looked up. Where two stacks part, a hash
 * table leads from the probe that failed and the value found there to the other run.
 *
 * A real program has far more stacks than call sites, and the time goes to cache misses. So each
 * distinct probe is stored once, and a run holds only their numbers.
 */
#ifndef LIBCOLLECTOR_TRIE_H
#define LIBCOLLECTOR_TRIE_H

#include "libcollector/region.h"

#include <stdint.h>

struct trie_load {
    const uint64_t *word;
    uint64_t value;
};

struct trie_probe {
    ptrdiff_t distance; /* in words, from the load before */
    uint64_t value;
};

/* Leads to the run that starts with another value for the probe at `from`. */
struct trie_edge {
    uint32_t from; /* a place in `runs`, or trie_root */
    uint32_t run;  /* 0 in an empty entry */
};

/* A run ends in this probe, which always fails, and then the number of its stack. */
enum { TRIE_LAST_PROBE = 0 };

/* All zeros is an empty trie. */
struct trie {
    struct region runs, probes, edges;
    uint32_t edge_mask, edge_count, run_words, probe_count;
    struct region probe_index; /* numbers of probes, hashed */
};

/* Stacks that start at different depths have different roots: frame pointers are absolute. */
static inline uint32_t trie_root(const uint64_t *first)
{
    return (uint32_t)((uintptr_t)first >> 3) | UINT32_C(1) << 31;
}

static inline uint64_t trie_hash(uint64_t key, uint64_t value)
{
    return (value + (key << 21)) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
}

/* The edge, or the empty entry where it belongs. */
static inline struct trie_edge *trie_edge(const struct trie *trie, uint32_t from, uint64_t value)
{
    const struct trie_probe *probes = trie->probes.base;
    const uint32_t *runs = trie->runs.base;
    struct trie_edge *edges = trie->edges.base;
    for (uint64_t index = trie_hash(from, value);; index++) {
        struct trie_edge *edge = &edges[index & trie->edge_mask];
        if ((edge->from == from && probes[runs[edge->run]].value == value) || edge->run == 0)
            return edge;
    }
}

/* Looks up the stack whose innermost return address is at `word`. */
static inline bool trie_find(const struct trie *trie, const uint64_t *word, uint32_t *stack)
{
    const struct trie_probe *probes = trie->probes.base;
    const uint32_t *runs = trie->runs.base;
    if (trie->edge_count == 0)
        return false;
    for (uint32_t from = trie_root(word), run; (run = trie_edge(trie, from, *word)->run) != 0;) {
        const uint32_t *next = &runs[run];
        const struct trie_probe *probe;
        do {
            probe = &probes[*++next];
            word += probe->distance;
        } while (*word == probe->value);
        if (*next == TRIE_LAST_PROBE) {
            *stack = next[1];
            return true;
        }
        from = (uint32_t)(next - runs);
    }
    return false;
}

/* Remembers the loads, in order, that unwound a stack; the first and last are of return addresses.
 * The words must stay readable for the life of the trie, and lie within 16 GB. Without memory, or
 * when it is full, the trie starts afresh. */
void trie_add(struct trie *trie, const struct trie_load *loads, size_t count, uint32_t stack);

void trie_clear(struct trie *trie);

#endif
