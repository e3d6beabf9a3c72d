/*
 * The names of the traced threads and processes. They are kept outside the buffers, so that a
 * buffer that has wrapped still has them. A zeroed table is empty.
 */
#pragma once

#include "analyzer/export/perfetto/writer.h"
#include "collector/sources/kernel/record.h"
#include "common/os/procfs.h"

struct trace_names {
    ARRAY(struct named_thread) threads;
    struct table index_of_tid; /* of the latest thread with that ID; plus one */
};

void trace_names_deinit(struct trace_names *names);

/* Adds what /proc has of a process, or of all for RINGS_WHOLE_MACHINE. */
void trace_names_scan(struct trace_names *names, pid_t pid);

/* A consumer of a ring source with `tasks`. */
void trace_names_follow(void *names, const struct ring_record *record);

/* Or "". */
const char *trace_names_thread(const struct trace_names *names, pid_t tid);

/* Appends the processes that have not been seen to end. */
void trace_names_list_living(const struct trace_names *names, pid_array *pids);

/* Writes the names that are new or have changed. */
void trace_names_write(struct trace_names *names, struct perfetto_writer *writer, uint64_t now_ns);

/* Forgets the threads that ended before `time_ns`. */
void trace_names_forget(struct trace_names *names, uint64_t time_ns);
