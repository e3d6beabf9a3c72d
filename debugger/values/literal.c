#include "debugger/values/literal.h"

#include "common/text.h"
#include "debugger/values/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

void literal_append_integer(struct buffer *out, __int128 number, size_t size, bool is_signed,
                            unsigned base)
{
    unsigned __int128 magnitude = number_extend(number, size * 8, false);
    if (base == 10 && is_signed && number < 0) {
        buffer_append_char(out, '-');
        magnitude = -(unsigned __int128)number;
    }
    buffer_append_string(out, base == 16               ? "0x"
                              : base == 2              ? "0b"
                              : base == 8 && magnitude ? "0"
                                                       : "");
    char digits[128], *first = digits + sizeof digits;
    do {
        *--first = "0123456789abcdef"[magnitude % base];
        magnitude /= base;
    } while (magnitude);
    buffer_append(out, first, digits + sizeof digits - first);
}

static long double parse_real(const char *text, size_t size)
{
    return size == sizeof(float)    ? strtof(text, NULL)
           : size == sizeof(double) ? strtod(text, NULL)
                                    : strtold(text, NULL);
}

void literal_append_real(struct buffer *out, long double number, size_t size)
{
    char text[64];
    int digits = size == sizeof(float) ? FLT_DIG : size == sizeof(double) ? DBL_DIG : LDBL_DIG;
    do
        snprintf(text, sizeof text, "%.*Lg", digits++, number);
    while (isfinite(number) && digits <= DECIMAL_DIG && parse_real(text, size) != number);
    buffer_format(out, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

void literal_append_quad(struct buffer *out, machine_quad number)
{
    char text[NUMBER_TEXT_SIZE];
    number_spell_quad(text, number);
    buffer_format(out, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

static void append_character(struct buffer *out, uint32_t code, size_t width, char quote)
{
    static const char specials[] = "\a\b\f\n\r\t\v", letters[] = "abfnrtv";
    const char *special = code && code < ' ' ? strchr(specials, (int)code) : NULL;
    if (special)
        buffer_format(out, "\\%c", letters[special - specials]);
    else if (quote && (code == '\\' || code == (uint32_t)quote))
        buffer_format(out, "\\%c", code);
    else if (code >= ' ' && code <= '~')
        buffer_append_char(out, (char)code);
    else if (width == 1 || code < 0x80)
        buffer_format(out, code == 0 && quote == '\'' ? "\\%o" : "\\%03o", code);
    else
        buffer_format(out, code > UINT16_MAX ? "\\U%08x" : "\\u%04x", code);
}

void literal_append_text(struct buffer *out, const void *characters, size_t count, size_t width,
                         char quote)
{
    const uint8_t *bytes = characters;
    if (quote)
        buffer_format(out, "%s%c", width == 1 ? "" : width == 2 ? "u" : "L", quote);
    for (size_t i = 0; i < count;) {
        size_t run = 0;
        while (width == 1 && count > 1 && i + run < count && bytes[i + run] >= 0x80)
            run++;
        if (run > 0) {
            AUTO_FREE char *beyond_ascii = string_copy_part((const char *)bytes + i, run);
            text_append_safe(out, beyond_ascii);
            i += run;
        } else {
            uint32_t code = 0;
            memcpy(&code, bytes + i++ * width, MIN(width, sizeof code));
            append_character(out, code, width, quote);
        }
    }
    if (quote)
        buffer_append_char(out, quote);
}

size_t literal_append_string_at(struct buffer *out, struct process *process, uint64_t address,
                                size_t width, size_t limit, char quote)
{
    static const char nul[PIECE_BYTES];
    AUTO_BUFFER struct buffer text = {0};
    bool has_ended = false;
    for (bool is_readable = process; is_readable && !has_ended && text.size <= limit * width;) {
        char chunk[256];
        size_t size = process_read_some(process, address + text.size, chunk, sizeof chunk),
               used = 0;
        while (used + width <= size && !(has_ended = memcmp(chunk + used, nul, width) == 0))
            used += width;
        buffer_append(&text, chunk, used);
        is_readable = size == sizeof chunk;
    }
    if (width == 0 || (!has_ended && text.size == 0))
        return 0;
    size_t count = text.size / width;
    literal_append_text(out, buffer_string(&text), MIN(count, limit), width, quote);
    if (has_ended && count <= limit)
        return (count + 1) * width;
    buffer_append_string(out, "...");
    return MIN(count, limit) * width;
}
