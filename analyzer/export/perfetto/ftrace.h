/* Turns tracepoint hits, as the kernel lays them out, into Perfetto's ftrace events. */
#pragma once

#include "analyzer/export/perfetto/writer.h"

/* Start with `{.writer = writer}`. */
struct perfetto_ftrace {
    struct perfetto_writer *writer;
    ARRAY(struct ftrace_layout) tracepoints;
    struct table index_of_id;
    ARRAY(void *) scratch; /* what the event being written has allocated */
};

void perfetto_ftrace_deinit(struct perfetto_ftrace *ftrace);

/* `format` is the tracepoint's file of that name in tracefs. Replaces what `id` meant before. */
MUST_USE struct error *perfetto_ftrace_define(struct perfetto_ftrace *ftrace, uint64_t id,
                                              const char *group, const void *format, size_t size);

struct perfetto_hit {
    uint64_t id;
    uint64_t time_ns;
    uint32_t cpu, tid;
    const void *data; /* untrusted */
    size_t size;
};

/* Writes one packet that needs no other. An undefined tracepoint is passed over. */
void perfetto_ftrace_write(struct perfetto_ftrace *ftrace, const struct perfetto_hit *hit);

/* Says that events of this CPU were lost. */
void perfetto_ftrace_write_loss(struct perfetto_ftrace *ftrace, uint32_t cpu);
