/* A bounds-checked reader of little-endian binary data. It needs no allocator, so it also
 * runs inside the target. A read past the end yields zeros and sets `failed`, which stays set:
 * read a whole structure, then check once. */
#pragma once

#include "common/macros.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.next = bytes, .end = size ? (const uint8_t *)bytes + size : bytes};
}

static inline size_t cursor_left(const struct cursor *in)
{
    return (size_t)(in->end - in->next);
}

static inline void cursor_fail(struct cursor *in)
{
    in->next = in->end;
    in->failed = true;
}

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *in, uint64_t size)
{
    const uint8_t *bytes = in->next;
    if (UNLIKELY(size > cursor_left(in))) {
        cursor_fail(in);
        return NULL;
    }
    if (size)
        in->next += size;
    return bytes;
}

/* Steps over `size` bytes and returns a cursor on them. */
static inline struct cursor cursor_part(struct cursor *in, uint64_t size)
{
    const uint8_t *bytes = cursor_bytes(in, size);
    return bytes ? cursor_over(bytes, size) : (struct cursor){.failed = in->failed};
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *in, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_bytes(in, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *in)
{
    if (LIKELY(in->next < in->end && *in->next < 0x80))
        return *in->next++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->next < in->end; shift += 7) {
        uint8_t byte = *in->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(in);
    return 0;
}

/* Signed LEB128. */
static inline int64_t cursor_signed_varint(struct cursor *in)
{
    const uint8_t *start = in->next;
    uint64_t value = cursor_varint(in);
    size_t bits = 7 * (size_t)(in->next - start);
    if (bits && bits < 64 && (value >> (bits - 1) & 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

/* A string that ends in a NUL; "" on failure. */
static inline const char *cursor_string(struct cursor *in)
{
    size_t length = cursor_left(in) ? strnlen((const char *)in->next, cursor_left(in)) : 0;
    const uint8_t *bytes = cursor_bytes(in, length + 1);
    return bytes ? (const char *)bytes : "";
}
