/* The selected waits, summed by lock, waiter and holder. Zeroed is empty. */
#pragma once

#include "analyzer/model/event.h"
#include "analyzer/model/numbering.h"

struct wait_totals {
    uint64_t count, unfinished_count;
    double total_ns, longest_ns;
    struct occurrence longest; /* its stack is not set */
};

/* The waits of one thread at one stack, for one lock that one thread released at one stack. */
struct contention {
    uint32_t process, thread;
    struct lock_wait wait; /* the first of them */
    struct wait_totals totals;
};

struct lock_profile {
    struct numbering keys;
    ARRAY(struct contention) contentions;
};

void lock_profile_deinit(struct lock_profile *locks);
/* Takes an event that has a `wait`. */
void lock_profile_add(struct lock_profile *locks, const struct event *event);
void lock_profile_add_all(struct lock_profile *locks, const struct lock_profile *from);

void wait_totals_add(struct wait_totals *totals, const struct wait_totals *more);
