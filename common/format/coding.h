/* Fields as bytes. Both forms of an experiment code them alike; they differ in where bytes go. */
#pragma once

#include "common/cursor.h"
#include "common/format/records.h"

enum { VARINT_LIMIT = 10 };

/* What the codings that store differences remember. */
struct coding_state {
    uint64_t address, code;
    uint64_t next_node;
};

#define CODING_INLINE static inline __attribute__((always_inline))

/* Calls function(codings, ...) with the codings of `kind`. Heap events are nearly all of a large
 * experiment, so they get copies of the function in which the codings are constants. */
#define CODING_CALL(function, kind, ...)                                                           \
    ((kind) == RECORD_ALLOCATION ? function("san", __VA_ARGS__)                                    \
     : (kind) == RECORD_RELEASE  ? function("sa", __VA_ARGS__)                                     \
                                 : function(record_layouts[kind].codings, __VA_ARGS__))

/* Unsigned LEB128. It may store VARINT_LIMIT bytes, whatever the number's length: a loop's exit
 * would be mispredicted for most addresses. */
CODING_INLINE uint8_t *coding_put_number(uint8_t *out, uint64_t number)
{
    if (LIKELY(number >> 28 == 0)) {
        uint32_t word = (uint32_t)number;
        unsigned last = (word >= 1 << 7) + (word >= 1 << 14) + (word >= 1 << 21);
        word += (word & ~UINT32_C(0x3fff)) * 3;
        word += word & UINT32_C(0x3f803f80);
        word |= UINT32_C(0x808080) >> (24 - 8 * last);
        memcpy(out, &word, sizeof word);
        return out + last + 1;
    }
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

/* So that small differences of either sign are short. */
CODING_INLINE uint64_t coding_zigzag(uint64_t number)
{
    return number << 1 ^ (0 - (number >> 63));
}

CODING_INLINE uint8_t *coding_put_signed(uint8_t *out, uint64_t number)
{
    return coding_put_number(out, coding_zigzag(number));
}

CODING_INLINE uint8_t *coding_put_difference(uint8_t *out, uint64_t *last, uint64_t number)
{
    out = coding_put_signed(out, number - *last);
    *last = number;
    return out;
}

/* Nearly all data addresses are multiples of eight, so the low bits of a step go on top. */
CODING_INLINE uint8_t *coding_put_address(uint8_t *out, uint64_t *last, uint64_t address)
{
    uint64_t step = address - *last;
    *last = address;
    return coding_put_number(out, coding_zigzag((uint64_t)((int64_t)step >> 3)) | step << 61);
}

/* Steps over a number of up to four bytes, with no branch on its length; false for a longer one.
 * Reads four bytes. */
CODING_INLINE bool coding_take_short(const uint8_t **next, uint64_t *number)
{
    uint32_t word, ends;
    memcpy(&word, *next, sizeof word);
    ends = ~word & UINT32_C(0x80808080);
    if (UNLIKELY(!ends))
        return false;
    *next += (unsigned)__builtin_ctz(ends) / 8 + 1;
    word &= ends ^ (ends - 1);
    word = (word & UINT32_C(0x007f007f)) | (word & UINT32_C(0x7f007f00)) >> 1;
    *number = (word & 0x3fff) | (word >> 16) << 14;
    return true;
}

CODING_INLINE uint64_t coding_get_number(struct cursor *in)
{
    uint64_t number;
    if (LIKELY(cursor_left(in) >= sizeof(uint32_t) && coding_take_short(&in->next, &number)))
        return number;
    return cursor_varint(in);
}

/* For a caller that knows that VARINT_LIMIT bytes may be read. */
CODING_INLINE uint64_t coding_take_number(const uint8_t **next)
{
    uint64_t number;
    if (LIKELY(coding_take_short(next, &number)))
        return number;
    struct cursor in = cursor_over(*next, VARINT_LIMIT);
    number = cursor_varint(&in);
    *next = in.next;
    return number;
}

/* The same where numbers seldom take more than a byte. */
CODING_INLINE uint64_t coding_take_small(const uint8_t **next)
{
    return LIKELY(**next < 0x80) ? *(*next)++ : coding_take_number(next);
}

CODING_INLINE uint64_t coding_unzigzag(uint64_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}

/* From the number that coding_put_address wrote. */
CODING_INLINE uint64_t coding_address_step(uint64_t number)
{
    return coding_unzigzag(number & UINT64_MAX >> 3) << 3 | number >> 61;
}

CODING_INLINE uint64_t coding_get_signed(struct cursor *in)
{
    return coding_unzigzag(coding_get_number(in));
}

static inline size_t coding_text_length(const union record_field *field)
{
    return field->pointer ? strnlen(field->pointer, RECORD_TEXT_LIMIT) : 0;
}

/* The most bytes that coding_put_field writes. */
CODING_INLINE size_t coding_field_limit(char coding, const union record_field *field)
{
    if (coding == FIELD_TEXT)
        return coding_text_length(field) + 1;
    return VARINT_LIMIT + (coding == FIELD_BYTES ? MIN(field[1].number, RECORD_BYTES_LIMIT) : 0);
}

static inline uint8_t *coding_put_bytes(uint8_t *out, const void *bytes, size_t size)
{
    return size ? (uint8_t *)memcpy(out, bytes, size) + size : out;
}

CODING_INLINE uint8_t *coding_put_field(uint8_t *out, char coding, const union record_field *field,
                                        uint64_t time_ns, struct coding_state *state)
{
    switch (coding) {
    case FIELD_NUMBER:
    case FIELD_STACK:
        return coding_put_number(out, field->number);
    case FIELD_SIGNED:
        return coding_put_signed(out, field->number);
    case FIELD_TIME:
        return coding_put_signed(out, time_ns - field->number);
    case FIELD_ADDRESS:
        return coding_put_address(out, &state->address, field->number);
    case FIELD_CODE:
        return coding_put_difference(out, &state->code, field->number);
    case FIELD_PARENT:
        return coding_put_number(out, state->next_node - field->number);
    case FIELD_TEXT:
        out = coding_put_bytes(out, field->pointer, coding_text_length(field));
        *out = '\0';
        return out + 1;
    case FIELD_BYTES: {
        size_t size = MIN(field[1].number, RECORD_BYTES_LIMIT);
        return coding_put_bytes(coding_put_number(out, size), field->pointer, size);
    }
    default:
        return out;
    }
}

/* Fails the cursor on a stack node that has not been defined. */
CODING_INLINE void coding_get_field(struct cursor *in, char coding, union record_field *field,
                                    uint64_t time_ns, struct coding_state *state)
{
    switch (coding) {
    case FIELD_NUMBER:
        field->number = coding_get_number(in);
        break;
    case FIELD_SIGNED:
        field->number = coding_get_signed(in);
        break;
    case FIELD_TIME:
        field->number = time_ns - coding_get_signed(in);
        break;
    case FIELD_ADDRESS:
        field->number = state->address += coding_address_step(coding_get_number(in));
        break;
    case FIELD_CODE:
        field->number = state->code += coding_get_signed(in);
        break;
    case FIELD_STACK:
    case FIELD_PARENT:
        field->number = coding_get_number(in);
        if (coding == FIELD_PARENT)
            field->number = state->next_node - field->number;
        if (UNLIKELY(field->number >= state->next_node))
            cursor_fail(in);
        break;
    case FIELD_TEXT:
        field->pointer = cursor_string(in);
        break;
    case FIELD_BYTES:
        field[1].number = cursor_varint(in);
        field->pointer = cursor_bytes(in, field[1].number);
        break;
    default:
        break;
    }
}
