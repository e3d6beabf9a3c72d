/* A trace's buffers, and the file that they are written to. */
#pragma once

#include "collector/trace/config.h"
#include "collector/trace/packet_buffer.h"
#include "collector/trace/task_names.h"

struct trace_output {
    int descriptor;
    const char *path;    /* for messages */
    uint64_t limit;      /* of the file's size */
    uint64_t size;       /* written so far */
    uint64_t end_ns;     /* when recording ended, or 0 */
    bool streams;        /* buffers go to the file while recording */
    bool is_full;        /* something did not fit under the limit */
    struct error *error; /* the first write that failed */

    ARRAY(struct packet_buffer) buffers;
    struct trace_names names;
    struct buffer lasting;         /* packets that others depend on; never overwritten */
    struct perfetto_writer writer; /* for those, and the numbering of sequences */
};

/* `limit` narrows the configuration's own. The caller keeps the descriptor. */
MUST_USE struct error *trace_output_init(struct trace_output *output, const trace_config *config,
                                         int descriptor, const char *path, uint64_t limit);
void trace_output_deinit(struct trace_output *output);

/* Stores packets that stay or go together. */
void trace_output_add(struct trace_output *output, struct packet_buffer *buffer, const void *bytes,
                      size_t size, uint64_t time_ns);

/* Moves the lasting packets, the names and the buffers to the file. */
void trace_output_flush(struct trace_output *output);

/* Forgets the names that no data is left for. */
void trace_output_trim(struct trace_output *output);

/* Flushes, and records how much each buffer lost. */
MUST_USE struct error *trace_output_finish(struct trace_output *output);
