/* The two records of a call, written inline with the general registers only. */
#pragma once

#include "libcollector/io/io_state.h"

IO_INLINE struct span_moment read_clock(struct library_thread *thread)
{
    struct span_moment now = probe_clock_read(&io_of(thread)->clock);
    now.time_ns = MAX(now.time_ns, thread->stream.time_ns);
    return now;
}

IO_INLINE uint8_t *put_small(uint8_t *out, uint64_t number)
{
    if (LIKELY(number < 0x80)) {
        *out = (uint8_t)number;
        return out + 1;
    }
    if (LIKELY(number < 0x4000)) {
        out[0] = (uint8_t)(number | 0x80);
        out[1] = (uint8_t)(number >> 7);
        return out + 2;
    }
    return coding_put_number(out, number);
}

/* stream_begin_event, for a stream that has room and a time that is not before its last. */
IO_INLINE uint8_t *begin_record(struct stream *stream, enum record_kind kind, uint64_t time_ns)
{
    uint8_t *out = stream->next;
    uint64_t step_ns = time_ns - stream->time_ns;
    stream->time_ns = time_ns;
    *out = (uint8_t)kind;
    return put_small(out + 2, 2 * step_ns);
}

static inline bool make_room(struct stream *stream)
{
    return stream_is_ready(stream) || stream_make_room(stream, STREAM_SHORT_RECORD, false);
}

/* This and write_end need a stream that has room. */
IO_INLINE void write_begin(struct library_thread *thread, struct io_pending *call, uint32_t stack,
                           struct io_descriptors descriptors)
{
    struct span_moment start = read_clock(thread);
    uint8_t *out = begin_record(&thread->stream, RECORD_IO_BEGIN, start.time_ns);
    out = put_small(out, stack);
    *out++ = call->call;
    out = put_small(out, descriptors.descriptor);
    out = put_small(out, descriptors.source);
    stream_end_event(&thread->stream, out);
    call->start_ns = start.time_ns;
    call->start_cpu_ns = start.cpu_ns;
    thread->slot->io_stopped_ns = start.stopped_ns;
    atomic_store_explicit(&thread->slot->io_start_ns, start.time_ns, memory_order_release);
}

IO_INLINE void write_end(struct library_thread *thread, const struct io_pending *call,
                         int64_t result, struct span_moment end)
{
    uint64_t end_ns = MAX(end.time_ns, thread->stream.time_ns);
    uint64_t duration_ns = end_ns - call->start_ns;
    int64_t off_cpu_ns = (int64_t)(duration_ns - (end.cpu_ns - call->start_cpu_ns));
    uint64_t waited_ns = LIKELY(off_cpu_ns < (int64_t)NS_PER_US) /* as the clocks are estimates */
                             ? 0
                             : MIN((uint64_t)off_cpu_ns, duration_ns);
    uint8_t *out = begin_record(&thread->stream, RECORD_IO_END, end_ns);
    out = put_small(out, 2 * duration_ns);
    out = put_small(out, coding_zigzag((uint64_t)result));
    out = put_small(out, waited_ns);
    stream_end_event(&thread->stream, out);
}
