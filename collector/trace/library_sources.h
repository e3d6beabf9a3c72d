/* What a trace needs libcollector.so for. One recording serves all the sources that ask. */
#pragma once

#include "collector/recording/recording.h"
#include "collector/trace/scratch.h"

struct launch;
struct loop;

struct trace_category {
    const char *name; /* borrowed */
    bool was_seen;
};

struct trace_library {
    /* Set by the sources as they plan. */
    struct packet_buffer *buffer; /* NULL while nothing is wanted */
    struct settings settings;
    struct perfetto_options options;
    const Perfetto__Config__TrackEventConfig *markers;
    ARRAY(struct trace_category) categories;
    pid_t named_pid; /* the process that the configuration names, for a trace with no target */

    const struct notifier *notifier;
    struct notifier quiet; /* passes on warnings only */
    char *folder, *experiment;
    struct recording *recording;
    struct loop_source *source;
};

void trace_library_init(struct trace_library *library, const struct notifier *notifier);
void trace_library_deinit(struct trace_library *library);

void trace_library_want_category(struct trace_library *library, const char *name,
                                 struct packet_buffer *buffer);

/* For a program that is about to be launched; trace_library_start follows once it is held. */
MUST_USE struct error *trace_library_prepare(struct trace_library *library, const char *program,
                                             struct launch *launch);

/* `arguments` is the command line of a held program, or NULL for a running process. */
MUST_USE struct error *trace_library_start(struct trace_library *library, struct loop *loop,
                                           pid_t pid, char *const *arguments);

void trace_library_stop(struct trace_library *library);
MUST_USE struct error *trace_library_finish(struct trace_library *library,
                                            struct trace_output *output);
