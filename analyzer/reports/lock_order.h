/* The order in which threads took locks, and the cycles in it.
 *
 * A cycle is a potential deadlock if its requests come from different threads and could all be
 * pending at once: no two of them hold the same lock, unless both only to read. */
#pragma once

#include "analyzer/reports/view.h"
#include "common/table.h"

enum { LOCK_ORDER_NONE = UINT32_MAX };

struct lock_use {
    uint32_t lock; /* numbered densely, across processes */
    uint32_t stack;
    uint64_t object;
    enum record_wait_kind kind;
};

/* A thread asked for a lock while it held others. */
struct lock_request {
    uint32_t process, thread, tid;
    uint64_t time_ns; /* when it first asked */
    struct lock_use wanted;
    uint32_t first_held, held_count; /* in `held` of the lock order */
};

/* One thread's part in a cycle: it holds what the step before wants. */
struct lock_step {
    uint32_t request;
    uint32_t held; /* LOCK_ORDER_NONE if the step before waits to join this thread */
};

struct lock_cycle {
    bool is_actual;
    ARRAY(struct lock_step) steps;
};

/* Starts zeroed. */
struct lock_order {
    ARRAY(struct lock_use) held;
    ARRAY(struct lock_request) requests;
    ARRAY(struct lock_cycle) cycles; /* the actual ones first, in the order of their time */
    size_t lock_count;
    bool is_search_cut; /* there were too many ways to try them all */
};

/* Reads the requests, and the deadlocks that really happened. */
struct error *lock_order_read(struct lock_order *order, const struct view *view);

/* Adds potential deadlocks, the shortest first, until each pair of stacks that can take part in one
 * is in a cycle. */
void lock_order_search(struct lock_order *order);

void lock_order_deinit(struct lock_order *order);

/* A lock as users know it: "accounts+40 (mutex)". The caller frees it. */
char *lock_order_describe(const struct view *view, uint32_t process, const struct lock_use *use);
