/* The settings that are lists of kernel events: `hwprofile` and `ktrace`. */
#include <inttypes.h>
#include <string.h>

#include "collector/recording/settings_parser.h"
#include "collector/sources/kernel/counter_event.h"
#include "common/array.h"
#include "common/clock.h"
#include "common/units.h"

/* No kernel can interrupt a program after every few hundred cycles. */
enum { SMALLEST_HARDWARE_COUNT = 1000 };

static const uint64_t default_counter_interval_ns = 10 * NS_PER_MS;

/* Splits at commas and blanks, except between the slashes of `cpu/event=0x3c,umask=0/`. */
static void split_list(const char *text, string_array *items)
{
    while (*(text += strspn(text, ", \t"))) {
        size_t length = strcspn(text, ", \t");
        const char *opening = memchr(text, '/', length);
        const char *closing = opening ? strchr(opening + 1, '/') : NULL;
        if (closing && memchr(text, '=', length))
            length = (size_t)(closing - text) + strcspn(closing, ", \t");
        ARRAY_PUSH(items, string_copy_part(text, length));
        text += length;
    }
}

static void take_list(struct settings_parser *parser, string_array *items)
{
    for (const char *word; (word = settings_take_list_word(parser));)
        split_list(word, items);
}

static struct error *copy_event_name(char name[SETTINGS_EVENT_NAME_SIZE], const char *text)
{
    size_t length = strlen(text);
    if (length >= SETTINGS_EVENT_NAME_SIZE)
        return error_format("an event's name has at most %d characters",
                            SETTINGS_EVENT_NAME_SIZE - 1);
    memcpy(name, text, length + 1);
    return NULL;
}

static bool is_interval(const char *word)
{
    uint64_t interval_ns;
    return strchr("0123456789.-", word[0]) || settings_named_interval(word, &interval_ns);
}

static struct error *parse_interval(struct settings_counter *counter, const char *word,
                                    const struct notifier *notifier)
{
    if (settings_named_interval(word, &counter->interval_ns))
        return NULL;
    if (word[strspn(word, "0123456789")]) {
        TRY(units_parse_time(word, NS_PER_MS, NS_PER_MS, &counter->interval_ns));
        return counter->interval_ns ? NULL : error_format("the interval must be above zero");
    }
    uint64_t count;
    TRY(units_parse_count(word, 1, INT64_MAX, &count));
    if (count >= SMALLEST_HARDWARE_COUNT || !kernel_event_counts_quickly(counter->name)) {
        counter->interval_events = count;
        counter->interval_ns = 0;
        return NULL;
    }
    counter->interval_ns = count * NS_PER_MS;
    notifier_send(notifier, NOTICE_INFORMATION,
                  "%s is too small to be a count of %s, so it is taken as %s", word, counter->name,
                  units_format_time(counter->interval_ns).text);
    return NULL;
}

/* Naming a counter again changes its interval. */
static struct error *add_counter(struct settings *settings, const char *name,
                                 struct settings_counter **result)
{
    size_t index = 0;
    while (index < settings->counter_count && strcmp(settings->counters[index].name, name) != 0)
        index++;
    if (index == SETTINGS_MAX_COUNTERS)
        return error_format("at most %d counters can be profiled at once", SETTINGS_MAX_COUNTERS);
    settings->counter_count = MAX(settings->counter_count, index + 1);
    *result = &settings->counters[index];
    **result = (struct settings_counter){.interval_ns = default_counter_interval_ns};
    return copy_event_name((*result)->name, name);
}

static struct error *parse_counters(struct settings_parser *parser)
{
    CLEANUP(string_array_deinit) string_array items = {0};
    take_list(parser, &items);
    if (!items.count)
        return error_format("a counter is missing, as in `page-faults 100`; `collector hwprofile "
                            "list` shows those that work here");
    struct settings_counter *counter = NULL;
    ARRAY_FOREACH(item, &items) {
        if (!is_interval(*item)) {
            TRY(add_counter(parser->settings, *item, &counter));
            continue;
        }
        if (!counter)
            return error_format("the interval `%s` must follow the name of a counter", *item);
        TRY(error_prefix(parse_interval(counter, *item, parser->notifier), "%s", counter->name));
        counter = NULL;
    }
    parser->settings->kinds |= DATA_COUNTERS;
    return NULL;
}

static struct error *parse_hwprofile(struct settings_parser *parser)
{
    static const char choices[] = "on, off, list, counter or addcounter";
    struct settings *settings = parser->settings;
    const char *word;
    TRY(settings_take_word(parser, choices, &word));
    if (!strcasecmp(word, "counter")) {
        settings->counter_count = 0;
        return parse_counters(parser);
    }
    if (!strcasecmp(word, "addcounter"))
        return parse_counters(parser);
    bool is_on = !strcasecmp(word, "on");
    settings_set_kind(settings, DATA_COUNTERS, is_on);
    if (!is_on && strcasecmp(word, "off") != 0)
        return error_format("`%s` is not one of %s", word, choices);
    struct settings_counter *counter;
    if (is_on && !settings->counter_count)
        return add_counter(settings, "cycles", &counter);
    return NULL;
}

static struct error *parse_ktrace(struct settings_parser *parser)
{
    struct settings *settings = parser->settings;
    CLEANUP(string_array_deinit) string_array items = {0};
    take_list(parser, &items);
    if (!items.count)
        return error_format("an event, such as sched/sched_switch, or `off` is missing");
    if (items.count > SETTINGS_MAX_KTRACE_EVENTS)
        return error_format("at most %d events can be named; GROUP/* names a whole group",
                            SETTINGS_MAX_KTRACE_EVENTS);
    settings->ktrace_count = 0;
    bool is_off = items.count == 1 && !strcasecmp(items.items[0], "off");
    settings_set_kind(settings, DATA_TRACEPOINTS, !is_off);
    if (is_off)
        return NULL;
    ARRAY_FOREACH(item, &items)
        TRY(copy_event_name(settings->ktrace[settings->ktrace_count++], *item));
    return NULL;
}

static void describe_hwprofile(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "hwprofile %s\n", settings_describe_kind(settings, DATA_COUNTERS));
    for (size_t i = 0; i < settings->counter_count; i++) {
        const struct settings_counter *counter = &settings->counters[i];
        buffer_format(out, "hwprofile counter %s every ", counter->name);
        if (counter->interval_events)
            buffer_format(out, "%" PRIu64 " events\n", counter->interval_events);
        else
            buffer_format(out, "%s\n", units_format_time(counter->interval_ns).text);
    }
}

static void describe_ktrace(const struct settings *settings, struct buffer *out)
{
    buffer_append_string(out, settings->ktrace_count ? "ktrace" : "ktrace off");
    for (size_t i = 0; i < settings->ktrace_count; i++)
        buffer_format(out, " %s", settings->ktrace[i]);
    buffer_append_char(out, '\n');
}

static const struct setting_type hwprofile_setting = {
    "hwprofile",
    DATA_COUNTERS,
    parse_hwprofile,
    describe_hwprofile,
    .help = "hwprofile off|on|list        Counter profiling\n"
            "hwprofile counter|addcounter NAME [INTERVAL]...\n",
    .usage = "  -h NAME[,INTERVAL]... counters to profile, as in page-faults,100\n",
    .flags = {{"h", "off", "hwprofile off"},
              {"h", "on", "hwprofile on"},
              {"h", NULL, "hwprofile addcounter"}},
    .completions = {{"hwprofile", "on off list counter addcounter"}}};
REGISTRY_ADD(kind_settings, hwprofile_setting);

static const struct setting_type ktrace_setting = {
    "ktrace",
    DATA_TRACEPOINTS,
    parse_ktrace,
    describe_ktrace,
    .help = "ktrace off|EVENT...          Kernel events for the timeline\n",
    .usage = "",
    .completions = {{"ktrace", "off"}}};
REGISTRY_ADD(kind_settings, ktrace_setting);
