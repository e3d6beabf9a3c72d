/* The literals of numbers, strings and bytes. */
#include "debugger/python/python_repr.h"

#include "common/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Converting takes time in proportion to the square of this. It is about 20,000 decimal digits. */
enum { MOST_DIGITS = 2214 };

#define MOST_CHARACTERS (UINT64_C(1) << 44)

/* Divides the digits in place, and returns the remainder. */
static uint32_t divide(uint32_t *digits, size_t *count, uint32_t divisor)
{
    uint64_t rest = 0;
    for (size_t i = *count; i-- > 0;) {
        rest = rest << PYTHON_DIGIT_BITS | digits[i];
        digits[i] = (uint32_t)(rest / divisor);
        rest %= divisor;
    }
    while (*count > 0 && digits[*count - 1] == 0)
        --*count;
    return (uint32_t)rest;
}

static bool append_integer(struct python_heap *heap, uint64_t address, unsigned base,
                           struct buffer *out)
{
    struct python_integer integer = python_integer_read(heap, address);
    uint32_t digits[MOST_DIGITS];
    size_t count = integer.digit_count;
    if (count > MOST_DIGITS) {
        uint64_t top = python_heap_number(heap, integer.digits + 4 * (count - 1), 4);
        if (top == 0 || top >> PYTHON_DIGIT_BITS)
            return false;
        buffer_format(out, "<%sint of %" PRIu64 " bits>", integer.is_negative ? "negative " : "",
                      (count - 1) * PYTHON_DIGIT_BITS + 64 - (uint64_t)__builtin_clzll(top));
        return true;
    }
    if (!python_read(&heap->memory.reader, integer.digits, digits, count * sizeof *digits))
        return false;
    for (size_t i = 0; i < count; i++)
        if (digits[i] >> PYTHON_DIGIT_BITS)
            return false;
    AUTO_BUFFER struct buffer reversed = {0};
    do
        buffer_append_char(&reversed, "0123456789abcdef"[divide(digits, &count, base)]);
    while (count > 0);
    buffer_format(out, "%s%s", integer.is_negative ? "-" : "",
                  base == 16  ? "0x"
                  : base == 8 ? "0o"
                  : base == 2 ? "0b"
                              : "");
    for (size_t i = reversed.size; i-- > 0;)
        buffer_append_char(out, reversed.bytes[i]);
    return true;
}

/* With the fewest digits that give the number back. A part of a complex number has no ".0". */
static void append_real(struct buffer *out, double number, bool has_point)
{
    enum { MOST_PRECISION = 16, LOWEST_FIXED = -4, HIGHEST_FIXED = 15 };
    if (!isfinite(number)) {
        buffer_append_string(out, isnan(number) ? "nan" : number < 0 ? "-inf" : "inf");
        return;
    }
    char text[32];
    int precision = -1;
    do
        snprintf(text, sizeof text, "%.*e", ++precision, number);
    while (precision < MOST_PRECISION && strtod(text, NULL) != number);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < LOWEST_FIXED || exponent > HIGHEST_FIXED)
        buffer_append_string(out, text);
    else
        buffer_format(out, "%.*f", MAX(precision - exponent, has_point), number);
}

static void append_complex(struct buffer *out, const double parts[2])
{
    bool has_real = parts[0] != 0 || signbit(parts[0]);
    if (has_real) {
        buffer_append_char(out, '(');
        append_real(out, parts[0], false);
        buffer_append_string(out, signbit(parts[1]) && !isnan(parts[1]) ? "" : "+");
    }
    append_real(out, parts[1], false);
    buffer_append_string(out, has_real ? "j)" : "j");
}

static bool append_if_printable(struct buffer *out, uint32_t character)
{
    enum { NO_BREAK_SPACE = 0xa0, SOFT_HYPHEN = 0xad, HIGHEST = 0x10ffff };
    if (character <= NO_BREAK_SPACE || character == SOFT_HYPHEN || character > HIGHEST ||
        (character >= 0xd800 && character < 0xe000))
        return false;
    AUTO_BUFFER struct buffer encoded = {0};
    if (!text_append_character(&encoded, (wchar_t)character))
        return false;
    AUTO_FREE char *safe = text_safe(encoded.bytes);
    if (*safe == '\\')
        return false;
    buffer_append_string(out, safe);
    return true;
}

static void append_character(struct buffer *out, uint32_t character, char quote, bool is_bytes)
{
    if (quote && (character == '\\' || character == (uint32_t)quote))
        buffer_format(out, "\\%c", (char)character);
    else if (character >= ' ' && character <= '~')
        buffer_append_char(out, (char)character);
    else if (character == '\t' || character == '\n' || character == '\r')
        buffer_append_string(out, character == '\t' ? "\\t" : character == '\n' ? "\\n" : "\\r");
    else if (is_bytes || !append_if_printable(out, character))
        buffer_format(out,
                      character <= UINT8_MAX    ? "\\x%02x"
                      : character <= UINT16_MAX ? "\\u%04x"
                                                : "\\U%08x",
                      character);
}

static void append_string(struct buffer *out, const uint32_t *characters, size_t count,
                          bool is_bytes, bool is_bare)
{
    bool has_single = false, has_double = false;
    for (size_t i = 0; i < count; i++) {
        has_single |= characters[i] == '\'';
        has_double |= characters[i] == '"';
    }
    const char *quote = is_bare ? "" : has_single && !has_double ? "\"" : "'";
    buffer_format(out, "%s%s", is_bytes && !is_bare ? "b" : "", quote);
    for (size_t i = 0; i < count; i++)
        append_character(out, characters[i], *quote, is_bytes);
    buffer_append_string(out, quote);
}

static bool append_characters(struct python_heap *heap, struct python_characters text,
                              bool is_bytes, const struct format_options *options,
                              struct buffer *out)
{
    enum { MOST_SHOWN = 1 << 24 };
    size_t count = MIN(MIN(text.count, options->max_string), MOST_SHOWN);
    uint32_t last;
    /* The last character is read too, so that a damaged length is noticed. */
    if (text.count > MOST_CHARACTERS ||
        (text.count > 0 && !python_read(&heap->memory.reader,
                                        text.address + (text.count - 1) * text.width, &last, 1)))
        return false;
    AUTO_FREE uint32_t *characters = memory_allocate_array(count + 1, sizeof *characters);
    for (size_t i = 0; i < count; i++)
        if (!python_read(&heap->memory.reader, text.address + i * text.width, &characters[i],
                         text.width))
            return false;
    append_string(out, characters, count, is_bytes, options->bare_strings);
    buffer_append_string(out, count < text.count ? "..." : "");
    return true;
}

bool python_append_scalar(struct python_heap *heap, const struct python_object *object,
                          const struct format_options *options, struct buffer *out)
{
    const struct python_reader *reader = &heap->memory.reader;
    uint64_t address = object->address, body = address + heap->offsets.body;
    struct python_characters text = {.address = address + heap->interpreter->layout.bytes_data,
                                     .count = python_heap_word(heap, body),
                                     .width = 1};
    double parts[2];
    switch (object->kind) {
    case PYTHON_INT:
        return append_integer(heap, address, options->base ?: 10, out);
    case PYTHON_FLOAT:
        if (!python_read(reader, body, parts, sizeof *parts))
            return false;
        append_real(out, parts[0], true);
        return true;
    case PYTHON_COMPLEX:
        if (!python_read(reader, body, parts, sizeof parts))
            return false;
        append_complex(out, parts);
        return true;
    case PYTHON_STR:
        return python_find_characters(reader, address, &text) &&
               append_characters(heap, text, false, options, out);
    case PYTHON_BYTEARRAY:
        text.address = python_heap_word(heap, address + heap->offsets.bytearray_data);
        return append_characters(heap, text, true, options, out);
    default:
        return append_characters(heap, text, true, options, out);
    }
}
