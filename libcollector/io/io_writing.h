/* The two records of a call, written inline with the general registers only. */
#pragma once

#include "libcollector/io/io_state.h"

#include <endian.h>

IO_INLINE struct span_moment read_clock(struct library_thread *thread)
{
    struct span_moment now = probe_clock_read(&io_of(thread)->clock);
    now.time_ns = MAX(now.time_ns, thread->stream.time_ns);
    return now;
}

IO_INLINE uint8_t *put_small(uint8_t *out, uint64_t number)
{
    if (UNLIKELY(number >= 0x80))
        return coding_put_number(out, number);
    *out = (uint8_t)number;
    return out + 1;
}

/* Takes two bytes even for a number that fits in one, as that is faster than choosing. */
IO_INLINE uint8_t *put_medium(uint8_t *out, uint64_t number)
{
    if (UNLIKELY(number >= 0x4000))
        return coding_put_number(out, number);
    uint16_t bytes = htole16((uint16_t)(number + (number & 0x3f80)) | 0x80);
    __builtin_memcpy(out, &bytes, sizeof bytes);
    return out + sizeof bytes;
}

/* A copy of what a record needs of the stream. Any store of a byte might change the stream itself,
 * as far as the compiler knows. */
struct record_place {
    uint8_t *start;
    struct chunk_header *chunk;
    uint64_t last_ns;
};

IO_INLINE struct record_place next_place(const struct stream *stream)
{
    return (struct record_place){stream->next, stream->chunk, stream->time_ns};
}

/* stream_begin_event, for a stream that has room and a time that is not before its last. */
IO_INLINE uint8_t *begin_record(struct record_place place, enum record_kind kind, uint64_t time_ns)
{
    *place.start = (uint8_t)kind;
    return put_medium(place.start + 2, 2 * (time_ns - place.last_ns));
}

/* stream_end_event, in the order that undo_hold relies on. */
IO_INLINE void end_record(struct stream *stream, struct record_place place, uint8_t *end,
                          uint64_t time_ns)
{
    place.start[1] = (uint8_t)(end - place.start - 2);
    atomic_signal_fence(memory_order_seq_cst);
    stream->next = end;
    atomic_signal_fence(memory_order_seq_cst);
    stream->time_ns = time_ns;
    atomic_store_explicit(&place.chunk->used, (uint32_t)(end - (uint8_t *)place.chunk),
                          memory_order_release);
}

/* stream_is_ready, with the code laid out for the answer yes. */
IO_INLINE bool has_room(const struct stream *stream)
{
    return LIKELY((uintptr_t)stream->end - (uintptr_t)stream->next >= STREAM_SHORT_RECORD) &&
           LIKELY(!events_halted(stream->events));
}

static inline bool make_room(struct stream *stream)
{
    return stream_is_ready(stream) || stream_make_room(stream, STREAM_SHORT_RECORD, false);
}

/* This and write_end need a stream that has room. They leave out a last field that is 0. */
IO_INLINE void write_begin(struct library_thread *thread, struct io_pending *call, uint32_t stack,
                           struct io_descriptors descriptors)
{
    struct span_moment start = read_clock(thread);
    struct record_place place = next_place(&thread->stream);
    struct control_thread *slot = thread->slot;
    uint8_t number = call->call;
    uint8_t *out = put_small(begin_record(place, RECORD_IO_BEGIN, start.time_ns), stack);
    *out++ = number;
    out = put_small(out, descriptors.descriptor);
    if (descriptors.source)
        out = put_small(out, descriptors.source);
    end_record(&thread->stream, place, out, start.time_ns);
    call->start_ns = start.time_ns;
    call->start_cpu_ns = start.cpu_ns;
    slot->io_stopped_ns = start.stopped_ns;
    atomic_store_explicit(&slot->io_start_ns, start.time_ns, memory_order_release);
}

IO_INLINE void write_end(struct library_thread *thread, const struct io_pending *call,
                         int64_t result, struct span_moment end)
{
    struct record_place place = next_place(&thread->stream);
    uint64_t end_ns = MAX(end.time_ns, place.last_ns);
    uint64_t duration_ns = end_ns - call->start_ns;
    int64_t off_cpu_ns = (int64_t)(duration_ns - (end.cpu_ns - call->start_cpu_ns));
    uint8_t *out = put_medium(begin_record(place, RECORD_IO_END, end_ns), 2 * duration_ns);
    out = put_small(out, coding_zigzag((uint64_t)result));
    if (UNLIKELY(off_cpu_ns >= (int64_t)NS_PER_US)) /* as the clocks are estimates */
        out = coding_put_number(out, MIN((uint64_t)off_cpu_ns, duration_ns));
    end_record(&thread->stream, place, out, end_ns);
}
