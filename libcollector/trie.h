/* Recognises a call stack that this thread has had before, without unwinding it.
 *
 * Unwinding is a chain of loads from the stack, and the address of each follows from the values of
 * those before. The trie keeps these chains, as runs of (address, value) side by side. A stack is
 * recognised only if every load that unwinding would make gives the same value, so the answer is
 * exact; but the loads no longer wait for each other, and no rule is looked up. Where two stacks
 * part, a hash table leads from the probe and the value found there to the other run.
 */
#ifndef LIBCOLLECTOR_TRIE_H
#define LIBCOLLECTOR_TRIE_H

#include "libcollector/region.h"

#include <stdint.h>

struct trie_probe {
    const uint64_t *word;
    uint64_t value;
};

/* `from` is the index of a probe that failed, or for a root the address of the first word. */
struct trie_edge {
    uint64_t from, value;
    uint64_t run; /* the index of its first probe; 0 in an empty entry */
};

/* All zeros is an empty trie. */
struct trie {
    struct region probes, edges;
    uint32_t probe_count, edge_count, edge_mask;
    /* A run ends in a probe of this word, which is always 0, for the stack's number plus one. */
    uint64_t terminator;
};

static inline struct trie_edge *trie_edge(const struct trie *trie, uint64_t from, uint64_t value)
{
    struct trie_edge *edges = trie->edges.base;
    uint64_t index = (value + (from << 17)) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    for (;; index++) {
        struct trie_edge *edge = &edges[index & trie->edge_mask];
        if ((edge->from == from && edge->value == value) || edge->run == 0)
            return edge;
    }
}

/* Looks up the stack whose innermost return address is at `first`. */
static inline bool trie_find(const struct trie *trie, const uint64_t *first, uint32_t *stack)
{
    const struct trie_probe *probes = trie->probes.base;
    if (trie->edge_count == 0)
        return false;
    for (uint64_t run = trie_edge(trie, (uintptr_t)first, *first)->run; run != 0;) {
        const struct trie_probe *probe = &probes[run];
        while (*probe->word == probe->value)
            probe++;
        if (probe->word == &trie->terminator) {
            *stack = (uint32_t)(probe->value - 1);
            return true;
        }
        run = trie_edge(trie, (uint64_t)(probe - probes), *probe->word)->run;
    }
    return false;
}

/* Remembers the loads, in order, that unwound a stack. The words must stay readable for the life
 * of the trie. Without memory, or when it is full, the trie starts afresh. */
void trie_add(struct trie *trie, const struct trie_probe *loads, size_t count, uint32_t stack);

void trie_clear(struct trie *trie);

#endif
