/* The inside of an analysis, as the first reading of its experiments builds it. Not for reports. */
#pragma once

#include "analyzer/model/catalog.h"
#include "analyzer/model/code_map.h"
#include "analyzer/model/event.h"
#include "analyzer/model/object_finder.h"
#include "analyzer/model/openmp.h"

struct path_node {
    uint32_t path : 30;
    uint32_t is_truncated : 1;
    uint32_t is_in_collector : 1; /* its path ends in <Collector> */
};

/* The model has an array of each of the next three structures, parallel to the catalog's array. */
struct experiment_state {
    struct reader *reader; /* NULL while it is not needed, in a large group */
    bool is_started;
    bool is_finished; /* closed, and read to its end */
    ARRAY(struct path_node) nodes;
    struct table processes;  /* from the number in a record to the index plus one */
    struct table counters;   /* from the number in a record to the metric */
    struct table identities; /* by path and fingerprint: a pooled identity */
    struct table last_uses;  /* from a process ID to its latest sample point's index plus one */
    struct code_map kernel;
    uint32_t last_point; /* the latest sample point's index plus one */
    bool is_paused, is_stopped;
};

struct process_state {
    struct range_map objects; /* data: object and bias */
    struct code_map code, perf_map;
    uint32_t fork_count, exec_count;
    uint32_t successor;       /* the image that replaced it, if one did */
    const char *arguments;    /* the command line as it was last rewritten, or NULL */
    const char *name;         /* of its first thread, or NULL */
    unsigned perf_map_update; /* the update in which the perf map was last read */
    bool has_unknown_code;
    bool has_truncated_code; /* a stack ends in code that the perf map names */
};

struct thread_state {
    uint32_t predecessor; /* an earlier thread with the same ID, or ANY_THREAD */
    bool has_ended;
};

struct model {
    struct catalog catalog;
    struct stack_builder builder;
    struct object_finder finder;
    struct openmp_paths openmp;
    ARRAY(struct experiment_state) experiments;
    ARRAY(struct process_state) processes;
    ARRAY(struct thread_state) threads;
    struct table threads_by_id;    /* from process and kernel ID to the latest index plus one */
    struct table python_functions; /* by the address of the first line */
    unsigned update_count;

    /* For the warnings. */
    struct numbering remarks; /* by pooled text, and whether it is a loss */
    ARRAY(uint64_t) remark_counts;
    uint64_t stack_events, truncated_events, unknown_frames, missed_releases;
    uint64_t estimated_region_events;
    double cpu_ns, truncated_cpu_ns;
};

void model_init(struct model *model);
void model_deinit(struct model *model);
/* Fills in the stacks of the wait's paths. */
void model_resolve_wait(struct model *model, struct lock_wait *wait);

/* catalog_intake.c: each of these adds to the catalog what it does not know yet. */

/* ANY_PROCESS for number 0. */
uint32_t model_process(struct model *model, uint32_t experiment, uint32_t number, uint64_t time_ns);
uint32_t model_thread(struct model *model, uint32_t process, uint32_t tid, uint64_t time_ns);
/* The thread that had that kernel ID at that time, or ANY_THREAD. Adds nothing. */
uint32_t model_find_thread(const struct model *model, uint32_t process, uint32_t tid,
                           uint64_t time_ns);
/* Takes note of an essential record or a FRAME. */
void model_note_record(struct model *model, uint32_t experiment, const struct record *record);
/* Sets the catalog's range of time. A process or thread that has not ended gets the time of its
 * experiment's last record as its end. */
void model_fill_in_times(struct model *model);

/* code_intake.c */

/* Takes note of a record about objects or code, or of a FRAME, and ignores any other. */
void model_note_code(struct model *model, uint32_t experiment, uint32_t process,
                     const struct record *record);

/* python_intake.c */

/* Takes note of a record about one of Python's functions or interpreters. */
void model_note_python(struct model *model, uint32_t process, const struct record *record);
/* Extends `path` by a call of the Python function at `address`. False if there is none. */
bool model_call_python(struct model *model, uint32_t *path, uint64_t address);

/* warnings.c */

/* Notes a warning. The text of a loss follows its count, as in "3 stacks were lost". Any other text
 * is a whole sentence, and is shown once. */
void model_remark(struct model *model, const char *text, bool is_loss, uint64_t count);
/* Rewrites the catalog's warnings. */
void model_list_warnings(struct model *model);

/* runtime_warnings.c: a part of the last. */
void model_warn_of_runtimes(struct model *model);

/* Whether a record gives events their meaning, as a thread's or an object's does. These are the
 * essential records, except the end of a wait, which is essential only so that no wait is left
 * open. */
static inline bool model_is_structure(const struct record *record)
{
    return record_layouts[record->kind].is_essential && record->kind != RECORD_WAIT_END;
}

static inline const struct path_node *model_node(const struct model *model, uint32_t experiment,
                                                 uint64_t node)
{
    const struct experiment_state *state = &model->experiments.items[experiment];
    return &state->nodes.items[node < state->nodes.count ? node : NODE_ROOT];
}
