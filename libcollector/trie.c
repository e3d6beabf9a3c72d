#include "libcollector/trie.h"

enum { MAX_PROBES = 1 << 22, FIRST_EDGE_CAPACITY = 128 };

void trie_clear(struct trie *trie)
{
    region_release(&trie->probes);
    region_release(&trie->edges);
    *trie = (struct trie){0};
}

static bool make_room_for_edge(struct trie *trie)
{
    uint32_t capacity = trie->edges.base ? trie->edge_mask + 1 : 0;
    if (trie->edge_count < capacity / 3)
        return true;
    struct region old = trie->edges, grown = {0};
    uint32_t grown_capacity = capacity ? 2 * capacity : FIRST_EDGE_CAPACITY;
    if (!region_reserve(&grown, grown_capacity * sizeof(struct trie_edge)))
        return false;
    trie->edges = grown;
    trie->edge_mask = grown_capacity - 1;
    const struct trie_edge *edges = old.base;
    for (uint32_t i = 0; i < capacity; i++)
        if (edges[i].run != 0)
            *trie_edge(trie, edges[i].from, edges[i].value) = edges[i];
    region_release(&old);
    return true;
}

/* Follows the loads as far as the trie has them. Returns the empty edge where they leave it, with
 * its key filled in, and in `used` how many loads lead there; or NULL if they do not leave it. */
static struct trie_edge *find_parting(struct trie *trie, const struct trie_probe *loads,
                                      size_t count, size_t *used)
{
    const struct trie_probe *probes = trie->probes.base;
    uint64_t from = (uintptr_t)loads[0].word;
    for (size_t i = 0;;) {
        struct trie_edge *edge = trie_edge(trie, from, loads[i].value);
        if (edge->run == 0) {
            *edge = (struct trie_edge){.from = from, .value = loads[i].value};
            *used = i + 1;
            return edge;
        }
        for (from = edge->run, i++;; from++, i++) {
            if (i == count || probes[from].word != loads[i].word)
                return NULL;
            if (probes[from].value != loads[i].value)
                break;
        }
    }
}

void trie_add(struct trie *trie, const struct trie_probe *loads, size_t count, uint32_t stack)
{
    size_t first = trie->probe_count ? trie->probe_count : 1, used;
    if (first + count > MAX_PROBES || !make_room_for_edge(trie) ||
        !region_reserve(&trie->probes, (first + count) * sizeof *loads)) {
        trie_clear(trie);
        return;
    }
    struct trie_edge *edge = find_parting(trie, loads, count, &used);
    if (!edge)
        return;
    struct trie_probe *probes = trie->probes.base;
    size_t end = first;
    while (used < count)
        probes[end++] = loads[used++];
    probes[end++] = (struct trie_probe){&trie->terminator, (uint64_t)stack + 1};
    edge->run = first;
    trie->edge_count++;
    trie->probe_count = (uint32_t)end;
}
