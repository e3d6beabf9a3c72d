/* One record of an experiment, placed in the model. Inside the model only paths are filled in; the
 * stacks that go with them are added for those outside it. */
#pragma once

#include "analyzer/model/metric.h"
#include "analyzer/model/stacks.h"

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

/* A heap block or a traced mapping. */
struct block {
    uint64_t address, size;
    uint64_t time_ns; /* of the allocation */
    uint32_t stack;   /* of the allocation */
    uint32_t thread;
    uint32_t path;
};

/* A wait for a lock or the like. */
struct lock_wait {
    unsigned kind; /* enum record_wait_kind */
    uint64_t object, start_ns;
    uint32_t stack;
    uint32_t holder;        /* a thread, or ANY_THREAD if unknown */
    uint32_t release_stack; /* where the holder let go, or ROOT_STACK */
    uint32_t path, release_path;
    bool is_unfinished; /* it was still going on when its thread or the data ended */
};

/* What an event adds to one metric, in the metric's unit. */
struct charge {
    unsigned metric;
    double value;
};

/* Enough for an event to charge every metric of its kind, or one counter. */
enum { EVENT_CHARGE_LIMIT = sizeof(union metrics_of_a_kind) };

/* Valid until the visitor returns. */
struct event {
    const struct record *record; /* its kind and fields: common/format/ */
    uint64_t time_ns;            /* aligned across hosts, unlike the record's */
    uint64_t start_ns; /* earlier than `time_ns` for a wait, an MPI call or time off the CPU */
    uint32_t experiment;
    uint32_t process; /* ANY_PROCESS for a record of the whole experiment */
    uint32_t thread;  /* ANY_THREAD for a record of the whole process */
    uint32_t stack;   /* ROOT_STACK if it has none */
    uint32_t path;
    unsigned charge_count;
    struct charge charges[EVENT_CHARGE_LIMIT];
    /* With REPLAY_BLOCKS: what a release released, or NULL if that was never recorded. An
     * unmapping gives one event for each piece that it takes from a traced mapping. */
    const struct block *released;
    bool is_abandoned; /* see REPLAY_ABANDONED */
    /* Set for each WAIT_END. Dropped waits have none, and unfinished ones get one made up. */
    const struct lock_wait *wait;
    /* How many blocks an allocation or a release stands for: 1, unless the heap was sampled. */
    double scale;
};

/* When and where something happened, for a row of a report to point at. Zeroed is nothing. */
struct occurrence {
    uint64_t start_ns, end_ns;
    uint32_t thread, stack;
};

static inline struct occurrence event_occurrence(const struct event *event)
{
    return (struct occurrence){event->start_ns, event->time_ns, event->thread, event->stack};
}

static inline void occurrence_keep_longer(struct occurrence *kept, struct occurrence other)
{
    if (!kept->end_ns || other.end_ns - other.start_ns > kept->end_ns - kept->start_ns)
        *kept = other;
}

/* What the event adds to `metric`, or 0. */
static inline double event_charge_of(const struct event *event, unsigned metric)
{
    for (unsigned i = 0; i < event->charge_count; i++)
        if (event->charges[i].metric == metric)
            return event->charges[i].value;
    return 0;
}

/* At most once for each metric. A cost with no stack goes to <Unattributed>. */
static inline void event_charge(struct event *event, unsigned metric, double value)
{
    assert(event->charge_count < EVENT_CHARGE_LIMIT);
    if (event->path == ROOT_PATH)
        event->path = UNATTRIBUTED_PATH;
    event->charges[event->charge_count++] = (struct charge){metric, value};
}
