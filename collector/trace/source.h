/* A data source of a trace, and what the trace offers it. */
#ifndef COLLECTOR_TRACE_SOURCE_H
#define COLLECTOR_TRACE_SOURCE_H

#include "collector/sources/kernel/rings.h"
#include "collector/trace/library.h"
#include "collector/trace/output.h"
#include "common/os/loop.h"

struct trace {
    struct trace_output output;
    struct loop *loop;
    const struct notifier *notifier;
    struct rings_target target; /* when a program is launched, `pid` is known only after `plan` */
    uint64_t event_lane_bytes;  /* what `plan` asks for each CPU's ring */
    uint64_t drain_period_ns;
    struct rings *rings;       /* NULL if they could not be made, */
    struct error *rings_error; /* for this reason */
    struct trace_library library;
};

struct trace_source {
    struct trace *trace;
    const trace_source_config *config;
    struct trace_lane lane;
    void *state; /* `state_size` bytes, zero at first */
};

/* An error from `plan` or `start` becomes a warning, and the trace goes on without the source. */
struct trace_source_kind {
    const char *name;
    size_t state_size;
    /* Before a program is launched. Like the rest, it may be NULL. */
    struct error *(*plan)(struct trace_source *source);
    struct error *(*start)(struct trace_source *source);
    /* Ends recording. Every source does this before any is finished. */
    void (*stop)(struct trace_source *source);
    /* Writes out the rest. */
    struct error *(*finish)(struct trace_source *source);
    /* Called whatever came before, and while the loop still exists. */
    void (*release)(struct trace_source *source);
};

extern const struct trace_source_kind trace_ftrace_source, trace_process_stats_source,
    trace_system_stats_source, trace_perf_source, trace_heap_source, trace_track_event_source;

/* The process that a configuration names by ID or by command, if the trace has no target; or 0. */
pid_t trace_find_process(const struct trace *trace, pid_t pid, char *const *commands,
                         size_t command_count);

#endif
