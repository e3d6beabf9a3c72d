/* Durations, points in time, and the calendar. */
#include "debugger/library/std.h"

#include "common/text.h"
#include "debugger/values/arithmetic.h"

#include <inttypes.h>
#include <time.h>

enum { SECONDS_PER_DAY = 86400 };

/* The length of a tick in seconds. */
struct tick_period {
    uint64_t numerator, denominator;
};

static bool read_period(struct type *duration, struct tick_period *period)
{
    const char *ratio = template_argument_text(duration, 1);
    if (!std_name_is(ratio, "ratio"))
        return false;
    char *end;
    period->numerator = strtoull(strchr(ratio, '<') ? strchr(ratio, '<') + 1 : "", &end, 10);
    end += strcspn(end, ",>");
    period->denominator = *end == ',' ? strtoull(end + 1, NULL, 10) : 1;
    return period->numerator && period->denominator;
}

/* The decimals that show one tick exactly, or else 6. */
static int decimals_of(struct tick_period period, uint64_t *power)
{
    int decimals = 0;
    for (*power = 1; decimals <= 18 && *power % period.denominator != 0; decimals++)
        *power *= 10;
    if (decimals <= 18)
        return decimals;
    *power = 1000000;
    return 6;
}

static bool summarize_duration(struct viewed *viewed, struct value *result)
{
    *result = std_member(viewed, "__r|__rep_");
    return read_period(viewed->object.type, &(struct tick_period){0});
}

static void write_duration(struct viewed *viewed, const struct value_writer *writer)
{
    static const struct {
        struct tick_period period;
        const char *unit;
    } units[] = {
        {{1, 1000000000}, "ns"},   {{1, 1000000}, "us"},
        {{1, 1000}, "ms"},         {{1, 1}, "s"},
        {{60, 1}, "min"},          {{3600, 1}, "h"},
        {{86400, 1}, "d"},         {{604800, 1}, " weeks"},
        {{2629746, 1}, " months"}, {{31556952, 1}, " years"},
    };
    struct tick_period period = {1, 1};
    struct value ticks = viewed->summary;
    read_period(viewed->object.type, &period);
    if (value_view_fail(viewed, arithmetic_unary(OPERATOR_ADD, &ticks))) {
        writer->write(writer, &viewed->summary);
        return;
    }
    writer->write(writer, &ticks);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (memcmp(&units[i].period, &period, sizeof period) == 0) {
            buffer_append_string(writer->out, units[i].unit);
            return;
        }
    }
    buffer_format(writer->out, "[%" PRIu64, period.numerator);
    if (period.denominator != 1)
        buffer_format(writer->out, "/%" PRIu64, period.denominator);
    buffer_append_string(writer->out, "]s");
}

/* Compares two durations, or two points of one clock, whose ticks are whole numbers. */
static struct error *compare_ticks(struct viewed *viewed, struct view_call *call)
{
    struct value sides[] = {viewed->object, *call->arguments};
    struct tick_period periods[2];
    __int128 ticks[2];
    if (value_view_of_type(sides[1].type) != viewed->view)
        return NULL;
    for (size_t i = 0; i < 2; i++) {
        std_find(&sides[i], "__d", &sides[i]);
        if (!read_period(sides[i].type, &periods[i]) || !std_first_scalar(&sides[i], &sides[i]) ||
            !type_is_integral(sides[i].type))
            return NULL;
        TRY(value_integer(&sides[i], &ticks[i]));
    }
    for (size_t i = 0; i < 2; i++)
        if (__builtin_mul_overflow(ticks[i], periods[i].numerator, &ticks[i]) ||
            __builtin_mul_overflow(ticks[i], periods[!i].denominator, &ticks[i]))
            return NULL;
    return view_call_answer_order(call, viewed, COMPARE(ticks[0], ticks[1]));
}

static struct error *ticks_method(struct viewed *viewed, struct view_call *call)
{
    if (view_call_is(call, viewed->view->data, 0))
        return view_call_answer(call, viewed->summary);
    return view_call_is_comparison(call) ? compare_ticks(viewed, call) : NULL;
}

static bool summarize_time_point(struct viewed *viewed, struct value *result)
{
    *result = std_member(viewed, "__d");
    return template_argument_text(viewed->object.type, 0);
}

static const struct calendar_clock {
    const char *names;
    int64_t epoch; /* in seconds after the start of 1970 */
    const char *zone;
} calendar_clocks[] = {
    {"chrono::system_clock filesystem::_FilesystemClock", 0, " UTC"},
    {"filesystem::__file_clock", 6437664000, " UTC"},
    {"chrono::local_t", 0, " local"},
};

static bool write_date(const struct value *duration, const struct calendar_clock *clock,
                       struct buffer *out)
{
    struct tick_period period;
    struct value count;
    __int128 ticks;
    if (!read_period(duration->type, &period) || !std_first_scalar(duration, &count) ||
        !type_is_integral(count.type) || error_occurred(value_integer(&count, &ticks)) ||
        __builtin_mul_overflow(ticks, period.numerator, &ticks))
        return false;
    __int128 rest = (ticks % period.denominator + period.denominator) % period.denominator;
    __int128 seconds = ticks / period.denominator - (ticks < 0 && rest);
    struct tm date;
    if (seconds < INT64_MIN / 2 || seconds > INT64_MAX / 2 ||
        !gmtime_r(&(time_t){(time_t)seconds + clock->epoch}, &date))
        return false;
    buffer_format(out, "%04ld-%02d-%02d", date.tm_year + 1900L, date.tm_mon + 1, date.tm_mday);
    if (period.denominator == 1 && period.numerator % SECONDS_PER_DAY == 0)
        return true;
    uint64_t power;
    int decimals = decimals_of(period, &power);
    buffer_format(out, " %02d:%02d:%02d", date.tm_hour, date.tm_min, date.tm_sec);
    if (decimals > 0)
        buffer_format(out, ".%0*" PRIu64, decimals, (uint64_t)(rest * power / period.denominator));
    buffer_append_string(out, clock->zone);
    return true;
}

static void write_time_point(struct viewed *viewed, const struct value_writer *writer)
{
    const char *clock = template_argument_text(viewed->object.type, 0);
    for (size_t i = 0; i < COUNT_OF(calendar_clocks); i++)
        if (std_name_is(clock, calendar_clocks[i].names) &&
            write_date(&viewed->summary, &calendar_clocks[i], writer->out))
            return;
    AUTO_FREE char *name = string_copy_part(clock, template_argument_length(clock));
    writer->write(writer, &viewed->summary);
    buffer_append_string(writer->out, " since the epoch of ");
    text_append_safe(writer->out, strrchr(name, ':') ? strrchr(name, ':') + 1 : name);
}

/* A class of the calendar is a number, or is made of other such classes in the order in which they
 * are written. Its members are its children. */
static bool open_calendar(struct viewed *viewed)
{
    uint8_t bytes[64];
    uint64_t size = type_size(viewed->object.type);
    viewed->lists_members = true;
    if (!std_first_scalar(&viewed->object, &viewed->summary))
        return false;
    if (viewed->object.place == VALUE_IN_MEMORY || value_problem(&viewed->object))
        value_view_fail(viewed, value_read(&viewed->object, bytes, MIN(size, sizeof bytes)));
    return true;
}

static void write_number(struct viewed *viewed, const struct value *part, struct buffer *out)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    static const char *const days[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};
    struct value scalar = *part;
    std_first_scalar(part, &scalar);
    int64_t number = (int64_t)std_read(viewed, &scalar);
    if (viewed->problem)
        buffer_format(out, "<%s>", TAKE(viewed->problem));
    else if (std_is(part->type, "chrono::month") && number >= 1 && number <= 12)
        buffer_append_string(out, months[number - 1]);
    else if (std_is(part->type, "chrono::weekday") && number >= 0 && number <= 6)
        buffer_append_string(out, days[number]);
    else
        buffer_format(out, type_is_scalar(part->type) ? "[%" PRId64 "]" : "%" PRId64, number);
}

static void write_parts(struct viewed *viewed, const struct value *whole, unsigned depth,
                        struct buffer *out)
{
    if (type_is_scalar(whole->type) || depth > 3 ||
        std_is(whole->type, "chrono::day chrono::month chrono::year chrono::weekday")) {
        write_number(viewed, whole, out);
        return;
    }
    size_t start = out->size;
    ARRAY_FOREACH(member, type_members(whole->type)) {
        struct value part = value_part(whole, member->type, member->bit_offset / 8);
        if (member->is_static)
            continue;
        buffer_append_string(out, out->size > start && !type_is_scalar(part.type) ? "/" : "");
        write_parts(viewed, &part, depth + 1, out);
    }
    if (std_is(whole->type, "chrono::weekday_last"))
        buffer_append_string(out, "[last]");
    if (std_is(whole->type, "chrono::month_day_last"))
        buffer_append_string(out, "/last");
}

static void write_calendar(struct viewed *viewed, const struct value_writer *writer)
{
    write_parts(viewed, &viewed->object, 0, writer->out);
}

static int64_t number_of(struct viewed *viewed, const char *paths)
{
    struct value member = std_member(viewed, paths);
    return std_first_scalar(&member, &member) ? (int64_t)std_read(viewed, &member) : 0;
}

static void write_year_month_day(struct viewed *viewed, const struct value_writer *writer)
{
    int64_t year = number_of(viewed, "_M_y|__y"), month = number_of(viewed, "_M_m|__m");
    int64_t day = number_of(viewed, "_M_d|__d");
    if (std_require(viewed, true))
        buffer_format(writer->out, "%04" PRId64 "-%02" PRId64 "-%02" PRId64, year, month, day);
}

static void write_time_of_day(struct viewed *viewed, const struct value_writer *writer)
{
    struct tick_period period;
    struct type *duration = template_argument_type(viewed->object.type, 0);
    struct type *ticks = duration ? template_argument_type(duration, 0) : NULL;
    bool is_negative = number_of(viewed, "_M_is_neg|__is_neg");
    int64_t hours = number_of(viewed, "_M_h|__h"), minutes = number_of(viewed, "_M_m|__m");
    int64_t seconds = number_of(viewed, "_M_s|__s"), rest = number_of(viewed, "_M_ss|__f");
    if (!ticks || !type_is_integral(ticks) || !read_period(duration, &period) ||
        !std_require(viewed, true))
        return;
    int decimals = decimals_of(period, &(uint64_t){0});
    buffer_format(writer->out, "%s%02" PRId64 ":%02" PRId64 ":%02" PRId64, is_negative ? "-" : "",
                  hours, minutes, seconds);
    if (decimals > 0)
        buffer_format(writer->out, ".%0*" PRId64, decimals, rest);
}

static bool find_part(const struct value *whole, const char *name, unsigned depth,
                      struct value *result)
{
    ARRAY_FOREACH(member, type_members(whole->type)) {
        struct value part = value_part(whole, member->type, member->bit_offset / 8);
        *result = part;
        if (!member->is_static &&
            (std_is(part.type, name) || (depth < 3 && find_part(&part, name, depth + 1, result))))
            return true;
    }
    return false;
}

/* Each part has a method that is named after its class. */
static struct error *calendar_method(struct viewed *viewed, struct view_call *call)
{
    AUTO_FREE char *name = string_format("chrono::%s", call->name);
    if (view_call_is(call, "c_encoding", 0))
        return view_call_answer(call, viewed->summary)
                   ?: arithmetic_unary(OPERATOR_ADD, &call->result);
    if (view_call_is(call, "year month day weekday weekday_indexed weekday_last month_day_last", 0))
        call->is_answered = find_part(&viewed->object, name, 0, &call->result);
    return NULL;
}

/* A year, month or day converts to its number. */
static bool summarize_number(struct viewed *viewed, struct value *result)
{
    if (!std_first_scalar(&viewed->object, result))
        return false;
    value_view_fail(viewed, arithmetic_unary(OPERATOR_ADD, result));
    return true;
}

#define CALENDAR(write)                                                                            \
    VALUE_VIEW_RECORD, .child_count = open_calendar, .text = write, .method = calendar_method

static const struct std_class classes[] = {
    {"chrono::duration", .view = {VALUE_VIEW_RECORD, "count", .summary = summarize_duration,
                                  .text = write_duration, .method = ticks_method}},
    {"chrono::time_point",
     .view = {VALUE_VIEW_RECORD, "time_since_epoch", .summary = summarize_time_point,
              .text = write_time_point, .method = ticks_method}},
    {"chrono::day chrono::month chrono::year",
     .view = {VALUE_VIEW_WRAPPER, .summary = summarize_number, .text = write_calendar}},
    {"chrono::year_month_day", .view = {CALENDAR(write_year_month_day)}},
    {"chrono::hh_mm_ss", .view = {CALENDAR(write_time_of_day)}},
    {"chrono::weekday chrono::weekday_indexed chrono::weekday_last chrono::month_day "
     "chrono::month_day_last chrono::month_weekday chrono::month_weekday_last chrono::year_month "
     "chrono::year_month_day_last chrono::year_month_weekday chrono::year_month_weekday_last",
     .view = {CALENDAR(write_calendar)}},
};
STD_CLASSES(classes);
