#include "common/units.h"

#include "common/clock.h"
#include "common/macros.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

struct unit {
    const char *name;
    uint64_t factor;
};

struct error *units_parse_count(const char *text, uint64_t lowest, uint64_t highest,
                                uint64_t *count)
{
    if (!text_is_number(text))
        return error_of_kind(ERROR_USAGE, "'%s' is not a whole number", text);
    errno = 0;
    uint64_t value = strtoull(text, NULL, 10);
    if (value < lowest)
        return error_of_kind(ERROR_USAGE, "%s is too small; the least is %" PRIu64, text, lowest);
    if (errno || value > highest)
        return error_of_kind(ERROR_USAGE, "%s is too large; the most is %" PRIu64, text, highest);
    *count = value;
    return NULL;
}

/* Reads the digits itself: strtod follows the locale, and takes signs, hexadecimal and "nan". */
static const char *parse_decimal(const char *text, long double *number)
{
    size_t whole = strspn(text, DIGITS);
    size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
    const char *end = text + whole + (text[whole] == '.') + fraction;
    *number = 0;
    for (const char *digit = text; digit < end; digit++)
        if (*digit != '.')
            *number = *number * 10 + (*digit - '0');
    *number /= powl(10, fraction);
    return whole + fraction ? end + strspn(end, " ") : NULL;
}

static struct error *parse_quantity(const char *text, const struct unit *units, size_t unit_count,
                                    const char *expected, uint64_t *result)
{
    long double number;
    const char *name = parse_decimal(text, &number);
    for (size_t i = 0; name && i < unit_count; i++) {
        if (!units[i].factor || strcasecmp(name, units[i].name) != 0)
            continue;
        number = roundl(number * units[i].factor);
        if (!(number <= INT64_MAX))
            return error_of_kind(ERROR_USAGE, "%s is too large", text);
        *result = (uint64_t)number;
        return NULL;
    }
    return error_of_kind(ERROR_USAGE, "'%s' is not %s", text, expected);
}

struct error *units_parse_time(const char *text, uint64_t bare_ns, uint64_t m_ns, uint64_t *time_ns)
{
    const struct unit units[] = {{"", bare_ns},          {"m", m_ns},           {"ns", 1},
                                 {"u", NS_PER_US},       {"us", NS_PER_US},     {"µs", NS_PER_US},
                                 {"ms", NS_PER_MS},      {"s", NS_PER_S},       {"sec", NS_PER_S},
                                 {"min", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}};
    return parse_quantity(text, units, COUNT_OF(units),
                          "a time; give a number with us, ms, s or min, such as 10ms", time_ns);
}

struct error *units_parse_size(const char *text, uint64_t bare_bytes, uint64_t *bytes)
{
    const uint64_t terabyte = GIGABYTE * KILOBYTE;
    const struct unit units[] = {
        {"", bare_bytes},  {"b", 1},         {"k", KILOBYTE},   {"kb", KILOBYTE}, {"kib", KILOBYTE},
        {"m", MEGABYTE},   {"mb", MEGABYTE}, {"mib", MEGABYTE}, {"g", GIGABYTE},  {"gb", GIGABYTE},
        {"gib", GIGABYTE}, {"t", terabyte},  {"tb", terabyte},  {"tib", terabyte}};
    return parse_quantity(text, units, COUNT_OF(units),
                          "a size; give a number with KB, MB or GB, such as 100MB", bytes);
}

/* `units` ascends. Four significant digits at most, and no trailing zeros. */
static struct units_text format_quantity(uint64_t value, const struct unit *units, size_t count)
{
    while (count > 1 && value < units[count - 1].factor)
        count--;
    const struct unit *unit = &units[count - 1];
    double number = (double)value / (double)unit->factor;
    struct units_text result;
    snprintf(result.text, sizeof result.text, number < 1000 ? "%.4g %s" : "%.0f %s", number,
             unit->name);
    return result;
}

struct units_text units_format_time(uint64_t time_ns)
{
    static const struct unit units[] = {
        {"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}};
    return time_ns ? format_quantity(time_ns, units, COUNT_OF(units)) : (struct units_text){"0 s"};
}

struct units_text units_format_size(uint64_t bytes)
{
    static const struct unit units[] = {
        {"B", 1}, {"KB", KILOBYTE}, {"MB", MEGABYTE}, {"GB", GIGABYTE}};
    return format_quantity(bytes, units, COUNT_OF(units));
}
