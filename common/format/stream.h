/* One writer's chain of chunks in the events file. A stream takes no lock and is not reentrant:
 * one thread uses it at a time, and never from a handler that has interrupted its use. A record is
 * visible to readers, and survives SIGKILL, as soon as its call returns.
 *
 * The reader merges streams by the time of each one's next record, so write in time order and put
 * an earlier start in a TIME field. Stack nodes are numbered within their stream. */
#pragma once

#include "common/format/events.h"
#include "common/format/packed.h"

struct stream {
    uint8_t *next; /* where the next record goes */
    uint8_t *end;  /* of the chunk; equal to `next` while the context is still to be written */
    struct chunk_header *chunk;
    struct events_header *events;
    uint64_t time_ns;
    struct coding_state state;
    uint32_t number;
    uint32_t process, tid;
};

/* Takes no space in the file until the first record. */
void stream_init(struct stream *stream, struct events_header *events);

/* Unmaps the chunk. A forked child calls this on the streams that it inherited. */
void stream_deinit(struct stream *stream);

/* Says whose the following records are. From outside the target, process 0 with a process ID as
 * `tid` stands for the image which that process is running. */
static inline void stream_set_context(struct stream *stream, uint32_t process, uint32_t tid)
{
    if (stream->process != process || stream->tid != tid)
        stream->end = stream->next;
    stream->process = process;
    stream->tid = tid;
}

/* Returns false, and counts the loss, if the limit or the disk refused the record. */
bool stream_write(struct stream *stream, enum record_kind kind, uint64_t time_ns,
                  const void *fields);

/* STREAM_WRITE(stream, clock, now_ns, .stack = node, .cpu_ns = weight_ns) */
#define STREAM_WRITE(stream, name, time_ns, ...)                                                   \
    stream_write(stream, (enum record_kind)record_kind_of_##name, time_ns,                         \
                 &(struct record_##name){__VA_ARGS__})

/* Defines a stack node and returns its number, or NODE_ROOT if the record was refused. */
uint32_t stream_write_frame(struct stream *stream, uint64_t time_ns, uint32_t parent,
                            uint64_t address);

/* The functions below are for hot paths. They code records of at most eleven numbers inline. */

enum { STREAM_SHORT_RECORD = 2 + 12 * VARINT_LIMIT };

bool stream_make_room(struct stream *stream, size_t size, bool is_essential);

CODING_INLINE bool stream_is_ready(const struct stream *stream)
{
    return (uintptr_t)stream->end - (uintptr_t)stream->next >= STREAM_SHORT_RECORD &&
           !events_halted(stream->events);
}

/* Returns where the first field goes, or NULL if the event is refused. */
CODING_INLINE uint8_t *stream_begin_event(struct stream *stream, enum record_kind kind,
                                          uint64_t time_ns)
{
    if (UNLIKELY(!stream_is_ready(stream)) && !stream_make_room(stream, STREAM_SHORT_RECORD, false))
        return NULL;
    stream->next[0] = (uint8_t)kind;
    return coding_put_difference(stream->next + 2, &stream->time_ns, time_ns);
}

static inline void stream_publish(struct stream *stream, uint8_t *end)
{
    stream->next = end;
    atomic_store_explicit(&stream->chunk->used, (uint32_t)(end - (uint8_t *)stream->chunk),
                          memory_order_release);
}

static inline void stream_end_event(struct stream *stream, uint8_t *end)
{
    stream->next[1] = (uint8_t)(end - stream->next - 2);
    stream_publish(stream, end);
}

void stream_write_unpacked(struct stream *stream, bool is_release, uint64_t time_ns, uint32_t stack,
                           uint64_t address, uint64_t size);

CODING_INLINE void stream_write_heap_event(struct stream *stream, bool is_release, uint64_t time_ns,
                                           uint32_t stack, uint64_t address, uint64_t size)
{
    struct packed_event event = {time_ns - stream->time_ns, address - stream->state.address, stack,
                                 size, is_release};
    if (UNLIKELY(!packed_fits(event) || !stream_is_ready(stream))) {
        stream_write_unpacked(stream, is_release, time_ns, stack, address, size);
        return;
    }
    stream->time_ns = time_ns;
    stream->state.address = address;
    stream_publish(stream, packed_put(stream->next, event));
}

CODING_INLINE void stream_write_allocation(struct stream *stream, uint64_t time_ns, uint32_t stack,
                                           uint64_t address, uint64_t size)
{
    stream_write_heap_event(stream, false, time_ns, stack, address, size);
}

CODING_INLINE void stream_write_release(struct stream *stream, uint64_t time_ns, uint32_t stack,
                                        uint64_t address)
{
    stream_write_heap_event(stream, true, time_ns, stack, address, 0);
}
