#include "collector/trace/packet_buffer.h"

static void drop_chunk(struct packet_buffer *buffer)
{
    struct packet_chunk *dropped = buffer->chunks.items;
    ARRAY_FOREACH(chunk, &buffer->chunks)
        if (buffer->keeps_oldest ? chunk->newest_ns >= dropped->newest_ns
                                 : chunk->newest_ns < dropped->newest_ns)
            dropped = chunk;
    if (buffer->keeps_oldest)
        buffer->cutoff_ns = dropped->oldest_ns;
    else
        buffer->horizon_ns = MAX(buffer->horizon_ns, dropped->newest_ns);
    buffer->allocated -= dropped->capacity;
    buffer->bytes_dropped += dropped->size;
    buffer->chunks_dropped++;
    buffer->is_last_open = false;
    free(dropped->bytes);
    ARRAY_REMOVE(&buffer->chunks, (size_t)(dropped - buffer->chunks.items));
}

static bool is_cut_off(struct packet_buffer *buffer, size_t size, uint64_t time_ns)
{
    bool is_late = buffer->cutoff_ns != 0 && time_ns >= buffer->cutoff_ns;
    buffer->bytes_dropped += is_late ? size : 0;
    return is_late;
}

void packet_buffer_add(struct packet_buffer *buffer, const void *bytes, size_t size,
                       uint64_t time_ns)
{
    buffer->bytes_written += size;
    if (is_cut_off(buffer, size, time_ns))
        return;
    struct packet_chunk *chunk = buffer->is_last_open ? ARRAY_LAST(&buffer->chunks) : NULL;
    if (!chunk || size > chunk->capacity - chunk->size) {
        size_t capacity = MAX(size, buffer->chunk_capacity);
        while (buffer->chunks.count > 0 && buffer->allocated + capacity > buffer->capacity)
            drop_chunk(buffer);
        if (is_cut_off(buffer, size, time_ns))
            return;
        chunk = ARRAY_PUSH(&buffer->chunks,
                           (struct packet_chunk){.bytes = memory_resize(NULL, capacity, 1),
                                                 .capacity = capacity,
                                                 .oldest_ns = time_ns});
        buffer->allocated += capacity;
        buffer->chunks_written++;
        buffer->is_last_open = true;
    }
    memcpy(chunk->bytes + chunk->size, bytes, size);
    chunk->size += size;
    chunk->newest_ns = MAX(chunk->newest_ns, time_ns);
}

void packet_buffer_clear(struct packet_buffer *buffer)
{
    ARRAY_FOREACH(chunk, &buffer->chunks)
        free(chunk->bytes);
    ARRAY_DEINIT(&buffer->chunks);
    buffer->allocated = 0;
    buffer->is_last_open = false;
}
