#include "debugger/values/format_printf.h"

#include "common/text.h"
#include "debugger/values/arithmetic.h"
#include "debugger/values/declaration.h"
#include "debugger/values/value_text.h"

#include <inttypes.h>

enum { WIDEST_FIELD = 10000, NOT_GIVEN = -1, FROM_ARGUMENT = -2 };

struct printf_conversion {
    const char *start, *end; /* in the format */
    char flags[8];
    int width, precision;
    unsigned bits; /* that the length modifier asks for, or 0 */
    char letter;
};

static int read_size(const char **at)
{
    size_t length = strspn(*at, "0123456789");
    int size = **at == '*' ? FROM_ARGUMENT
               : length    ? (int)MIN(strtoull(*at, NULL, 10), WIDEST_FIELD + 1)
                           : NOT_GIVEN;
    *at += length ?: size == FROM_ARGUMENT;
    return size;
}

static unsigned read_length(const char **at)
{
    const char *start = *at;
    if (!*start || !strchr("hlLqjzt", *start))
        return 0;
    bool is_doubled = strchr("hl", *start) && start[1] == *start;
    *at += 1 + is_doubled;
    return *start != 'h' ? 64 : is_doubled ? 8 : 16;
}

static void add_flag(struct printf_conversion *conversion, char flag)
{
    if (!strchr(conversion->flags, flag))
        conversion->flags[strlen(conversion->flags)] = flag;
}

static struct error *parse_conversion(const char *start, struct printf_conversion *result)
{
    const char *at = start + 1;
    *result = (struct printf_conversion){.start = start, .precision = NOT_GIVEN};
    for (; *at && strchr("-+ #0'", *at); at++)
        add_flag(result, *at);
    result->width = read_size(&at);
    if (*at == '.') {
        at++;
        int precision = read_size(&at);
        result->precision = precision == NOT_GIVEN ? 0 : precision;
    }
    result->bits = read_length(&at);
    result->letter = *at;
    result->end = at + (*at != '\0');
    if (!*at || !strchr("diouxXbBcspfFeEgGaA", *at))
        return error_of_kind(ERROR_USAGE,
                             "%.*s is not a conversion that printf takes; %%%% is a percent sign",
                             (int)(result->end - start), start);
    return NULL;
}

static struct error *need_number(struct value *value, bool takes_real)
{
    struct type *type = value->type;
    if (type_bare(type)->kind == TYPE_FLOAT && !takes_real)
        return error_format("an integer is needed, not a %s; use %%g, or cast it",
                            declaration_name(type));
    TRY(arithmetic_load(value));
    if (takes_real && !type_is_arithmetic(value->type))
        return error_format("a number is needed, not a value of type %s", declaration_name(type));
    return NULL;
}

static void append_padded(struct buffer *out, const struct printf_conversion *conversion,
                          const struct buffer *text)
{
    AUTO_BUFFER struct buffer safe = {0};
    for (const char *at = buffer_string(text), *end = at + text->size; at < end; at++) {
        AUTO_FREE char *part = string_copy_part(at, strcspn(at, "\n\t"));
        text_append_safe(&safe, part);
        at += strlen(part);
        if (at < end && *at)
            buffer_append_char(&safe, *at);
        else if (at < end)
            buffer_append_string(&safe, "\\x00");
    }
    buffer_format(out, strchr(conversion->flags, '-') ? "%-*s" : "%*s", MAX(conversion->width, 0),
                  buffer_string(&safe));
}

static struct error *append_text(struct buffer *out, const struct printf_conversion *conversion,
                                 struct value value)
{
    AUTO_BUFFER struct buffer text = {0};
    char letter = conversion->letter;
    bool is_wide = conversion->bits == 64;
    uint64_t number = 1;
    if (letter != 's' || type_bare(value.type)->kind == TYPE_POINTER) {
        TRY(need_number(&value, false));
        TRY(value_as_integer(&value, &number));
    }
    if (letter == 'c' && !(is_wide && text_append_character(&text, (wchar_t)number)))
        buffer_append_char(&text, (char)number);
    else if (letter != 'c' && number == 0)
        buffer_append_string(&text, letter == 'p' ? "(nil)" : "(null)");
    else if (letter == 'p')
        buffer_format(&text, "0x%" PRIx64, number);
    else if (letter == 's')
        TRY(value_text(&value, is_wide,
                       conversion->precision < 0 ? SIZE_MAX : (size_t)conversion->precision,
                       &text));
    append_padded(out, conversion, &text);
    return NULL;
}

/* Without a length modifier a wide value is shown whole, where C would cut it to an int. */
static struct error *append_number(struct buffer *out, const struct printf_conversion *conversion,
                                   struct value value)
{
    bool is_real = strchr("fFeEgGaA", conversion->letter);
    bool is_signed = strchr("di", conversion->letter);
    int width = MAX(conversion->width, 0);
    long double real;
    __int128 integer;
    TRY(need_number(&value, is_real));
    TRY(value_real(&value, &real));
    TRY(value_integer(&value, &integer));
    size_t size = type_size(value.type);
    AUTO_FREE char *format = string_format("%%%s*.*%s%c", conversion->flags,
                                           !is_real                ? "ll"
                                           : size > sizeof(double) ? "L"
                                                                   : "",
                                           conversion->letter);
    if (is_real && size > sizeof(double))
        buffer_format(out, format, width, conversion->precision, real);
    else if (is_real)
        buffer_format(out, format, width, conversion->precision, (double)real);
    else if (size > sizeof(uint64_t) && integer != number_extend(integer, 64, is_signed))
        return error_format("the number has over 64 bits; `print` shows it");
    else
        buffer_format(out, format, width, conversion->precision,
                      (long long)number_extend(integer,
                                               conversion->bits
                                                   ?: size > sizeof(int) ? 64
                                                                         : 32,
                                               is_signed));
    return NULL;
}

/* Takes the argument of a `*`. */
static struct error *take_size(const struct printf_arguments *arguments, size_t *index, int *size)
{
    struct value value;
    __int128 number;
    TRY(arguments->get(arguments->data, (*index)++, &value));
    TRY(need_number(&value, false));
    TRY(value_integer(&value, &number));
    *size = (int)MAX(MIN(number, INT32_MAX), -INT32_MAX);
    return NULL;
}

static struct error *convert(struct buffer *out, struct printf_conversion conversion,
                             const struct printf_arguments *arguments, size_t *index)
{
    struct value value;
    if (conversion.width == FROM_ARGUMENT) {
        TRY(take_size(arguments, index, &conversion.width));
        if (conversion.width < 0)
            add_flag(&conversion, '-');
        conversion.width = abs(conversion.width);
    }
    bool has_free_precision = conversion.precision == FROM_ARGUMENT && conversion.letter == 's';
    if (conversion.precision == FROM_ARGUMENT)
        TRY(take_size(arguments, index, &conversion.precision));
    if (conversion.width > WIDEST_FIELD ||
        (conversion.precision > WIDEST_FIELD && !has_free_precision))
        return error_format("a width or precision can be at most %d", WIDEST_FIELD);
    TRY(arguments->get(arguments->data, (*index)++, &value));
    return error_prefix(strchr("csp", conversion.letter) ? append_text(out, &conversion, value)
                                                         : append_number(out, &conversion, value),
                        "argument %zu, for %.*s", *index, (int)(conversion.end - conversion.start),
                        conversion.start);
}

/* Counts the arguments in `*used`. Without `arguments` it converts nothing. */
static struct error *walk(struct buffer *out, const char *format,
                          const struct printf_arguments *arguments, size_t *used)
{
    for (*used = 0; *format;) {
        struct printf_conversion conversion;
        if (*format != '%' || format[1] == '%') {
            if (arguments)
                buffer_append_char(out, *format);
            format += 1 + (*format == '%');
            continue;
        }
        TRY(parse_conversion(format, &conversion));
        format = conversion.end;
        if (arguments)
            TRY(convert(out, conversion, arguments, used));
        else
            *used +=
                1 + (conversion.width == FROM_ARGUMENT) + (conversion.precision == FROM_ARGUMENT);
    }
    return NULL;
}

struct error *format_printf(struct buffer *out, const char *format,
                            const struct printf_arguments *arguments)
{
    size_t used;
    TRY(walk(out, format, NULL, &used));
    if (used != arguments->count)
        return error_of_kind(ERROR_USAGE, "the format takes %zu argument%s, not %zu", used,
                             used == 1 ? "" : "s", arguments->count);
    return arguments->get ? walk(out, format, arguments, &used) : NULL;
}
