/* Fields as bytes. Both forms of an experiment code them alike; they differ in where bytes go. */
#ifndef COMMON_FORMAT_CODING_H
#define COMMON_FORMAT_CODING_H

#include "common/cursor.h"
#include "common/format/records.h"

enum { VARINT_LIMIT = 10 };

/* What the codings that store differences remember. */
struct coding_state {
    uint64_t address, code;
    uint64_t next_node;
};

static inline uint8_t *coding_put_number(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

/* Zigzag coding, so that small differences of either sign are short. */
static inline uint8_t *coding_put_signed(uint8_t *out, uint64_t number)
{
    return coding_put_number(out, number << 1 ^ (0 - (number >> 63)));
}

static inline uint8_t *coding_put_difference(uint8_t *out, uint64_t *last, uint64_t number)
{
    out = coding_put_signed(out, number - *last);
    *last = number;
    return out;
}

static inline uint64_t coding_get_signed(struct cursor *in)
{
    uint64_t number = cursor_varint(in);
    return number >> 1 ^ (0 - (number & 1));
}

static inline size_t coding_text_length(const union record_field *field)
{
    return field->pointer ? strnlen(field->pointer, RECORD_TEXT_LIMIT) : 0;
}

/* The most bytes that coding_put_field writes. */
static inline size_t coding_field_limit(char coding, const union record_field *field)
{
    if (coding == FIELD_TEXT)
        return coding_text_length(field) + 1;
    return VARINT_LIMIT + (coding == FIELD_BYTES ? MIN(field[1].number, RECORD_BYTES_LIMIT) : 0);
}

static inline uint8_t *coding_put_bytes(uint8_t *out, const void *bytes, size_t size)
{
    return size ? (uint8_t *)memcpy(out, bytes, size) + size : out;
}

static inline uint8_t *coding_put_field(uint8_t *out, char coding, const union record_field *field,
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
        return coding_put_difference(out, &state->address, field->number);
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
static inline void coding_get_field(struct cursor *in, char coding, union record_field *field,
                                    uint64_t time_ns, struct coding_state *state)
{
    switch (coding) {
    case FIELD_NUMBER:
        field->number = cursor_varint(in);
        break;
    case FIELD_SIGNED:
        field->number = coding_get_signed(in);
        break;
    case FIELD_TIME:
        field->number = time_ns - coding_get_signed(in);
        break;
    case FIELD_ADDRESS:
        field->number = state->address += coding_get_signed(in);
        break;
    case FIELD_CODE:
        field->number = state->code += coding_get_signed(in);
        break;
    case FIELD_STACK:
    case FIELD_PARENT:
        field->number = cursor_varint(in);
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

#endif
