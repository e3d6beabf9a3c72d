/* Writes a Perfetto trace, packet by packet, for `export perfetto` and cdbx-trace. All times are
 * CLOCK_MONOTONIC nanoseconds. Text is made safe here. */
#pragma once

#include "analyzer/export/perfetto/trace.pb-c.h"
#include "common/array.h"
#include "common/table.h"

/* Gets each packet whole, with its tag and length: a trace is these, one after another. */
typedef void perfetto_sink(void *context, const void *packet, size_t size);

/* Set the first two members and leave the others zero. */
struct perfetto_writer {
    perfetto_sink *sink;
    void *context;
    ARRAY(uint8_t) packed;
    uint32_t sequence_count;
    uint64_t arrow_count;
    struct table tracks; /* those described so far */
};

void perfetto_writer_deinit(struct perfetto_writer *writer);

/* The sequence of packets that need no earlier ones. */
enum { PERFETTO_PLAIN_SEQUENCE = 1 };

/* The address of an initialised message: PERFETTO(TrackEvent, track_event, .name = name). */
#define PERFETTO(Type, type, ...)                                                                  \
    (&(Perfetto__##Type){PROTOBUF_C_MESSAGE_INIT(&perfetto__##type##__descriptor), __VA_ARGS__})

/* A packet with no sequence gets PERFETTO_PLAIN_SEQUENCE. A `timestamp` that is not 0 is marked as
 * present. */
void perfetto_write(struct perfetto_writer *writer, Perfetto__TracePacket *packet);

#define PERFETTO_WRITE(writer, ...)                                                                \
    perfetto_write(writer, PERFETTO(TracePacket, trace_packet, __VA_ARGS__))

/* Must come first. Ties every clock that Perfetto assumes for some kind of data to ours. */
void perfetto_write_clocks(struct perfetto_writer *writer, uint64_t time_ns, uint64_t realtime_ns);

/* Each returns a track, and describes it the first time. */
uint64_t perfetto_process_track(struct perfetto_writer *writer, uint32_t pid, const char *name);
uint64_t perfetto_thread_track(struct perfetto_writer *writer, uint32_t pid, uint32_t tid,
                               const char *name);
/* `lane` tells apart tracks with one parent and name. */
uint64_t perfetto_child_track(struct perfetto_writer *writer, uint64_t parent, const char *name,
                              uint32_t lane);

/* With no length, the slice is an instant. `place` may be NULL. Slices of a track must nest. */
void perfetto_write_slice(struct perfetto_writer *writer, uint64_t track, uint64_t start_ns,
                          uint64_t end_ns, const char *category, const char *name,
                          const char *place);

struct perfetto_moment {
    uint64_t track, time_ns;
};

/* Two instants, and an arrow from the first to the second. `name` must be safe text. */
void perfetto_write_arrow(struct perfetto_writer *writer, struct perfetto_moment from,
                          struct perfetto_moment to, const char *name);
/* One value on the counter's own track, which lies under `parent` unless that is 0. */
void perfetto_write_counter(struct perfetto_writer *writer, uint64_t parent, const char *name,
                            bool is_in_bytes, uint64_t time_ns, int64_t value);
