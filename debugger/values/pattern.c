#include "debugger/values/pattern.h"

#include "debugger/values/literal.h"
#include "debugger/values/number.h"

#include <inttypes.h>

struct pattern_conversion {
    const char *start, *end; /* in the pattern */
    int prefix_length;       /* of the percent sign, flags, width and precision */
    char letter;
};

static const char *find_percent(const char *text)
{
    while ((text = strchr(text, '%')) && text[1] == '%')
        text += 2;
    return text;
}

static bool parse(const char *pattern, struct pattern_conversion *result)
{
    enum { MAX_DIGITS = 3 };
    result->start = find_percent(pattern);
    if (!result->start)
        return false;
    const char *next = result->start + 1;
    next += strspn(next, "-+ #0");
    next += MIN(strspn(next, "0123456789"), MAX_DIGITS);
    if (*next == '.')
        next += 1 + MIN(strspn(next + 1, "0123456789"), MAX_DIGITS);
    result->prefix_length = (int)(next - result->start);
    next += strspn(next, "hlLzjt");
    result->letter = *next;
    result->end = next + 1;
    return *next && strchr("diuoxXbcspfFeEgGaA", *next) && !find_percent(result->end);
}

struct error *pattern_check(const char *pattern)
{
    struct pattern_conversion conversion;
    if (!parse(pattern, &conversion))
        return error_of_kind(
            ERROR_USAGE, "bad format \"%s\": give one conversion, such as %%x, %%08b, %%.2f or %%s",
            pattern);
    return NULL;
}

bool pattern_is_for_strings(const char *pattern)
{
    struct pattern_conversion conversion;
    return parse(pattern, &conversion) && conversion.letter == 's';
}

static void append_plain(struct buffer *out, const char *text, const char *end)
{
    for (; text < end; text += 1 + (*text == '%'))
        buffer_append_char(out, *text);
}

static struct error *text_of(const struct value *value, char letter, size_t max_string,
                             struct buffer *text)
{
    uint64_t number;
    if (type_bare(value->type)->is_counted && type_size(value->type) == 0)
        return NULL; /* An empty container may have no address. */
    const struct type *type = type_bare(value->type);
    bool has_no_address =
        type->kind == TYPE_ARRAY && error_occurred(value_as_integer(value, &number));
    if (letter == 's' && (type->is_string || has_no_address)) {
        size_t length = MIN(type_size(value->type), max_string);
        AUTO_FREE char *characters = memory_allocate(length);
        TRY(value_read(value, characters, length));
        size_t shown = type->is_string ? length : strnlen(characters, length);
        literal_append_text(text, characters, shown, 1, 0);
        buffer_append_string(text, shown == length && length < type_size(value->type) ? "..." : "");
        return NULL;
    }
    TRY(value_as_integer(value, &number));
    if (letter == 'c')
        literal_append_text(text, &number, 1, 1, 0);
    else if (letter == 'p')
        buffer_format(text, "0x%" PRIx64, number);
    else if (!literal_append_string_at(text, value->context->process, number, 1, max_string, 0))
        return error_of_kind(ERROR_UNAVAILABLE, "cannot access address 0x%" PRIx64, number);
    return NULL;
}

static struct error *append_converted(struct buffer *out,
                                      const struct pattern_conversion *conversion,
                                      const struct value *value, size_t max_string)
{
    char letter = conversion->letter;
    bool is_text = strchr("csp", letter), is_real = strchr("fFeEgGaA", letter);
    AUTO_FREE char *format = string_format("%.*s%s%c", conversion->prefix_length, conversion->start,
                                           is_text   ? ""
                                           : is_real ? "L"
                                                     : "ll",
                                           is_text ? 's' : letter);
    if (is_text) {
        AUTO_BUFFER struct buffer text = {0};
        TRY(text_of(value, letter, max_string, &text));
        buffer_format(out, format, buffer_string(&text));
    } else if (is_real) {
        long double real;
        TRY(value_real(value, &real));
        buffer_format(out, format, real);
    } else {
        __int128 integer;
        TRY(value_integer(value, &integer));
        bool is_signed = letter == 'd' || letter == 'i';
        if (!is_signed)
            integer = number_extend(integer, type_size(value->type) * 8, false);
        if (type_size(value->type) > sizeof(long long) &&
            integer != number_extend(integer, 64, is_signed))
            return error_format("too wide for a format");
        buffer_format(out, format, (long long)integer);
    }
    return NULL;
}

struct error *pattern_append(struct buffer *out, const char *pattern, const struct value *value,
                             size_t max_string)
{
    struct pattern_conversion conversion;
    if (!parse(pattern, &conversion))
        return pattern_check(pattern);
    append_plain(out, pattern, conversion.start);
    TRY(append_converted(out, &conversion, value, max_string));
    append_plain(out, conversion.end, pattern + strlen(pattern));
    return NULL;
}
