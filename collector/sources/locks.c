/* Lock tracing: its setting, and what the library is told. */
#include "collector/recording/recording.h"
#include "collector/recording/settings_parser.h"
#include "common/clock.h"
#include "common/units.h"

static struct units_text describe_threshold(const struct settings *settings)
{
    if (settings->sync_calibrate)
        return (struct units_text){"calibrate"};
    return settings->sync_threshold_ns ? units_format_time(settings->sync_threshold_ns)
                                       : (struct units_text){"all"};
}

static struct error *parse_synctrace(struct settings_parser *parser)
{
    enum { OFF, ON, THRESHOLD };
    static const char *const names[] = {"off", "on", "threshold", NULL};
    struct settings *settings = parser->settings;
    int choice;
    TRY(settings_take_choice(parser, names, &choice));
    if (choice != THRESHOLD) {
        settings_set_kind(settings, DATA_LOCKS, choice == ON);
        return NULL;
    }
    AUTO_FREE char *text = NULL;
    TRY(settings_take_quantity(parser, "microseconds, a time such as 1ms, calibrate or all",
                               &text));
    settings->sync_calibrate = !strcasecmp(text, "calibrate") || !strcasecmp(text, "on");
    if (!strcasecmp(text, "all"))
        settings->sync_threshold_ns = 0;
    else if (!settings->sync_calibrate)
        TRY(units_parse_time(text, NS_PER_US, NS_PER_MS, &settings->sync_threshold_ns));
    notifier_send(
        parser->notifier, NOTICE_PROGRESS, "Lock wait threshold: %s%s",
        describe_threshold(settings).text,
        settings->kinds & DATA_LOCKS ? "" : " (`collector synctrace on` starts tracing waits)");
    return NULL;
}

static void describe_synctrace(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "synctrace %s\nsynctrace threshold %s\n",
                  settings_describe_kind(settings, DATA_LOCKS), describe_threshold(settings).text);
}

static const struct setting_type synctrace_setting = {
    "synctrace",
    DATA_LOCKS,
    parse_synctrace,
    describe_synctrace,
    .help = "synctrace off|on             Waits on locks\n"
            "synctrace threshold 100|MICROSECONDS|calibrate|all\n",
    .usage = "  -s MICROSECONDS|calibrate|all|on|off\n"
             "                        lock waits longer than this\n",
    .flags = {{"s", "off", "synctrace off"}, {"s", NULL, "synctrace on synctrace threshold"}},
    .completions = {{"synctrace", "on off threshold"}, {"threshold", "calibrate all"}}};
REGISTRY_ADD(kind_settings, synctrace_setting);

static struct error *start(struct data_source *source)
{
    const struct settings *settings = &source->recording->settings;
    source->recording->control->settings.sync_threshold_ns =
        settings->sync_calibrate ? CONTROL_CALIBRATE : settings->sync_threshold_ns;
    return NULL;
}

/* Deadlock detection uses the same wrappers. */
static const struct data_source_type locks_source = {.kinds = DATA_LOCKS | DATA_DEADLOCKS,
                                                     .start = start};
REGISTRY_ADD(recording_sources, locks_source);
