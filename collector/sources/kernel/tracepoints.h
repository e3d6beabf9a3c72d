/*
 * Streams the hits of tracepoints, with their raw fields.
 *
 * For one target the kernel reports sched_switch only as a thread leaves its CPU. It is therefore
 * made here from switch records, which need no privilege, and whatever else ran appears as idle.
 */
#pragma once

#include "collector/sources/kernel/rings.h"
#include "common/buffer.h"
#include "common/table.h"

#define TRACEPOINT_SWITCH "sched:sched_switch"

struct tracepoint {
    uint64_t id;
    char *group, *name;
    struct buffer format; /* as in tracefs */
};

struct tracepoint_hit {
    const struct tracepoint *tracepoint;
    uint64_t time_ns;
    int cpu;
    pid_t pid, tid; /* of the thread that was running */
    const void *data;
    size_t size;
};

struct tracepoints_consumer {
    /* Precedes the tracepoint's first hit. */
    void (*declare)(void *context, const struct tracepoint *tracepoint);
    void (*hit)(void *context, const struct tracepoint_hit *hit);
    /* A thread's present name, or "". */
    const char *(*thread_name)(void *context, pid_t tid);
    void *context;
};

/* Set the first three fields and zero the rest. The rings need their lanes for tasks and for
 * events. */
struct tracepoints {
    struct rings *rings;
    bool is_whole_machine;
    struct tracepoints_consumer consumer;

    ARRAY(struct opened_tracepoint *) opened;
    ARRAY(struct ring_source *) sources;
    ARRAY(struct cpu_history) cpus;
    struct table priorities; /* by tid, where not the default */
};

/* Only after the last drain. */
void tracepoints_deinit(struct tracepoints *tracepoints);

/* Like tracefs_expand, but a target's sched_switch is still added when tracefs is missing. */
MUST_USE struct error *tracepoints_expand(const char *pattern, bool is_whole_machine,
                                          string_array *names);

/* `name` is GROUP:NAME. */
MUST_USE struct error *tracepoints_add(struct tracepoints *tracepoints, const char *name);

void tracepoints_enable(struct tracepoints *tracepoints, bool enabled);
