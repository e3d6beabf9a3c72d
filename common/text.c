#include "common/text.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* Output is UTF-8 whatever the user's locale is. glibc has had C.UTF-8 built in since 2.35. */
static locale_t use_utf8(void)
{
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return uselocale(utf8);
}

static size_t printable_ascii_length(const char *text)
{
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~')
        length++;
    return length;
}

/* The bytes of the harmless character at `text`, or 0. */
static size_t decode_printable(const char *text, wchar_t *character)
{
    locale_t previous = use_utf8();
    size_t length = mbrtowc(character, text, strnlen(text, 4), &(mbstate_t){0});
    bool printable = length <= 4 && iswprint(*character);
    uselocale(previous);
    if (!printable)
        return 0;
    bool reorders = (*character >= 0x202a && *character <= 0x202e) ||
                    (*character >= 0x2066 && *character <= 0x2069);
    return reorders ? 0 : length;
}

void text_append_safe(struct buffer *out, const char *text)
{
    while (*text) {
        wchar_t character;
        size_t length = printable_ascii_length(text);
        if (!length)
            length = decode_printable(text, &character);
        if (length)
            buffer_append(out, text, length);
        else
            buffer_format(out, "\\x%02x", (unsigned char)*text);
        text += MAX(length, 1);
    }
}

char *text_safe(const char *text)
{
    struct buffer out = {0};
    text_append_safe(&out, text);
    return buffer_take(&out);
}

size_t text_width(const char *text)
{
    size_t length = printable_ascii_length(text);
    if (!text[length])
        return length;
    length = strlen(text);
    AUTO_FREE wchar_t *wide = memory_allocate_array(length + 1, sizeof *wide);
    locale_t previous = use_utf8();
    int width = mbstowcs(wide, text, length) <= length ? wcswidth(wide, length) : -1;
    uselocale(previous);
    return width < 0 ? length : (size_t)width;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_is_number(const char *text)
{
    return *text && text[strspn(text, "0123456789")] == '\0';
}

size_t text_distance(const char *a, const char *b)
{
    size_t a_length = strlen(a), columns = strlen(b) + 1;
    AUTO_FREE size_t *rows = memory_allocate_array(3 * columns, sizeof *rows);
    for (size_t j = 0; j < columns; j++)
        rows[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows + i % 3 * columns, *above = rows + (i + 2) % 3 * columns;
        size_t *two_above = rows + (i + 1) % 3 * columns;
        row[0] = i;
        for (size_t j = 1; j < columns; j++) {
            row[j] = MIN(MIN(row[j - 1], above[j]) + 1, above[j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3 * columns + columns - 1];
}
