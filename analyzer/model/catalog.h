/* What an analysis holds besides events: experiments, processes, threads, samples and warnings.
 *
 * Entries refer to each other by index. The arrays grow, and move, in analysis_update(). All times
 * in the model are on one clock: the first experiment's, to which other hosts are aligned. */
#ifndef ANALYZER_MODEL_CATALOG_H
#define ANALYZER_MODEL_CATALOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "analyzer/model/metric.h"
#include "common/array.h"

struct record;

enum { NO_RANK = -1 };

struct catalog_experiment {
    const char *path;
    uint32_t input;          /* which argument, an experiment or a group, named it */
    int rank;                /* in MPI_COMM_WORLD, or NO_RANK */
    int64_t clock_offset_ns; /* already added to every time in the model */
    uint64_t start_ns, end_ns;
    uint64_t interval_ns; /* of clock profiling; 0 if it was off */
    uint64_t metrics;     /* a bit for each metric that it recorded */
    uint32_t cpu_count;
    const char *host;
    bool is_open; /* still being written, or never closed */
};

/* One program image: an exec starts another. */
struct catalog_process {
    uint32_t experiment;
    uint32_t pid;
    const char *lineage; /* "" for the founder, then "_f1", "_f1_x1" */
    const char *command; /* the command line */
    uint64_t start_ns, end_ns;
};

/* Users number threads, processes and experiments from 1: the index plus one. */
struct catalog_thread {
    uint32_t process;
    uint32_t tid;
    const char *name; /* may be "" */
    uint64_t start_ns, end_ns;
};

/* Use of resources by a process, since it started. */
struct resource_use {
    uint64_t user_ns, system_ns;
    uint64_t resident_bytes; /* at that moment */
    uint64_t minor_faults, major_faults;
    uint64_t voluntary_switches, involuntary_switches;
    uint64_t energy_microjoules; /* of the whole machine; 0 if unknown */
};

/* A sample point. Selecting it selects the stretch that it ends: from `previous_ns` on. */
struct catalog_sample {
    uint32_t process;
    uint32_t number; /* from 1 in each experiment */
    const char *label;
    uint64_t previous_ns, time_ns;
    struct resource_use use;
};

struct catalog {
    ARRAY(struct catalog_experiment) experiments;
    ARRAY(struct catalog_process) processes;
    ARRAY(struct catalog_thread) threads;
    ARRAY(struct catalog_sample) samples; /* in time order within an experiment */
    string_array warnings; /* each loss, cut stack, reached limit and missing binary, counted */
    string_array inputs;   /* the experiments and groups, as the user named them */
    uint64_t start_ns, end_ns;
    struct metric metrics[METRIC_LIMIT];
    unsigned metric_count;
};

/* The index of the recorded metric called `name`, or -1. */
int catalog_find_metric(const struct catalog *catalog, const char *name);

#endif
