/* Carrying bytes that may not be UTF-8 in JSON, whose strings must be. */
#pragma once

#include "common/buffer.h"

/* Appends the bytes, with U+FFFD for each one that is no part of a character. Returns whether there
 * was none such. */
bool utf8_append_mended(struct buffer *out, const char *bytes, size_t size);

/* How many bytes at the end start a character that further bytes could complete: 0 to 3. */
size_t utf8_unfinished_size(const char *bytes, size_t size);

/* The bytes in base64, as in RFC 4648. */
ALLOCATOR char *utf8_base64(const char *bytes, size_t size);
