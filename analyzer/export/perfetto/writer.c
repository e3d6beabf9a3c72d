#include "analyzer/export/perfetto/writer.h"

#include "common/text.h"

/* Perfetto's BuiltinClock. */
enum { REALTIME = 1, MONOTONIC = 3, MONOTONIC_COARSE = 4, BOOTTIME = 6 };

enum track_family { PROCESS_TRACK = 1, THREAD_TRACK, CHILD_TRACK, COUNTER_TRACK };

void perfetto_writer_deinit(struct perfetto_writer *writer)
{
    ARRAY_DEINIT(&writer->packed);
    table_deinit(&writer->tracks);
}

void perfetto_write(struct perfetto_writer *writer, Perfetto__TracePacket *packet)
{
    if (!packet->trusted_packet_sequence_id)
        packet->trusted_packet_sequence_id = PERFETTO_PLAIN_SEQUENCE;
    packet->has_timestamp = packet->timestamp != 0;
    const Perfetto__Trace *trace = PERFETTO(Trace, trace, .n_packet = 1, .packet = &packet);
    uint8_t *packed = ARRAY_RESERVE(&writer->packed, perfetto__trace__get_packed_size(trace));
    writer->sink(writer->context, packed, perfetto__trace__pack(trace, packed));
}

#define CLOCK(id, time_ns)                                                                         \
    PERFETTO(ClockSnapshot__Clock, clock_snapshot__clock, .clock_id = (id), .timestamp = (time_ns))

void perfetto_write_clocks(struct perfetto_writer *writer, uint64_t time_ns, uint64_t realtime_ns)
{
    Perfetto__ClockSnapshot__Clock *clocks[] = {CLOCK(BOOTTIME, time_ns), CLOCK(MONOTONIC, time_ns),
                                                CLOCK(MONOTONIC_COARSE, time_ns),
                                                CLOCK(REALTIME, realtime_ns)};
    PERFETTO_WRITE(writer,
                   .clock_snapshot = PERFETTO(ClockSnapshot, clock_snapshot,
                                              .n_clocks = COUNT_OF(clocks), .clocks = clocks));
}

/* Returns whether the track is new. Its ID is a digest of what identifies it. */
static bool identify(struct perfetto_writer *writer, enum track_family family, uint64_t owner,
                     uint64_t lane, const char *name, uint64_t *track)
{
    uint64_t digest = hash_number(hash_number(hash_number(family) + owner) + lane);
    while (*name)
        digest = hash_number(digest + (unsigned char)*name++);
    *track = digest >> 2 << 1 | 1;
    return (*table_insert(&writer->tracks, *track))++ == 0;
}

#define DESCRIBE(writer, ...)                                                                      \
    PERFETTO_WRITE(writer,                                                                         \
                   .track_descriptor = PERFETTO(TrackDescriptor, track_descriptor, __VA_ARGS__))

uint64_t perfetto_process_track(struct perfetto_writer *writer, uint32_t pid, const char *name)
{
    uint64_t track;
    if (identify(writer, PROCESS_TRACK, pid, 0, "", &track)) {
        AUTO_FREE char *safe = text_safe(name);
        DESCRIBE(writer, .uuid = track,
                 .process = PERFETTO(TrackDescriptor__Process, track_descriptor__process,
                                     .pid = (int32_t)pid, .process_name = safe));
    }
    return track;
}

uint64_t perfetto_thread_track(struct perfetto_writer *writer, uint32_t pid, uint32_t tid,
                               const char *name)
{
    uint64_t track;
    if (identify(writer, THREAD_TRACK, pid, tid, "", &track)) {
        AUTO_FREE char *safe = text_safe(name);
        DESCRIBE(writer, .uuid = track,
                 .thread = PERFETTO(TrackDescriptor__Thread, track_descriptor__thread,
                                    .pid = (int32_t)pid, .tid = (int32_t)tid, .thread_name = safe));
    }
    return track;
}

static uint64_t named_track(struct perfetto_writer *writer, uint64_t parent, const char *name,
                            uint32_t lane, Perfetto__TrackDescriptor__Counter *counter)
{
    uint64_t track;
    if (identify(writer, counter ? COUNTER_TRACK : CHILD_TRACK, parent, lane, name, &track)) {
        AUTO_FREE char *safe = text_safe(name);
        DESCRIBE(writer, .uuid = track, .has_parent_uuid = parent != 0, .parent_uuid = parent,
                 .name = safe, .counter = counter);
    }
    return track;
}

uint64_t perfetto_child_track(struct perfetto_writer *writer, uint64_t parent, const char *name,
                              uint32_t lane)
{
    return named_track(writer, parent, name, lane, NULL);
}

#define EVENT(writer, time_ns, track, kind, ...)                                                   \
    PERFETTO_WRITE(writer, .timestamp = (time_ns),                                                 \
                   .track_event = PERFETTO(TrackEvent, track_event, .track_uuid = (track),         \
                                           .type = (kind), __VA_ARGS__))

void perfetto_write_slice(struct perfetto_writer *writer, uint64_t track, uint64_t start_ns,
                          uint64_t end_ns, const char *category, const char *name,
                          const char *place)
{
    AUTO_FREE char *safe_category = text_safe(category), *safe_name = text_safe(name);
    AUTO_FREE char *safe_place = text_safe(place ? place : "");
    Perfetto__DebugAnnotation *annotation =
        PERFETTO(DebugAnnotation, debug_annotation, .name = "place", .string_value = safe_place);
    EVENT(writer, start_ns, track,
          end_ns > start_ns ? PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN
                            : PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT,
          .name = safe_name, .n_categories = 1, .categories = &safe_category,
          .n_debug_annotations = place != NULL, .debug_annotations = &annotation);
    if (end_ns > start_ns)
        EVENT(writer, end_ns, track, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_END, .name = NULL);
}

void perfetto_write_arrow(struct perfetto_writer *writer, struct perfetto_moment from,
                          struct perfetto_moment to, const char *name)
{
    uint64_t id = ++writer->arrow_count;
    EVENT(writer, from.time_ns, from.track, PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT,
          .name = (char *)name, .n_flow_ids = 1, .flow_ids = &id);
    EVENT(writer, MAX(from.time_ns, to.time_ns), to.track,
          PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT, .name = (char *)name,
          .n_terminating_flow_ids = 1, .terminating_flow_ids = &id);
}

void perfetto_write_counter(struct perfetto_writer *writer, uint64_t parent, const char *name,
                            bool is_in_bytes, uint64_t time_ns, int64_t value)
{
    uint64_t track = named_track(
        writer, parent, name, 0,
        PERFETTO(TrackDescriptor__Counter, track_descriptor__counter,
                 .unit = is_in_bytes ? PERFETTO__TRACK_DESCRIPTOR__COUNTER__UNIT__UNIT_SIZE_BYTES
                                     : PERFETTO__TRACK_DESCRIPTOR__COUNTER__UNIT__UNIT_COUNT));
    EVENT(writer, time_ns, track, PERFETTO__TRACK_EVENT__TYPE__TYPE_COUNTER,
          .has_counter_value = true, .counter_value = value);
}
