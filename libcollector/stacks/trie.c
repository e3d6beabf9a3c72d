#include "libcollector/stacks/trie.h"

/* The runs may take 512 KB. After an overflow so many stacks are refused that filling the trie
 * again costs only a few percent. */
enum { MAX_RUN_WORDS = 1 << 16, REFUSED_STACKS = 1 << 19 };

void trie_clear(struct trie *trie)
{
    region_release(&trie->runs);
    region_release(&trie->edges);
    region_release(&trie->first_branches);
    *trie = (struct trie){0};
}

static bool make_room_for_edge(struct trie *trie)
{
    size_t capacity = trie->edges.size / sizeof(struct trie_edge);
    if (trie->edge_count < capacity / 8)
        return true;
    struct region old = trie->edges, grown = {0};
    if (!region_reserve(&grown, old.size + 1))
        return false;
    trie->edges = grown;
    trie->edge_mask = (uint32_t)(grown.size / sizeof(struct trie_edge) - 1);
    const struct trie_edge *edges = old.base;
    for (size_t i = 0; i < capacity; i++)
        if (edges[i].run != 0)
            *trie_edge(trie, edges[i].from, edges[i].value) = edges[i];
    region_release(&old);
    return true;
}

static bool fits_probes(const struct trie_load *loads, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t distance = i ? loads[i].word - loads[i - 1].word : 0;
        if (distance != (int16_t)distance ||
            loads[i].value >= TRIE_LAST_PROBE >> TRIE_DISTANCE_BITS)
            return false;
    }
    return true;
}

static uint64_t probe_for(const struct trie_load *load)
{
    return load->value << TRIE_DISTANCE_BITS | (uint16_t)(load->word - load[-1].word);
}

/* Follows the loads as far as the trie has them. Returns the empty edge where they leave it, with
 * its key filled in, and the load that leaves in `parting`; or NULL if they do not leave it. */
static struct trie_edge *find_parting(struct trie *trie, const struct trie_load *loads,
                                      size_t count, size_t *parting)
{
    const uint64_t *runs = trie->runs.base;
    uint32_t from = trie_root(loads[0].word);
    for (size_t i = 0;;) {
        struct trie_edge *edge = trie_edge(trie, from, loads[i].value);
        if (edge->run == 0) {
            *edge = (struct trie_edge){loads[i].value, from, 0};
            *parting = i;
            return edge;
        }
        from = edge->run;
        do {
            from++, i++;
            if (i == count || runs[from] == TRIE_LAST_PROBE ||
                (uint16_t)runs[from] != (uint16_t)probe_for(&loads[i]))
                return NULL;
        } while (runs[from] == probe_for(&loads[i]));
    }
}

void trie_add(struct trie *trie, const struct trie_load *loads, size_t count, uint32_t stack)
{
    size_t first = trie->run_words ? trie->run_words : 1, most = first + count + 2, parting;
    if (most > MAX_RUN_WORDS || !region_reserve(&trie->runs, most * sizeof(uint64_t)) ||
        !region_reserve(&trie->first_branches, most * sizeof(uint32_t)) ||
        !make_room_for_edge(trie)) {
        trie_clear(trie);
        trie->stacks_to_refuse = REFUSED_STACKS;
        return;
    }
    struct trie_edge *edge =
        fits_probes(loads, count) ? find_parting(trie, loads, count, &parting) : NULL;
    if (!edge)
        return;
    uint64_t *runs = trie->runs.base, *next = &runs[first];
    *next++ = edge->value;
    for (size_t i = parting + 1; i < count; i++)
        *next++ = probe_for(&loads[i]);
    *next++ = TRIE_LAST_PROBE;
    *next++ = stack;
    edge->run = (uint32_t)first;
    uint32_t *first_branches = trie->first_branches.base;
    if (parting > 0 && !first_branches[edge->from])
        first_branches[edge->from] = edge->run;
    trie->edge_count++;
    trie->run_words = (uint32_t)(next - runs);
}
