#include "common/utf8.h"

#include <resolv.h>
#include <stdint.h>

enum { LONGEST_CHARACTER = 4 };

/* The size of the character that starts at `bytes`, or 0 if none does. Only the first `available`
 * bytes are checked, so the size may be larger than that. The ranges are those of RFC 3629. */
static size_t character_size(const char *bytes, size_t available)
{
    uint8_t first = (uint8_t)*bytes;
    size_t size = first < 0x80   ? 1
                  : first < 0xc2 ? 0
                  : first < 0xe0 ? 2
                  : first < 0xf0 ? 3
                  : first < 0xf5 ? 4
                                 : 0;
    uint8_t lowest = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < MIN(size, available); i++, lowest = 0x80, highest = 0xbf)
        if ((uint8_t)bytes[i] < lowest || (uint8_t)bytes[i] > highest)
            return 0;
    return size;
}

bool utf8_append_mended(struct buffer *out, const char *bytes, size_t size)
{
    size_t copied = 0;
    for (size_t at = 0; at < size;) {
        size_t length = character_size(bytes + at, size - at);
        if (length && length <= size - at) {
            at += length;
            continue;
        }
        buffer_append(out, bytes + copied, at - copied);
        buffer_append_string(out, "\xef\xbf\xbd");
        copied = ++at;
    }
    buffer_append(out, bytes + copied, size - copied);
    return copied == 0;
}

size_t utf8_unfinished_size(const char *bytes, size_t size)
{
    for (size_t tail = 1; tail <= size && tail < LONGEST_CHARACTER; tail++)
        if (character_size(bytes + size - tail, tail) > tail)
            return tail;
    return 0;
}

char *utf8_base64(const char *bytes, size_t size)
{
    size_t room = (size + 2) / 3 * 4 + 1;
    char *text = memory_allocate(room);
    b64_ntop((const unsigned char *)bytes, size, text, room);
    return text;
}
