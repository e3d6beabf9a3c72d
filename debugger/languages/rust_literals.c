/* Numbers, characters and text as Rust's `{:?}` writes them. */
#include "debugger/languages/rust.h"

#include "common/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void append_positional(struct buffer *out, const char *digits, int exponent)
{
    int count = (int)strlen(digits);
    if (exponent < 0) {
        buffer_format(out, "0.%.*s%s", -exponent - 1, "000", digits);
        return;
    }
    for (int i = 0; i <= exponent; i++)
        buffer_append_char(out, i < count ? digits[i] : '0');
    buffer_format(out, ".%s", exponent + 1 < count ? digits + exponent + 1 : "0");
}

void rust_append_real(struct buffer *out, double number, bool is_single)
{
    char text[NUMBER_TEXT_SIZE];
    if (signbit(number) && !isnan(number))
        buffer_append_char(out, '-');
    number = fabs(number);
    if (!isfinite(number)) {
        buffer_append_string(out, isnan(number) ? "NaN" : "inf");
        return;
    }
    int precision = 0;
    do
        snprintf(text, sizeof text, "%.*e", precision++, number);
    while (precision < DBL_DECIMAL_DIG &&
           (is_single ? strtof(text, NULL) : strtod(text, NULL)) != number);
    char *mark = strchr(text, 'e');
    int exponent = (int)strtol(mark + 1, NULL, 10);
    *mark = '\0';
    if (exponent < -4 || exponent >= 16) {
        buffer_format(out, "%se%d", text, exponent);
        return;
    }
    if (text[1])
        memmove(text + 1, text + 2, strlen(text + 1));
    append_positional(out, text, exponent);
}

bool rust_is_character(__int128 code)
{
    return code >= 0 && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

size_t rust_decode_character(const uint8_t *bytes, size_t size, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *bytes < 0x80 ? 1 : *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    if (length > size || (*bytes & 0xc0) == 0x80 || *bytes >= 0xf8)
        return 0;
    *code = length == 1 ? *bytes : *bytes & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    return *code >= least[length] && rust_is_character(*code) ? length : 0;
}

/* Spaces other than the usual one, and the areas for private use. */
static bool is_obscure(uint32_t code)
{
    return code == 0xa0 || code == 0xad || code == 0x1680 || (code >= 0x2000 && code <= 0x200f) ||
           (code >= 0x2028 && code <= 0x202f) || code == 0x205f || code == 0x3000 ||
           (code >= 0xe000 && code <= 0xf8ff) || code >= 0xe0000;
}

/* A character that the C library does not know has the width of its bytes, which is above 2. */
static bool is_printable(uint32_t code)
{
    if (code < 0xa0)
        return code >= ' ' && code <= '~';
    AUTO_BUFFER struct buffer text = {0};
    if (is_obscure(code) || !text_append_character(&text, (wchar_t)code))
        return false;
    AUTO_FREE char *safe = text_safe(text.bytes);
    size_t width = text_width(safe);
    return width == 1 || width == 2;
}

static void append_escaped(struct buffer *out, uint32_t code, char quote)
{
    static const char specials[] = "\t\r\n", letters[] = "trn0";
    const char *special = code < ' ' ? strchr(specials, (int)code) : NULL;
    if (special)
        buffer_format(out, "\\%c", letters[special - specials]);
    else if (quote && (code == '\\' || code == (uint32_t)quote))
        buffer_format(out, "\\%c", (char)code);
    else if (!is_printable(code) || !text_append_character(out, (wchar_t)code))
        buffer_format(out, "\\u{%" PRIx32 "}", code);
}

void rust_append_character(struct buffer *out, uint32_t code)
{
    buffer_append_char(out, '\'');
    append_escaped(out, code, '\'');
    buffer_append_char(out, '\'');
}

void rust_append_text(struct buffer *out, const char *name, const uint8_t *bytes, size_t size,
                      bool has_quotes)
{
    bool is_from_c = strcmp(name, "CStr") == 0;
    buffer_append_string(out, has_quotes ? "\"" : "");
    for (size_t done = 0, length; done < size; done += length ?: 1) {
        uint32_t code = 0;
        length = rust_decode_character(bytes + done, size - done, &code);
        if (length == 0 ||
            (is_from_c && (code < ' ' || code == 0x7f) && !strchr("\t\r\n", (int)code)))
            buffer_format(out, is_from_c ? "\\x%02x" : "\\x%02X", bytes[done]);
        else
            append_escaped(out, code, has_quotes ? '"' : 0);
    }
    buffer_append_string(out, has_quotes ? "\"" : "");
}

void rust_append_duration(struct buffer *out, uint64_t seconds, uint32_t nanoseconds)
{
    static const struct {
        const char *name;
        uint32_t nanoseconds;
    } units[] = {{"s", 1000000000}, {"ms", 1000000}, {"µs", 1000}, {"ns", 1}};
    size_t unit = 0;
    while (seconds == 0 && unit + 1 < COUNT_OF(units) && nanoseconds < units[unit].nanoseconds)
        unit++;
    uint32_t divisor = units[unit].nanoseconds, fraction = nanoseconds % divisor;
    buffer_format(out, "%" PRIu64 "%s", seconds + nanoseconds / divisor, fraction ? "." : "");
    for (divisor /= 10; fraction > 0; fraction %= divisor, divisor /= 10)
        buffer_append_char(out, (char)('0' + fraction / divisor));
    buffer_append_string(out, units[unit].name);
}
