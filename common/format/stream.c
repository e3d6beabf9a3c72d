#include "common/format/stream.h"

#include "common/format/system.h"

enum {
    /* Chunks start small, for the many threads that record little, and double up to this. */
    LARGEST_USUAL_CHUNK = 256 << 10,
    LONG_LENGTH_BYTES = 3,
    CONTEXT_LIMIT = 3 + 2 * VARINT_LIMIT,
};

void stream_init(struct stream *stream, struct events_header *events)
{
    *stream = (struct stream){.events = events, .state.next_node = NODE_FIRST};
}

void stream_deinit(struct stream *stream)
{
    if (stream->chunk)
        events_unmap(stream->chunk, stream->chunk->size);
    *stream = (struct stream){0};
}

static bool start_chunk(struct stream *stream, size_t room, bool is_essential)
{
    struct chunk_header *old = stream->chunk;
    if (!stream->number)
        stream->number = atomic_fetch_add(&stream->events->stream_count, 1) + 1;
    size_t wanted = old && !events_halted(stream->events) ? old->size * 2 : EVENTS_PAGE;
    struct chunk_header *chunk =
        events_new_chunk(stream->events, old, stream->number, sizeof *chunk + room,
                         MIN(wanted, LARGEST_USUAL_CHUNK), is_essential);
    if (!chunk)
        return false;
    if (old)
        events_unmap(old, old->size);
    stream->chunk = chunk;
    stream->next = (uint8_t *)(chunk + 1);
    return true;
}

struct chunk_request {
    struct stream *stream;
    size_t room;
    bool is_essential, is_granted;
};

static void serve_chunk_request(void *context)
{
    struct chunk_request *request = context;
    request->is_granted = start_chunk(request->stream, request->room, request->is_essential);
}

static __attribute__((noinline)) bool request_chunk(struct stream *stream, size_t room,
                                                    bool is_essential)
{
    struct chunk_request request = {stream, room, is_essential, false};
    system_run_deep(serve_chunk_request, &request);
    return request.is_granted;
}

static void write_context(struct stream *stream)
{
    uint8_t *out = stream->next;
    out[0] = RECORD_CONTEXT;
    out = coding_put_signed(out + 2, 0);
    stream_end_event(stream,
                     coding_put_number(coding_put_number(out, stream->process), stream->tid));
}

static uint8_t *chunk_end(const struct stream *stream)
{
    return (uint8_t *)stream->chunk + stream->chunk->size;
}

__attribute__((noinline)) bool stream_make_room(struct stream *stream, size_t size,
                                                bool is_essential)
{
    bool is_allowed = is_essential || !events_halted(stream->events);
    if (is_allowed && (uintptr_t)stream->end - (uintptr_t)stream->next >= size)
        return true;
    size += CONTEXT_LIMIT;
    bool fits = stream->chunk && (size_t)(chunk_end(stream) - stream->next) >= size;
    if (!is_allowed || (!fits && !request_chunk(stream, size, is_essential))) {
        atomic_fetch_add_explicit(&stream->events->events_dropped, 1, memory_order_relaxed);
        return false;
    }
    write_context(stream);
    stream->end = chunk_end(stream);
    return true;
}

bool stream_write(struct stream *stream, enum record_kind kind, uint64_t time_ns,
                  const void *fields)
{
    const struct record_layout *layout = &record_layouts[kind];
    union record_field copy[RECORD_FIELD_LIMIT];
    size_t count = strlen(layout->codings), limit = VARINT_LIMIT;
    memcpy(copy, fields, count * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        limit += coding_field_limit(layout->codings[i], &copy[i]);
    size_t length_bytes = limit < 0x80 ? 1 : LONG_LENGTH_BYTES;
    if (!stream_make_room(stream, 1 + length_bytes + limit, layout->is_essential))
        return false;

    uint8_t *start = stream->next, *body = start + 1 + length_bytes;
    uint8_t *out = coding_put_difference(body, &stream->time_ns, time_ns);
    for (size_t i = 0; i < count; i++)
        out = coding_put_field(out, layout->codings[i], &copy[i], time_ns, &stream->state);
    start[0] = (uint8_t)kind;
    for (size_t i = 1, length = (size_t)(out - body); i <= length_bytes; i++, length >>= 7)
        start[i] = (uint8_t)((length & 0x7f) | (i < length_bytes ? 0x80 : 0));
    stream_publish(stream, out);
    return true;
}

uint32_t stream_write_frame(struct stream *stream, uint64_t time_ns, uint32_t parent,
                            uint64_t address)
{
    uint8_t *out = stream_begin_event(stream, RECORD_FRAME, time_ns);
    if (!out)
        return NODE_ROOT;
    out = coding_put_number(out, stream->state.next_node - parent);
    stream_end_event(stream, coding_put_difference(out, &stream->state.code, address));
    return (uint32_t)stream->state.next_node++;
}

void stream_write_unpacked(struct stream *stream, bool is_release, uint64_t time_ns, uint32_t stack,
                           uint64_t address, uint64_t size)
{
    uint8_t *out =
        stream_begin_event(stream, is_release ? RECORD_RELEASE : RECORD_ALLOCATION, time_ns);
    if (!out)
        return;
    out = coding_put_address(coding_put_number(out, stack), &stream->state.address, address);
    stream_end_event(stream, is_release ? out : coding_put_number(out, size));
}
