/* What an analysis holds besides events: experiments, processes, threads and sample points.
 *
 * Entries refer to each other by index. The arrays grow, and move, in analysis_update(). All times
 * in the model are on one clock: the first experiment's, to which other hosts are aligned. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "analyzer/model/metric.h"
#include "analyzer/model/profile.h"
#include "analyzer/model/selection.h"
#include "common/array.h"
#include "common/format/reader.h"

enum { NO_RANK = -1 };

struct catalog_experiment {
    const char *path;
    uint32_t input;          /* which argument, an experiment or a group, named it */
    int rank;                /* in MPI_COMM_WORLD, or NO_RANK */
    int64_t clock_offset_ns; /* already added to every time in the model */
    uint64_t start_ns, end_ns;
    /* What users count time from: its start or, for an MPI rank, that of the first rank. */
    uint64_t origin_ns;
    uint64_t interval_ns; /* of clock profiling; 0 if it was off */
    uint64_t metrics;     /* a bit for each metric that it recorded */
    uint32_t cpu_count;
    const char *host;    /* equal names have equal pointers */
    bool was_paused;     /* at some time, so some blocks may be untraced */
    const char *archive; /* the folder that `archive copy` filled, or NULL */
    /* While it was paused or stopped in the debugger. The last may end at UINT64_MAX. */
    ARRAY(struct time_interval) gaps;
    struct reader_status status;

    /* As in its EXPERIMENT record. */
    unsigned contents;    /* enum data_kind */
    uint64_t realtime_ns; /* the date at `start_ns` */
    uint64_t heap_sample_bytes, sync_threshold_ns, limit_bytes;
    const char *clock_engine, *version, *folder, *settings;
};

enum process_fate { PROCESS_RUNNING, PROCESS_EXITED, PROCESS_REPLACED };

/* One program image: an exec starts another. */
struct catalog_process {
    uint32_t experiment;
    uint32_t pid;
    const char *lineage; /* "" for the founder, then "_f1", "_f1_x1" */
    const char *path;
    const char *command; /* the command line with which it started */
    const char *title;   /* what it last called itself; at first the command line */
    uint32_t parent;     /* or ANY_PROCESS */
    enum process_fate fate;
    int wait_status; /* if it exited; -1 if that is not known */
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

/* Selecting a sample point selects the stretch that it ends: from `previous_ns` on. */
struct sample_point {
    uint32_t process;
    uint32_t number;   /* from 1 in each experiment */
    unsigned reason;   /* enum record_sample_reason */
    const char *label; /* may be "" */
    uint64_t previous_ns, time_ns;
    struct resource_use use;
    struct resource_use spent; /* since the previous sample point of that process */
};

struct catalog {
    ARRAY(struct catalog_experiment) experiments;
    ARRAY(struct catalog_process) processes;
    ARRAY(struct catalog_thread) threads;
    ARRAY(struct sample_point) sample_points; /* in time order within an experiment */
    string_array warnings; /* each loss, cut stack, reached limit and missing binary, counted */
    string_array inputs;   /* the experiments and groups, as the user named them */
    uint64_t start_ns, end_ns;
    struct metric metrics[METRIC_LIMIT];
    unsigned metric_count;
    bool has_energy;
    bool has_python;            /* some stack has a Python frame */
    unsigned python_allocators; /* a bit for each enum record_python_allocator that was in use */
    /* The exact counts of the counters: in the stretch that each point ends, and in all. */
    struct sums counts_by_point, counts_by_experiment;
    struct sums hits_by_experiment; /* what has been charged to stacks so far */
};

void catalog_init(struct catalog *catalog);
void catalog_deinit(struct catalog *catalog);

void catalog_mark_recorded(struct catalog *catalog, uint32_t experiment, unsigned metric);

/* Whether the process has given itself a title, before or while it was recorded. */
bool catalog_has_own_title(const struct catalog *catalog, uint32_t process);

/* Such as "exit 0" or "signal KILL". The caller frees it. */
char *catalog_describe_fate(const struct catalog_process *process);

/* "3", or "3: label". The caller frees it. */
char *sample_point_describe(const struct sample_point *point);

/* The point's own label, or else why it was taken. */
const char *sample_point_label(const struct sample_point *point);
const char *sample_point_reason(const struct sample_point *point);

/* Whether any experiment was set to record that kind of data. */
bool catalog_has_data(const struct catalog *catalog, enum data_kind kind);

static inline const struct catalog_experiment *catalog_experiment_of(const struct catalog *catalog,
                                                                     uint32_t process)
{
    return &catalog->experiments.items[catalog->processes.items[process].experiment];
}

/* How much of `interval` lies outside the experiment's gaps. */
uint64_t catalog_recorded_ns(const struct catalog_experiment *experiment,
                             struct time_interval interval);
/* How much of that time the selection takes of one thread. */
uint64_t catalog_selected_ns(const struct catalog_experiment *experiment,
                             const struct selection *selection, uint32_t process, uint32_t thread,
                             struct time_interval interval);

/* The index of the recorded metric called `name`, or -1. */
int catalog_find_metric(const struct catalog *catalog, const char *name);
