#include "libcollector/trie.h"

enum { MAX_RUN_WORDS = 1 << 24, MAX_EDGES = 1 << 21, MAX_PROBES = 1 << 21 };

void trie_clear(struct trie *trie)
{
    region_release(&trie->runs);
    region_release(&trie->probes);
    region_release(&trie->edges);
    region_release(&trie->probe_index);
    *trie = (struct trie){0};
}

static bool make_room_for_edge(struct trie *trie)
{
    size_t capacity = trie->edges.size / sizeof(struct trie_edge);
    if (trie->edge_count < capacity * 3 / 8)
        return true;
    struct region old = trie->edges, grown = {0};
    if (!region_reserve(&grown, old.size + 1))
        return false;
    trie->edges = grown;
    trie->edge_mask = (uint32_t)(grown.size / sizeof(struct trie_edge) - 1);
    const struct trie_probe *probes = trie->probes.base;
    const struct trie_edge *edges = old.base;
    const uint32_t *runs = trie->runs.base;
    for (size_t i = 0; i < capacity; i++)
        if (edges[i].run != 0)
            *trie_edge(trie, edges[i].from, probes[runs[edges[i].run]].value) = edges[i];
    region_release(&old);
    return true;
}

static uint32_t *probe_entry(const struct trie *trie, struct trie_probe probe)
{
    const struct trie_probe *probes = trie->probes.base;
    uint32_t *entries = trie->probe_index.base;
    size_t mask = trie->probe_index.size / sizeof *entries - 1;
    for (uint64_t index = trie_hash((uint64_t)probe.distance, probe.value);; index++) {
        uint32_t *entry = &entries[index & mask];
        if (*entry == TRIE_LAST_PROBE ||
            (probes[*entry].value == probe.value && probes[*entry].distance == probe.distance))
            return entry;
    }
}

static bool make_room_for_probes(struct trie *trie, size_t count)
{
    size_t total = trie->probe_count + count + 1, index_size = 2 * total * sizeof(uint32_t);
    struct trie_probe *probes =
        region_reserve(&trie->probes, total * sizeof *probes) ? trie->probes.base : NULL;
    if (!probes)
        return false;
    probes[TRIE_LAST_PROBE] = (struct trie_probe){0, UINT64_MAX}; /* no return address */
    if (index_size <= trie->probe_index.size)
        return true;
    region_release(&trie->probe_index);
    if (!region_reserve(&trie->probe_index, index_size))
        return false;
    for (uint32_t number = 1; number <= trie->probe_count; number++)
        *probe_entry(trie, probes[number]) = number;
    return true;
}

static uint32_t intern_probe(struct trie *trie, struct trie_probe probe)
{
    uint32_t *entry = probe_entry(trie, probe);
    if (*entry == TRIE_LAST_PROBE) {
        *entry = ++trie->probe_count;
        ((struct trie_probe *)trie->probes.base)[*entry] = probe;
    }
    return *entry;
}

static struct trie_probe probe_for(const struct trie_load *loads, size_t index)
{
    return (struct trie_probe){index ? loads[index].word - loads[index - 1].word : 0,
                               loads[index].value};
}

/* Follows the loads as far as the trie has them. Returns the empty edge where they leave it, with
 * `from` filled in, and the load that leaves in `parting`; or NULL if they do not leave it. */
static struct trie_edge *find_parting(struct trie *trie, const struct trie_load *loads,
                                      size_t count, size_t *parting)
{
    const struct trie_probe *probes = trie->probes.base;
    const uint32_t *runs = trie->runs.base;
    uint32_t from = trie_root(loads[0].word);
    for (size_t i = 0;;) {
        struct trie_edge *edge = trie_edge(trie, from, loads[i].value);
        if (edge->run == 0) {
            edge->from = from;
            *parting = i;
            return edge;
        }
        from = edge->run;
        do {
            from++, i++;
            if (i == count || runs[from] == TRIE_LAST_PROBE ||
                probes[runs[from]].distance != probe_for(loads, i).distance)
                return NULL;
        } while (probes[runs[from]].value == loads[i].value);
    }
}

void trie_add(struct trie *trie, const struct trie_load *loads, size_t count, uint32_t stack)
{
    size_t first = trie->run_words ? trie->run_words : 1, most = first + count + 2, parting;
    if (most > MAX_RUN_WORDS || trie->edge_count == MAX_EDGES || trie->probe_count > MAX_PROBES ||
        !region_reserve(&trie->runs, most * sizeof(uint32_t)) ||
        !make_room_for_probes(trie, count) || !make_room_for_edge(trie)) {
        trie_clear(trie);
        return;
    }
    struct trie_edge *edge = find_parting(trie, loads, count, &parting);
    if (!edge)
        return;
    uint32_t *runs = trie->runs.base, *next = &runs[first];
    for (size_t i = parting; i < count; i++)
        *next++ = intern_probe(trie, probe_for(loads, i));
    *next++ = TRIE_LAST_PROBE;
    *next++ = stack;
    edge->run = (uint32_t)first;
    trie->edge_count++;
    trie->run_words = (uint32_t)(next - runs);
}
