#include "common/buffer.h"

#include "common/array.h"

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    buffer->bytes = array_reserve(buffer->bytes, &buffer->capacity, buffer->size + size + 1, 1);
    if (size)
        memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
}

void buffer_append_string(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_char(struct buffer *buffer, char character)
{
    buffer_append(buffer, &character, 1);
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    buffer_append_string(buffer, text);
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size)
        buffer->bytes[buffer->size = size] = '\0';
}

char *buffer_take(struct buffer *buffer)
{
    char *bytes = buffer->bytes ? buffer->bytes : memory_allocate(1);
    *buffer = (struct buffer){0};
    return bytes;
}

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
