/* The search for potential deadlocks. An edge leads from a lock that a request held to the one that
 * it wanted; most programs have no cycle at all, which trimming shows in linear time. */
#include "analyzer/reports/lock_order.h"

enum { LONGEST_CYCLE = 128, SEARCH_BUDGET = 50 * 1000 * 1000 };

struct edge {
    struct lock_step step;
    uint32_t ends[2]; /* the held lock, and the wanted one */
    bool is_dead;     /* on no cycle */
};

/* Edges by one of their ends: lock N has those from starts[N] up to starts[N + 1]. */
struct edge_index {
    uint32_t *starts, *edges;
};

struct cycle_search {
    struct lock_order *order;
    ARRAY(struct edge) edges;
    struct edge_index by_end[2];
    struct table reported; /* pairs of stacks */
    struct lock_step path[LONGEST_CYCLE];
    size_t wanted_length;
    bool can_go_deeper;
    uint64_t budget;
};

static struct edge_index index_edges(const struct cycle_search *search, int end)
{
    size_t lock_count = search->order->lock_count;
    struct edge_index index = {memory_allocate_array(lock_count + 2, sizeof(uint32_t)),
                               memory_allocate_array(search->edges.count + 1, sizeof(uint32_t))};
    ARRAY_FOREACH(edge, &search->edges)
        index.starts[edge->ends[end] + 2]++;
    for (size_t lock = 2; lock < lock_count + 2; lock++)
        index.starts[lock] += index.starts[lock - 1];
    for (uint32_t i = 0; i < search->edges.count; i++)
        index.edges[index.starts[search->edges.items[i].ends[end] + 1]++] = i;
    return index;
}

/* Repeatedly removes the edges whose `end` is a lock that no live edge has at its other end. */
static void trim(struct cycle_search *search, int end)
{
    size_t lock_count = search->order->lock_count;
    AUTO_FREE uint32_t *degrees = memory_allocate_array(lock_count + 1, sizeof *degrees);
    AUTO_ARRAY ARRAY(uint32_t) loose = {0};
    ARRAY_FOREACH(edge, &search->edges)
        degrees[edge->ends[!end]] += !edge->is_dead;
    for (uint32_t lock = 0; lock < lock_count; lock++)
        if (!degrees[lock])
            ARRAY_PUSH(&loose, lock);
    const struct edge_index *index = &search->by_end[end];
    while (loose.count) {
        uint32_t lock = loose.items[--loose.count];
        for (uint32_t i = index->starts[lock]; i < index->starts[lock + 1]; i++) {
            struct edge *edge = &search->edges.items[index->edges[i]];
            if (!edge->is_dead && --degrees[edge->ends[!end]] == 0)
                ARRAY_PUSH(&loose, edge->ends[!end]);
            edge->is_dead = true;
        }
    }
}

static bool excludes(const struct lock_use *a, const struct lock_use *b)
{
    return a->lock == b->lock && (a->kind != WAIT_READ_LOCK || b->kind != WAIT_READ_LOCK);
}

static bool can_coincide(const struct lock_order *order, struct lock_step first,
                         struct lock_step second)
{
    const struct lock_request *a = &order->requests.items[first.request];
    const struct lock_request *b = &order->requests.items[second.request];
    for (uint32_t i = 0; i < a->held_count; i++)
        for (uint32_t j = 0; j < b->held_count; j++)
            if (excludes(&order->held.items[a->first_held + i],
                         &order->held.items[b->first_held + j]))
                return false;
    return a->thread != b->thread;
}

static bool waits_for(const struct lock_order *order, struct lock_step waiter,
                      struct lock_step holder)
{
    return excludes(&order->requests.items[waiter.request].wanted, &order->held.items[holder.held]);
}

static bool can_extend(const struct cycle_search *search, size_t length, struct lock_step step)
{
    for (size_t i = 0; i < length; i++)
        if (!can_coincide(search->order, search->path[i], step))
            return false;
    return waits_for(search->order, search->path[length - 1], step);
}

/* Whether the first `length` steps of the path can be made into a cycle of the wanted length. */
static bool complete_cycle(struct cycle_search *search, size_t length)
{
    struct lock_step last = search->path[length - 1];
    if (length == search->wanted_length) {
        search->can_go_deeper = true;
        return waits_for(search->order, last, search->path[0]);
    }
    const struct edge_index *index = &search->by_end[0];
    uint32_t lock = search->order->requests.items[last.request].wanted.lock;
    for (uint32_t i = index->starts[lock]; i < index->starts[lock + 1] && search->budget; i++) {
        const struct edge *edge = &search->edges.items[index->edges[i]];
        search->budget--;
        if (edge->is_dead || !can_extend(search, length, edge->step))
            continue;
        search->path[length] = edge->step;
        if (complete_cycle(search, length + 1))
            return true;
    }
    return false;
}

static uint64_t stacks_key(const struct lock_order *order, struct lock_step step)
{
    return (uint64_t)order->held.items[step.held].stack << 32 |
           order->requests.items[step.request].wanted.stack;
}

static void mark_reported(struct cycle_search *search, const struct lock_cycle *cycle)
{
    ARRAY_FOREACH(step, &cycle->steps)
        if (step->held != LOCK_ORDER_NONE)
            table_insert(&search->reported, stacks_key(search->order, *step));
}

static void find_cycles_of_wanted_length(struct cycle_search *search)
{
    ARRAY_FOREACH(edge, &search->edges) {
        search->path[0] = edge->step;
        if (edge->is_dead || table_find(&search->reported, stacks_key(search->order, edge->step)) ||
            !complete_cycle(search, 1))
            continue;
        struct lock_cycle *cycle = ARRAY_PUSH(&search->order->cycles, (struct lock_cycle){0});
        for (size_t i = 0; i < search->wanted_length; i++)
            ARRAY_PUSH(&cycle->steps, search->path[i]);
        mark_reported(search, cycle);
    }
}

static void list_edges(struct cycle_search *search)
{
    const struct lock_order *order = search->order;
    for (uint32_t i = 0; i < order->requests.count; i++) {
        const struct lock_request *request = &order->requests.items[i];
        for (uint32_t use = request->first_held; use < request->first_held + request->held_count;
             use++)
            if (order->held.items[use].lock != request->wanted.lock)
                ARRAY_PUSH(&search->edges, (struct edge){.step = {i, use},
                                                         .ends = {order->held.items[use].lock,
                                                                  request->wanted.lock}});
    }
}

void lock_order_search(struct lock_order *order)
{
    struct cycle_search search = {.order = order, .budget = SEARCH_BUDGET, .can_go_deeper = true};
    list_edges(&search);
    for (int end = 0; end < 2; end++) {
        search.by_end[end] = index_edges(&search, end);
        trim(&search, end);
    }
    ARRAY_FOREACH(cycle, &order->cycles)
        mark_reported(&search, cycle);
    for (search.wanted_length = 2; search.can_go_deeper && search.wanted_length <= LONGEST_CYCLE;
         search.wanted_length++) {
        search.can_go_deeper = false;
        find_cycles_of_wanted_length(&search);
    }
    order->is_search_cut = !search.budget || search.can_go_deeper;
    for (int end = 0; end < 2; end++) {
        free(search.by_end[end].starts);
        free(search.by_end[end].edges);
    }
    table_deinit(&search.reported);
    ARRAY_DEINIT(&search.edges);
}
