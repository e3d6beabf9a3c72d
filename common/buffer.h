/* Growing text or bytes. A zeroed buffer is empty; once written, `bytes` always ends in a NUL. */
#pragma once

#include "common/memory.h"

struct buffer {
    char *bytes;
    size_t size, capacity;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_string(struct buffer *buffer, const char *text);
void buffer_append_char(struct buffer *buffer, char character);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Keeps the first `size` bytes. */
void buffer_truncate(struct buffer *buffer, size_t size);

static inline const char *buffer_string(const struct buffer *buffer)
{
    return buffer->bytes ? buffer->bytes : "";
}

/* Hands the bytes to the caller and leaves the buffer empty. */
ALLOCATOR char *buffer_take(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);

#define AUTO_BUFFER CLEANUP(buffer_deinit)
