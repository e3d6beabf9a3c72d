/* Clock profiling: its setting, and what the library is told. The ring engine and off-CPU time are
 * recorded in kernel/. */
#include "common/clock.h"
#include "collector/recording/recording.h"
#include "collector/recording/settings_parser.h"
#include "common/units.h"

static const uint64_t shortest_interval_ns = 100 * NS_PER_US;
static const uint64_t longest_interval_ns = NS_PER_S;

/* In the order of enum settings_engine. */
static const char *const engine_names[] = {"auto", "signal", "ring", NULL};

static struct error *parse_timer(struct settings_parser *parser)
{
    uint64_t *interval_ns = &parser->settings->profile_interval_ns;
    AUTO_FREE char *text = NULL;
    TRY(settings_take_quantity(parser, "an interval such as 1m or 500u, or hi, on or lo", &text));
    if (!settings_named_interval(text, interval_ns))
        TRY(units_parse_time(text, NS_PER_MS, NS_PER_MS, interval_ns));
    if (*interval_ns < shortest_interval_ns || *interval_ns > longest_interval_ns)
        return error_format("the interval `%s` is out of range: give one from 100u to 1000m", text);
    notifier_send(parser->notifier, NOTICE_PROGRESS, "Clock profiling interval: %s",
                  units_format_time(*interval_ns).text);
    return NULL;
}

static struct error *parse_profile(struct settings_parser *parser)
{
    enum { ON, OFF, TIMER, ENGINE, OFFCPU };
    static const char *const names[] = {"on", "off", "timer", "engine", "offcpu", NULL};
    struct settings *settings = parser->settings;
    int choice;
    TRY(settings_take_choice(parser, names, &choice));
    switch (choice) {
    case TIMER:
        return parse_timer(parser);
    case ENGINE:
        TRY(settings_take_choice(parser, engine_names, &choice));
        settings->engine = (enum settings_engine)choice;
        return NULL;
    case OFFCPU:
        return settings_take_kind(parser, DATA_OFFCPU);
    default:
        settings->is_clock_chosen = true;
        settings_set_kind(settings, DATA_CLOCK, choice == ON);
        return NULL;
    }
}

static void describe_profile(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "profile %s\nprofile timer %s\nprofile engine %s\nprofile offcpu %s\n",
                  settings_describe_kind(settings, DATA_CLOCK),
                  units_format_time(settings->profile_interval_ns).text,
                  engine_names[settings->engine], settings_describe_kind(settings, DATA_OFFCPU));
}

static const struct setting_type profile_setting = {
    "profile",
    DATA_CLOCK,
    parse_profile,
    describe_profile,
    .help = "profile on|off               Clock profiling with call stacks\n"
            "profile timer 10m|hi|lo|V    Its interval, from 100u to 1000m\n"
            "profile engine auto|signal|ring\n"
            "profile offcpu off|on        Also time spent blocked or waiting for a CPU\n",
    .usage = "  -p off|on|hi|lo|TIME  clock profiling and its interval (10 ms)\n"
             "  --engine auto|signal|ring\n"
             "                        how clock samples are taken\n"
             "  --offcpu              also time spent blocked or waiting for a CPU\n",
    .flags = {{"p", "off", "profile off"},
              {"p", NULL, "profile on profile timer"},
              {"engine", NULL, "profile engine"},
              {"offcpu", "", "profile offcpu on"}},
    .completions = {{"profile", "on off timer engine offcpu"},
                    {"timer", "hi on lo"},
                    {"engine", "auto signal ring"},
                    {"offcpu", "on off"}}};
REGISTRY_ADD(kind_settings, profile_setting);

static struct error *start(struct data_source *source)
{
    struct control_settings *library = &source->recording->control->settings;
    library->clock =
        source->recording->plan.clock_from_outside ? CONTROL_CLOCK_STANDBY : CONTROL_CLOCK_SIGNALS;
    library->clock_tick_ns = usage_tick_ns();
    library->clock_interval_ns = source->recording->settings.profile_interval_ns;
    return NULL;
}

static const struct data_source_type clock_source = {.kinds = DATA_CLOCK, .start = start};
REGISTRY_ADD(recording_sources, clock_source);
