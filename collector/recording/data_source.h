/* A data source records something from outside the target, or prepares the library to record it.
 *
 * Three hosts run sources, all through this interface and on one thread:
 *   a recording        runs each type that is added with REGISTRY_ADD(recording_sources, type);
 *   the kernel reader  is itself one of those, and runs the sources that share its rings;
 *   a trace            runs the sources that its configuration names. */
#pragma once

#include "common/array.h"
#include "common/registry.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct launch;
struct table;

/* A running process that is to be recorded besides the target. */
struct data_source_process {
    pid_t pid;
    pid_t parent;           /* or 0, if that is not recorded */
    uint32_t number;        /* in the experiment */
    bool is_new;            /* The target started its program, which did not load the library. */
    bool has_library;       /* The library records it, or is about to be loaded into it. */
    bool needs_ring_engine; /* A ring engine that stands by must start. */
};

struct data_source {
    const struct data_source_type *type;
    void *state;  /* `state_size` bytes, zero at first */
    bool is_idle; /* Set by `plan` or `start` if it has nothing to do; only `stop` follows. */
    union {       /* the host */
        struct recording *recording;
        struct kernel_reader *kernel;
        struct trace_source *entry;
    };
};

/* Every function may be NULL. */
struct data_source_type {
    const char *name; /* in a trace's configuration */
    uint32_t kinds; /* It runs if the settings ask for one of these, or always if there is none. */
    size_t state_size;

    /* Checks the settings and tells the host what it needs. Nothing has been created yet. */
    struct error *(*plan)(struct data_source *source);
    /* Adds to the environment of a launch, in which libcollector.so is preloaded already. */
    struct error *(*prepare_launch)(struct data_source *source, struct launch *launch);
    /* The target exists and is held. The library has not started in it yet. */
    struct error *(*start)(struct data_source *source);

    /* `paused`: by the user or the program, at the size limit, or because recording is ending.
     * `stopped`: the debugger holds every thread. Time in either state is charged to nothing. */
    void (*set_state)(void *state, bool paused, bool stopped);
    /* The host has woken up for one of its descriptors or timers. */
    void (*service)(void *state);
    bool loses_data_if_kept_waiting;
    /* Writes out all that is buffered: before a sample point, a live report, and the end. */
    void (*flush)(void *state);
    /* Writes the source's own totals for the sample point that has just been recorded. */
    void (*write_totals)(void *state, uint64_t time_ns);

    /* Records one more process, or learns that `has_library` has changed for one that it knows. It
     * is called for an idle source too, which may then cease to be idle. */
    struct error *(*adopt)(struct data_source *source, const struct data_source_process *process);
    /* Adds, by process ID, the number of each process that it records. */
    void (*list_processes)(void *state, struct table *numbers);
    /* The host is about to pass to another process, without its other threads; or it has. */
    void (*change_process)(void *state, bool has_changed);

    /* Writes the last records and warnings. The recording is about to close. */
    void (*finish)(void *state);
    /* Frees what `state` holds. It is called whether or not `plan` and `start` were. */
    void (*stop)(void *state);
};

REGISTRY_DECLARE(recording_sources, struct data_source_type);

typedef ARRAY(struct data_source *) data_source_array;

/* Adds a copy of `source`, which has its type and host set, and gives it its state. Returns NULL
 * and adds nothing if the type is for none of `kinds`. */
struct data_source *data_sources_add(data_source_array *sources, struct data_source source,
                                     uint32_t kinds);

/* The state of the source of that type, or NULL. */
void *data_sources_find(const data_source_array *sources, const struct data_source_type *type);

/* Stops and frees them all. */
void data_sources_stop(data_source_array *sources);

#define DATA_SOURCES_FOREACH(each, sources, function)                                              \
    ARRAY_FOREACH(each, sources)                                                                   \
        if (!(*each)->is_idle && (*each)->type->function)

/* Calls `plan`, `prepare_launch` or `start` of each, and makes the caller return any error. */
#define DATA_SOURCES_TRY(sources, function, ...)                                                   \
    do {                                                                                           \
        DATA_SOURCES_FOREACH(each, sources, function)                                              \
            TRY((*each)->type->function(*each, ##__VA_ARGS__));                                    \
    } while (0)

/* Calls one of the other functions of each. */
#define DATA_SOURCES_CALL(sources, function, ...)                                                  \
    do {                                                                                           \
        DATA_SOURCES_FOREACH(each, sources, function)                                              \
            (*each)->type->function((*each)->state, ##__VA_ARGS__);                                \
    } while (0)
