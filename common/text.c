#include "common/text.h"

#include <limits.h>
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

void text_append_safe_lines(struct buffer *out, const char *text)
{
    while (*text) {
        AUTO_FREE char *part = string_copy_part(text, strcspn(text, "\n\t"));
        text_append_safe(out, part);
        text += strlen(part);
        if (*text)
            buffer_append_char(out, *text++);
    }
}

char *text_safe(const char *text)
{
    struct buffer out = {0};
    text_append_safe(&out, text);
    return buffer_take(&out);
}

bool text_append_character(struct buffer *out, wchar_t character)
{
    enum { LAST_CODE_POINT = 0x10ffff };
    char bytes[MB_LEN_MAX];
    locale_t previous = use_utf8();
    size_t length = wcrtomb(bytes, character, &(mbstate_t){0});
    uselocale(previous);
    if (length == (size_t)-1 || character > LAST_CODE_POINT)
        return false;
    buffer_append(out, bytes, length);
    return true;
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

char *text_lower_case(const char *text)
{
    char *copy = string_copy_part(text, strlen(text));
    for (char *at = copy; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
    return copy;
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

int text_compare_items(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

size_t text_blank_length(const char *text)
{
    if (text[0] == '\xc2' && text[1] == '\xa0')
        return 2;
    return *text == ' ' || *text == '\t' || *text == '\f' || *text == '\v';
}

char *text_trim(char *text)
{
    while (text_blank_length(text))
        text += text_blank_length(text);

    char *end = text;
    for (char *at = text; *at;) {
        size_t blank = text_blank_length(at);

        at += blank ?: 1;
        end = blank ? end : at;
    }
    *end = '\0';
    return text;
}

size_t text_unnested_length(const char *text, const char *stops)
{
    const char *at = text;
    int depth = 0;
    for (char quote = 0; *at && (quote || depth > 0 || !strchr(stops, *at)); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (quote)
            quote = *at == quote ? 0 : quote;
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else
            depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    }
    return (size_t)(at - text);
}

const char *text_skip_byte_order_mark(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return text_starts_with(text, mark) ? text + strlen(mark) : text;
}

size_t text_take_line(const char **text)
{
    size_t length = strcspn(*text, "\r\n");
    *text += length;
    *text += **text == '\r';
    *text += **text == '\n';
    return length;
}
