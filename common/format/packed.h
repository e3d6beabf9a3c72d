/* The packed form that most allocations and releases take in the events file. Each page of that
 * file costs the target about a microsecond per KB, more than coding the records in it. */
#pragma once

#include "common/format/coding.h"

#include <endian.h>

/* Big-endian words of 32 bits, so that the flags are in the place of another record's kind.
 * The first: 1, whether it is a release, the step in time, the step in address.
 * The second, for an allocation: stack, size. */
enum {
    PACKED_FLAG = 0x80,
    PACKED_RELEASE_FLAG = 0x40,
    PACKED_TIME_BITS = 9,
    PACKED_ADDRESS_BITS = 21,
    PACKED_ADDRESS_UNIT = 8,
    PACKED_STACK_BITS = 20,
    PACKED_SIZE_BITS = 12,
    PACKED_WORD = sizeof(uint32_t),
};

/* The lowest step in address, which is stored as 0. */
#define PACKED_ADDRESS_REACH ((uint64_t)PACKED_ADDRESS_UNIT << (PACKED_ADDRESS_BITS - 1))

struct packed_event {
    uint64_t time_step_ns, address_step; /* from the stream's last */
    uint64_t stack, size;                /* 0 in a release */
    bool is_release;
};

CODING_INLINE bool packed_fits(struct packed_event event)
{
    uint64_t address = event.address_step + PACKED_ADDRESS_REACH;
    return !(event.time_step_ns >> PACKED_TIME_BITS |
             (address & ~(2 * PACKED_ADDRESS_REACH - PACKED_ADDRESS_UNIT)) |
             event.stack >> (event.is_release ? 0 : PACKED_STACK_BITS) |
             event.size >> PACKED_SIZE_BITS);
}

CODING_INLINE uint8_t *packed_put_word(uint8_t *out, uint64_t value)
{
    uint32_t word = htobe32((uint32_t)value);
    return (uint8_t *)memcpy(out, &word, PACKED_WORD) + PACKED_WORD;
}

CODING_INLINE uint8_t *packed_put(uint8_t *out, struct packed_event event)
{
    uint64_t flags = PACKED_FLAG | (event.is_release ? PACKED_RELEASE_FLAG : 0);
    uint64_t address = (event.address_step + PACKED_ADDRESS_REACH) / PACKED_ADDRESS_UNIT;
    out = packed_put_word(out, flags << 24 | event.time_step_ns << PACKED_ADDRESS_BITS | address);
    return event.is_release ? out
                            : packed_put_word(out, event.stack << PACKED_SIZE_BITS | event.size);
}

/* Of the record that starts with `first`, which has PACKED_FLAG. */
CODING_INLINE size_t packed_size(uint8_t first)
{
    return first & PACKED_RELEASE_FLAG ? PACKED_WORD : 2 * PACKED_WORD;
}

CODING_INLINE uint32_t packed_get_word(const uint8_t *in)
{
    uint32_t word;
    memcpy(&word, in, PACKED_WORD);
    return be32toh(word);
}

/* Reads packed_size() bytes. */
CODING_INLINE struct packed_event packed_get(const uint8_t *in)
{
    bool is_release = *in & PACKED_RELEASE_FLAG;
    uint32_t first = packed_get_word(in);
    uint32_t last = packed_get_word(in + packed_size(*in) - PACKED_WORD) & (is_release - 1U);
    uint64_t address = first % (1U << PACKED_ADDRESS_BITS);
    return (struct packed_event){(first >> PACKED_ADDRESS_BITS) % (1U << PACKED_TIME_BITS),
                                 address * PACKED_ADDRESS_UNIT - PACKED_ADDRESS_REACH,
                                 last >> PACKED_SIZE_BITS, last % (1U << PACKED_SIZE_BITS),
                                 is_release};
}
