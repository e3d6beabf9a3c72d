#include "collector/recording/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/recording/settings_parser.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

static const uint64_t shortest_interval_ns = 100 * NS_PER_US;
static const uint64_t longest_interval_ns = NS_PER_S;
static const uint64_t shortest_sample_period_ns = NS_PER_MS;

/* In the order of their enumerations. */
static const char *const engine_names[] = {"auto", "signal", "ring", NULL};
static const char *const archive_names[] = {"off", "on", "copy", NULL};
static const char *const switch_names[] = {"off", "on", NULL};

void settings_init(struct settings *settings)
{
    *settings = (struct settings){
        .profile_interval_ns = 10 * NS_PER_MS,
        .sync_threshold_ns = 100 * NS_PER_US,
        .sample_periodic = true,
        .sample_period_ns = NS_PER_S,
        .dbxsample = true,
        .limit_bytes = 2000 * MEGABYTE,
        .archive = SETTINGS_ARCHIVE_ON,
        .follow = true,
        .directory = ".",
    };
}

bool settings_profiles_clock(const struct settings *settings)
{
    return settings->profile == SETTINGS_PROFILE_ON ||
           (settings->profile == SETTINGS_PROFILE_DEFAULT && !settings->hwprofile);
}

uint32_t settings_kinds(const struct settings *settings)
{
    return (settings_profiles_clock(settings) ? DATA_CLOCK : 0) |
           (settings->offcpu ? DATA_OFFCPU : 0) | (settings->heaptrace ? DATA_HEAP : 0) |
           (settings->synctrace ? DATA_LOCKS : 0) | (settings->mpitrace ? DATA_MPI : 0) |
           (settings->tha_race ? DATA_RACES : 0) | (settings->tha_deadlock ? DATA_DEADLOCKS : 0) |
           (settings->ktrace_count ? DATA_TRACEPOINTS : 0) |
           (settings->hwprofile ? DATA_COUNTERS : 0);
}

void settings_switch_on(struct settings *settings, enum data_kind kind)
{
    settings->heaptrace |= kind == DATA_HEAP;
    settings->synctrace |= kind == DATA_LOCKS;
    settings->tha_deadlock |= kind == DATA_DEADLOCKS;
}

bool settings_need_library(const struct settings *settings)
{
    return settings->heaptrace || settings->synctrace || settings->mpitrace || settings->tha_race ||
           settings->tha_deadlock;
}

struct error *settings_take_word(struct settings_parser *parser, const char *expected,
                                 const char **word)
{
    struct settings_words *words = parser->words;
    *word = "";
    if (words->next == words->count)
        return error_format("a value is missing: give %s", expected);
    *word = words->words[words->next++];
    return NULL;
}

const char *settings_take_list_word(struct settings_parser *parser)
{
    struct settings_words *words = parser->words;
    if (words->next == words->count ||
        (words->ends_list && words->ends_list(words->words[words->next])))
        return NULL;
    return words->words[words->next++];
}

static bool is_word(const char *word, const char *keyword)
{
    return !strcasecmp(word, keyword);
}

bool settings_named_interval(const char *word, uint64_t *interval_ns)
{
    if (is_word(word, "hi") || is_word(word, "high"))
        *interval_ns = NS_PER_MS;
    else if (is_word(word, "on"))
        *interval_ns = 10 * NS_PER_MS;
    else if (is_word(word, "lo") || is_word(word, "low"))
        *interval_ns = 100 * NS_PER_MS;
    else
        return false;
    return true;
}

/* Takes one of `names`, which ends in NULL. */
static struct error *take_choice(struct settings_parser *parser, const char *const *names,
                                 int *index)
{
    AUTO_BUFFER struct buffer choices = {0};
    for (int i = 0; names[i]; i++)
        buffer_format(&choices, "%s%s", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
    const char *word;
    TRY(settings_take_word(parser, buffer_string(&choices), &word));
    for (*index = 0; names[*index]; ++*index)
        if (is_word(word, names[*index]))
            return NULL;
    return error_format("`%s` is not one of %s", word, buffer_string(&choices));
}

static struct error *take_switch(struct settings_parser *parser, bool *value)
{
    int index;
    TRY(take_choice(parser, switch_names, &index));
    *value = index;
    return NULL;
}

/* Takes a value that has a unit, which may be a word of its own: `10 ms`. The caller frees it. */
static struct error *take_quantity(struct settings_parser *parser, const char *expected,
                                   char **text)
{
    static const char *const units[] = {"ns",  "u", "us", "m",  "ms", "s",
                                        "min", "B", "KB", "MB", "GB"};
    struct settings_words *words = parser->words;
    const char *number, *unit = "";
    TRY(settings_take_word(parser, expected, &number));
    for (size_t i = 0; i < COUNT_OF(units) && !*unit && words->next < words->count; i++)
        if (is_word(words->words[words->next], units[i]))
            unit = words->words[words->next++];
    *text = string_format("%s%s", number, unit);
    return NULL;
}

static struct error *parse_timer(struct settings_parser *parser)
{
    uint64_t *interval_ns = &parser->settings->profile_interval_ns;
    AUTO_FREE char *text = NULL;
    TRY(take_quantity(parser, "an interval such as 1m or 500u, or hi, on or lo", &text));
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
    TRY(take_choice(parser, names, &choice));
    switch (choice) {
    case TIMER:
        return parse_timer(parser);
    case ENGINE:
        TRY(take_choice(parser, engine_names, &choice));
        settings->engine = (enum settings_engine)choice;
        return NULL;
    case OFFCPU:
        return take_switch(parser, &settings->offcpu);
    default:
        settings->profile = choice == ON ? SETTINGS_PROFILE_ON : SETTINGS_PROFILE_OFF;
        return NULL;
    }
}

static void describe_profile(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "profile %s\nprofile timer %s\nprofile engine %s\nprofile offcpu %s\n",
                  switch_names[settings_profiles_clock(settings)],
                  units_format_time(settings->profile_interval_ns).text,
                  engine_names[settings->engine], switch_names[settings->offcpu]);
}

static struct error *parse_heaptrace(struct settings_parser *parser)
{
    enum { OFF, ON, SAMPLE };
    static const char *const names[] = {"off", "on", "sample", NULL};
    struct settings *settings = parser->settings;
    int choice;
    TRY(take_choice(parser, names, &choice));
    if (choice == ON && settings->heap_sample_bytes)
        notifier_send(parser->notifier, NOTICE_PROGRESS,
                      "Heap tracing: every allocation, no longer a sample of them");
    settings->heaptrace = choice != OFF;
    settings->heap_sample_bytes = 0;
    if (choice != SAMPLE)
        return NULL;
    AUTO_FREE char *text = NULL;
    TRY(take_quantity(parser, "a size such as 512KB", &text));
    TRY(units_parse_size(text, 1, &settings->heap_sample_bytes));
    if (!settings->heap_sample_bytes)
        return error_format("the size must be above zero; `on` records every allocation");
    notifier_send(parser->notifier, NOTICE_PROGRESS, "Heap tracing: one allocation per %s",
                  units_format_size(settings->heap_sample_bytes).text);
    return NULL;
}

static void describe_heaptrace(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "heaptrace %s\n", switch_names[settings->heaptrace]);
    if (settings->heap_sample_bytes)
        buffer_format(out, "heaptrace sample %s\n",
                      units_format_size(settings->heap_sample_bytes).text);
}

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
    TRY(take_choice(parser, names, &choice));
    if (choice != THRESHOLD) {
        settings->synctrace = choice == ON;
        return NULL;
    }
    AUTO_FREE char *text = NULL;
    TRY(take_quantity(parser, "microseconds, a time such as 1ms, calibrate or all", &text));
    settings->sync_calibrate = is_word(text, "calibrate") || is_word(text, "on");
    if (is_word(text, "all"))
        settings->sync_threshold_ns = 0;
    else if (!settings->sync_calibrate)
        TRY(units_parse_time(text, NS_PER_US, NS_PER_MS, &settings->sync_threshold_ns));
    notifier_send(parser->notifier, NOTICE_PROGRESS, "Lock wait threshold: %s%s",
                  describe_threshold(settings).text,
                  settings->synctrace ? "" : " (`collector synctrace on` starts tracing waits)");
    return NULL;
}

static void describe_synctrace(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "synctrace %s\nsynctrace threshold %s\n", switch_names[settings->synctrace],
                  describe_threshold(settings).text);
}

static struct error *parse_mpitrace(struct settings_parser *parser)
{
    return take_switch(parser, &parser->settings->mpitrace);
}

static void describe_mpitrace(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "mpitrace %s\n", switch_names[settings->mpitrace]);
}

enum tha_choice { THA_OFF, THA_RACE, THA_DEADLOCK, THA_ALL, THA_ON };
static const char *const tha_names[] = {"off", "race", "deadlock", "all", "on", NULL};

static struct error *parse_tha(struct settings_parser *parser)
{
    int choice;
    TRY(take_choice(parser, tha_names, &choice));
    parser->settings->tha_race = choice == THA_RACE || choice == THA_ALL || choice == THA_ON;
    parser->settings->tha_deadlock = choice == THA_DEADLOCK || choice == THA_ALL;
    return NULL;
}

static void describe_tha(const struct settings *settings, struct buffer *out)
{
    int choice = (settings->tha_race ? THA_RACE : 0) | (settings->tha_deadlock ? THA_DEADLOCK : 0);
    buffer_format(out, "tha %s\n", tha_names[choice]);
}

static struct error *parse_sample(struct settings_parser *parser)
{
    enum { MANUAL, PERIODIC, PERIOD };
    static const char *const names[] = {"manual", "periodic", "period", NULL};
    struct settings *settings = parser->settings;
    int choice;
    TRY(take_choice(parser, names, &choice));
    if (choice != PERIOD) {
        settings->sample_periodic = choice == PERIODIC;
        return NULL;
    }
    AUTO_FREE char *text = NULL;
    TRY(take_quantity(parser, "seconds, or a time such as 100ms", &text));
    TRY(units_parse_time(text, NS_PER_S, 0, &settings->sample_period_ns));
    if (settings->sample_period_ns < shortest_sample_period_ns)
        return error_format("the period `%s` is too short: give at least 1ms", text);
    notifier_send(parser->notifier, NOTICE_PROGRESS, "Sample period: %s",
                  units_format_time(settings->sample_period_ns).text);
    return NULL;
}

static void describe_sample(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "sample %s\nsample period %s\n",
                  settings->sample_periodic ? "periodic" : "manual",
                  units_format_time(settings->sample_period_ns).text);
}

static struct error *parse_dbxsample(struct settings_parser *parser)
{
    return take_switch(parser, &parser->settings->dbxsample);
}

static void describe_dbxsample(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "dbxsample %s\n", switch_names[settings->dbxsample]);
}

/* The default reads better as 2000 MB than as 1.953 GB. */
static struct units_text describe_size_limit(const struct settings *settings)
{
    if (settings->limit_bytes % GIGABYTE && settings->limit_bytes % MEGABYTE == 0) {
        struct units_text size;
        snprintf(size.text, sizeof size.text, "%" PRIu64 " MB", settings->limit_bytes / MEGABYTE);
        return size;
    }
    return settings->limit_bytes ? units_format_size(settings->limit_bytes)
                                 : (struct units_text){"unlimited"};
}

static struct error *parse_limit(struct settings_parser *parser)
{
    struct settings *settings = parser->settings;
    AUTO_FREE char *text = NULL;
    TRY(take_quantity(parser, "megabytes, a size such as 2GB, or unlimited", &text));
    settings->limit_bytes = 0;
    if (!is_word(text, "unlimited") && !is_word(text, "none")) {
        TRY(units_parse_size(text, MEGABYTE, &settings->limit_bytes));
        if (!settings->limit_bytes)
            return error_format("the limit must be above zero; `unlimited` removes it");
    }
    notifier_send(parser->notifier, NOTICE_PROGRESS, "Experiment size limit: %s",
                  describe_size_limit(settings).text);
    return NULL;
}

static void describe_limit(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "limit %s\n", describe_size_limit(settings).text);
}

static struct error *check_directory(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? error_format("there is no folder %s; create it first", path)
                               : error_system(errno, "cannot use the folder %s", path);
    if (!S_ISDIR(status.st_mode))
        return error_format("%s is not a folder", path);
    if (access(path, W_OK | X_OK) != 0)
        return error_format("cannot write in the folder %s (%s); choose another", path,
                            strerror(errno));
    return NULL;
}

static struct error *take_path(struct settings_parser *parser, const char *expected,
                               char path[PATH_MAX])
{
    const char *word;
    TRY(settings_take_word(parser, expected, &word));
    size_t length = strlen(word);
    while (length > 1 && word[length - 1] == '/')
        length--;
    if (!length || length >= PATH_MAX || strpbrk(word, "\n\r"))
        return error_format("a name must be one line of 1 to %d characters", PATH_MAX - 1);
    memcpy(path, word, length);
    path[length] = '\0';
    return NULL;
}

static struct error *check_suffix(const char *path, const char *kind, const char *suffix)
{
    if (text_ends_with(path, suffix) && strcmp(basename(path), suffix) != 0)
        return NULL;
    return error_format("the name of %s must end in %s, as in %s%s", kind, suffix,
                        text_ends_with(path, suffix) ? "test" : path, suffix);
}

static struct error *parse_store(struct settings_parser *parser)
{
    enum { DIRECTORY, FILENAME, EXPERIMENT, GROUP };
    static const char *const names[] = {"directory", "filename", "experiment", "group", NULL};
    struct settings *settings = parser->settings;
    int choice;
    TRY(take_choice(parser, names, &choice));
    if (choice == DIRECTORY) {
        TRY(take_path(parser, "a folder", settings->directory));
        return check_directory(settings->directory);
    }
    if (choice == GROUP) {
        TRY(take_path(parser, "a name such as runs.erg, or none", settings->group));
        if (!is_word(settings->group, "none"))
            return check_suffix(settings->group, "a group", ".erg");
        settings->group[0] = '\0';
        return NULL;
    }
    settings->replace = false;
    TRY(take_path(parser, "a name such as test.1.er", settings->filename));
    return check_suffix(settings->filename, "an experiment", ".er");
}

char *settings_experiment_name(const struct settings *settings)
{
    if (*settings->filename)
        return string_copy(settings->filename);
    if (!*settings->group)
        return string_copy("test.1.er");
    const char *group = basename(settings->group);
    return string_format("%.*s.1.er", (int)(strlen(group) - strlen(".erg")), group);
}

static void describe_store(const struct settings *settings, struct buffer *out)
{
    AUTO_FREE char *name = settings_experiment_name(settings);
    buffer_format(out, "store directory %s\nstore filename %s\nstore group %s\n",
                  settings->directory, name, *settings->group ? settings->group : "none");
}

static struct error *parse_archive(struct settings_parser *parser)
{
    int choice;
    TRY(take_choice(parser, archive_names, &choice));
    parser->settings->archive = (enum settings_archive)choice;
    return NULL;
}

static void describe_archive(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "archive %s\n", archive_names[settings->archive]);
}

static struct error *parse_follow(struct settings_parser *parser)
{
    return take_switch(parser, &parser->settings->follow);
}

static void describe_follow(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "follow %s\n", switch_names[settings->follow]);
}

static const struct setting {
    const char *name;
    struct error *(*parse)(struct settings_parser *parser);
    void (*describe)(const struct settings *settings, struct buffer *out);
} setting_table[] = {
    {"profile", parse_profile, describe_profile},
    {"hwprofile", settings_parse_hwprofile, settings_describe_hwprofile},
    {"ktrace", settings_parse_ktrace, settings_describe_ktrace},
    {"heaptrace", parse_heaptrace, describe_heaptrace},
    {"synctrace", parse_synctrace, describe_synctrace},
    {"mpitrace", parse_mpitrace, describe_mpitrace},
    {"tha", parse_tha, describe_tha},
    {"sample", parse_sample, describe_sample},
    {"dbxsample", parse_dbxsample, describe_dbxsample},
    {"limit", parse_limit, describe_limit},
    {"store", parse_store, describe_store},
    {"archive", parse_archive, describe_archive},
    {"follow", parse_follow, describe_follow},
};

const char *settings_name(size_t index)
{
    return index < COUNT_OF(setting_table) ? setting_table[index].name : NULL;
}

static const struct setting *find_setting(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(setting_table); i++)
        if (is_word(name, setting_table[i].name))
            return &setting_table[i];
    return NULL;
}

bool settings_is_name(const char *word)
{
    return find_setting(word) != NULL;
}

struct error *settings_apply(struct settings *settings, struct settings_words *words,
                             const struct notifier *notifier)
{
    AUTO_FREE struct settings *changed = memory_copy(settings, sizeof *settings);
    struct settings_parser parser = {.settings = changed, .words = words, .notifier = notifier};
    const char *name;
    TRY(settings_take_word(&parser, "a setting", &name));
    const struct setting *setting = find_setting(name);
    if (!setting)
        return error_format("there is no setting `%s`", name);
    TRY(setting->parse(&parser));
    *settings = *changed;
    return NULL;
}

char *settings_describe(const struct settings *settings, const char *name)
{
    struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(setting_table); i++)
        if (!name || is_word(name, setting_table[i].name))
            setting_table[i].describe(settings, &out);
    return buffer_take(&out);
}
