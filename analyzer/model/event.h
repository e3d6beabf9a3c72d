/* One record of an experiment, placed in the model. */
#ifndef ANALYZER_MODEL_EVENT_H
#define ANALYZER_MODEL_EVENT_H

#include <stdbool.h>
#include <stdint.h>

struct record;

/* A heap block or a traced mapping. */
struct block {
    uint64_t address, size;
    uint64_t time_ns; /* of the allocation */
    uint32_t stack;   /* of the allocation */
    uint32_t thread;
};

/* What an event adds to one metric, in the metric's unit. */
struct charge {
    unsigned metric;
    double value;
};

enum { EVENT_CHARGE_LIMIT = 4 };

/* Valid until the visitor returns. */
struct event {
    const struct record *record; /* its kind and fields: common/format/ */
    uint64_t time_ns;            /* aligned across hosts, unlike the record's */
    uint32_t experiment, process;
    uint32_t thread; /* ANY_THREAD for a record of the whole process */
    uint32_t stack;  /* ROOT_STACK if it has none */
    unsigned charge_count;
    struct charge charges[EVENT_CHARGE_LIMIT];
    /* For a release with REPLAY_BLOCKS: what it released, or NULL if that was never recorded. */
    const struct block *released;
    /* How many blocks an allocation or a release stands for: 1, unless the heap was sampled. */
    double scale;
};

#endif
