/* One trace from start to end. No daemon takes part: this process is the whole tracing service. */
#pragma once

#include "collector/trace/config.h"

#include <sys/types.h>

struct trace_request {
    const trace_config *config;
    pid_t pid;            /* a running target, or 0 */
    char *const *command; /* or a program to launch; with neither, the whole machine is traced */
    int descriptor;       /* of the output */
    const char *path;     /* its name, for messages */
    uint64_t limit;       /* of its size, beside the configuration's */
    const struct notifier *notifier;
    /* Called once recording has begun; nothing has been written yet. An error ends the trace. */
    struct error *(*started)(void *context);
    void *context;
};

/* Traces until the time is up, the target ends, the file is full, or a signal says to end. */
MUST_USE struct error *trace_run(const struct trace_request *request, uint64_t *size);

/* The names of the data sources in turn; NULL past the last. */
const char *trace_source_name(size_t index);
