/*
 * One of a trace's buffers: whole packets, in chunks that are dropped in the order of their
 * timestamps. Sources may therefore fill it in any order, and what remains is still the newest (or
 * the oldest).
 */
#pragma once

#include "common/array.h"

#include <stdbool.h>
#include <stdint.h>

struct packet_chunk {
    uint8_t *bytes;
    size_t size, capacity;
    uint64_t oldest_ns, newest_ns;
};

/* Set the first three members and zero the rest. */
struct packet_buffer {
    uint64_t capacity;
    size_t chunk_capacity;
    bool keeps_oldest;

    ARRAY(struct packet_chunk) chunks; /* the last one is being filled */
    uint64_t allocated;
    bool is_last_open;
    uint64_t horizon_ns; /* data from before this has been overwritten */
    uint64_t cutoff_ns;  /* if not 0, data from then on is discarded */
    uint64_t bytes_written, bytes_dropped, chunks_written, chunks_dropped;
};

/* The bytes, one or more packets, stay or go together. */
void packet_buffer_add(struct packet_buffer *buffer, const void *bytes, size_t size,
                       uint64_t time_ns);

/* Starts a new chunk with the next packet, as when that is from another stretch of time. */
static inline void packet_buffer_seal(struct packet_buffer *buffer)
{
    buffer->is_last_open = false;
}

/* Frees the chunks, and keeps the statistics. */
void packet_buffer_clear(struct packet_buffer *buffer);
