/* What a trace offers its data sources. An error from a source's `plan` or `start` becomes a
 * warning, and the trace goes on without that source. */
#pragma once

#include "collector/sources/kernel/rings.h"
#include "collector/trace/library_sources.h"
#include "collector/trace/output.h"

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

/* One entry of the configuration's `data_sources`. */
struct trace_source {
    struct trace *trace;
    const trace_source_config *config;
    struct perfetto_writer writer; /* stores each packet in `buffer`, under the time `time_ns` */
    struct packet_buffer *buffer;
    uint64_t time_ns;
    void *state; /* that of its struct data_source */
};

/* Sends `error` as a warning, under the source's name. Accepts NULL. */
void trace_source_warn(const struct trace_source *source, struct error *error);

extern const struct data_source_type trace_ftrace_source, trace_process_stats_source,
    trace_system_stats_source, trace_perf_source, trace_heap_source, trace_track_event_source;

/* The process that a configuration names by ID or by command, if the trace has no target; or 0. */
pid_t trace_find_process(const struct trace *trace, pid_t pid, char *const *commands,
                         size_t command_count);
