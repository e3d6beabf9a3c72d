/* What can be measured and charged to a stack. */
#ifndef ANALYZER_MODEL_METRIC_H
#define ANALYZER_MODEL_METRIC_H

#include <stdbool.h>

/* Indexes of the fixed metrics. Counters follow, in order of first appearance. */
enum metric_index {
    METRIC_CPU,
    METRIC_OFFCPU, /* the sum of the next five */
    METRIC_OFFCPU_LOCK,
    METRIC_OFFCPU_SLEEP,
    METRIC_OFFCPU_IO,
    METRIC_OFFCPU_IDLE,
    METRIC_OFFCPU_RUNNABLE,
    METRIC_SYNC_TIME,
    METRIC_SYNC_COUNT,
    METRIC_HEAP_ALLOC_COUNT,
    METRIC_HEAP_ALLOC_BYTES,
    METRIC_HEAP_LEAK_COUNT,
    METRIC_HEAP_LEAK_BYTES,
    METRIC_MMAP_BYTES,
    METRIC_MMAP_LEAK_BYTES,
    METRIC_MPI_TIME,
    METRIC_MPI_BYTES_SENT,
    METRIC_MPI_BYTES_RECEIVED,
    METRIC_FIRST_COUNTER,
    METRIC_LIMIT = 64,
};

enum metric_unit { UNIT_NANOSECONDS, UNIT_COUNT, UNIT_BYTES };

struct metric {
    const char *name;  /* as users type it: "totalcpu" */
    const char *title; /* "Total CPU" */
    enum metric_unit unit;
    bool is_sampled;  /* an estimate, with sampling error */
    bool is_recorded; /* an experiment collected it; other metrics are never shown */
};

#endif
