#include "collector/recording/settings.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/recording/settings_parser.h"
#include "common/array.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

static const uint64_t shortest_sample_period_ns = NS_PER_MS;

/* In the order of their enumerations. */
static const char *const archive_names[] = {"off", "on", "copy", NULL};
static const char *const switch_names[] = {"off", "on", NULL};

void settings_init(struct settings *settings)
{
    *settings = (struct settings){
        .kinds = DATA_CLOCK,
        .profile_interval_ns = 10 * NS_PER_MS,
        .sync_threshold_ns = 100 * NS_PER_US,
        .sample_periodic = true,
        .sample_period_ns = NS_PER_S,
        .dbxsample = true,
        .limit_bytes = 2000 * MEGABYTE,
        .archive = SETTINGS_ARCHIVE_ON,
        .follow = true,
        .python = true,
        .directory = ".",
    };
}

struct error *settings_add_text(char list[SETTINGS_LIST_SIZE], const char *text)
{
    size_t used = 0, size = strlen(text) + 1;
    SETTINGS_FOREACH_TEXT(known, list)
    {
        if (strcmp(known, text) == 0)
            return NULL;
        used += strlen(known) + 1;
    }
    if (used + size >= SETTINGS_LIST_SIZE)
        return error_format("together they may have at most %d bytes", SETTINGS_LIST_SIZE - 1);
    *(char *)mempcpy(list + used, text, size) = '\0';
    return NULL;
}

bool settings_need_library(const struct settings *settings)
{
    DATA_KIND_FOREACH(row)
        if (row->needs_library && (settings->kinds & row->kind))
            return true;
    return false;
}

void settings_set_kind(struct settings *settings, enum data_kind kind, bool is_on)
{
    settings->kinds = is_on ? settings->kinds | kind : settings->kinds & ~(uint32_t)kind;
}

const char *settings_describe_kind(const struct settings *settings, enum data_kind kind)
{
    return switch_names[(settings->kinds & kind) != 0];
}

struct error *settings_take_word(struct settings_parser *parser, const char *expected,
                                 const char **word)
{
    struct settings_words *words = parser->words;
    *word = "";
    if (words->next == words->count)
        return error_of_kind(ERROR_USAGE, "a value is missing: give %s", expected);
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

struct error *settings_take_choice(struct settings_parser *parser, const char *const *names,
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
    return error_of_kind(ERROR_USAGE, "`%s` is not one of %s", word, buffer_string(&choices));
}

static struct error *take_switch(struct settings_parser *parser, bool *value)
{
    int index;
    TRY(settings_take_choice(parser, switch_names, &index));
    *value = index;
    return NULL;
}

struct error *settings_take_kind(struct settings_parser *parser, enum data_kind kind)
{
    bool is_on;
    TRY(take_switch(parser, &is_on));
    settings_set_kind(parser->settings, kind, is_on);
    return NULL;
}

struct error *settings_take_quantity(struct settings_parser *parser, const char *expected,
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

static struct error *parse_sample(struct settings_parser *parser)
{
    enum { MANUAL, PERIODIC, PERIOD };
    static const char *const names[] = {"manual", "periodic", "period", NULL};
    struct settings *settings = parser->settings;
    int choice;
    TRY(settings_take_choice(parser, names, &choice));
    if (choice != PERIOD) {
        settings->sample_periodic = choice == PERIODIC;
        return NULL;
    }
    AUTO_FREE char *text = NULL;
    TRY(settings_take_quantity(parser, "seconds, or a time such as 100ms", &text));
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
    TRY(settings_take_quantity(parser, "megabytes, a size such as 2GB, or unlimited", &text));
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
    TRY(settings_take_choice(parser, names, &choice));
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
    TRY(settings_take_choice(parser, archive_names, &choice));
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

static struct error *parse_python(struct settings_parser *parser)
{
    return take_switch(parser, &parser->settings->python);
}

static void describe_python(const struct settings *settings, struct buffer *out)
{
    buffer_format(out, "python %s\n", switch_names[settings->python]);
}

static const struct setting_type general_settings[] = {
    {"sample", .parse = parse_sample, .describe = describe_sample,
     .help = "sample periodic|manual, sample period 1|SECONDS\n",
     .flags = {{"S", "off", "sample manual"},
               {"S", "on", "sample periodic"},
               {"S", NULL, "sample periodic sample period"}},
     .completions = {{"sample", "periodic manual period record"}}},
    {"dbxsample", .parse = parse_dbxsample, .describe = describe_dbxsample,
     .help = "dbxsample on|off             A sample at each stop\n",
     .completions = {{"dbxsample", "on off"}}},
    {"limit", .parse = parse_limit, .describe = describe_limit,
     .help = "limit 2000|MB|unlimited      Events stop at this size\n",
     .flags = {{"L", NULL, "limit"}}, .completions = {{"limit", "unlimited none"}}},
    {"store", .parse = parse_store, .describe = describe_store,
     .help = "store directory D, store filename F.er, store group G.erg\n",
     .flags = {{"o", NULL, "store filename"},
               {"O", NULL, "store filename"},
               {"d", NULL, "store directory"},
               {"g", NULL, "store group"}},
     .completions = {{"store", "directory filename experiment group"}}},
    {"archive", .parse = parse_archive, .describe = describe_archive,
     .help = "archive on|off|copy          Keep the program's files in the cache, or inside\n",
     .flags = {{"A", NULL, "archive"}}, .completions = {{"archive", "on off copy"}}},
    {"follow", .parse = parse_follow, .describe = describe_follow,
     .help = "follow on|off                Record descendants too\n",
     .flags = {{"F", NULL, "follow"}}, .completions = {{"follow", "on off"}}},
    {"python", .parse = parse_python, .describe = describe_python,
     .help = "python on|off                Python's frames among the native ones\n",
     .flags = {{"python", NULL, "python"}}, .completions = {{"python", "on off"}}},
};

const struct setting_type *settings_type(size_t index)
{
    DATA_KIND_FOREACH(row)
        REGISTRY_FOREACH(type, kind_settings)
            if ((*type)->kind == row->kind && index-- == 0)
                return *type;
    return index < COUNT_OF(general_settings) ? &general_settings[index] : NULL;
}

static const struct setting_type *find_setting(const char *name)
{
    SETTINGS_FOREACH(type)
        if (is_word(name, type->name))
            return type;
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
    const struct setting_type *setting = find_setting(name);
    if (!setting)
        return error_of_kind(ERROR_NOT_FOUND, "there is no setting `%s`", name);
    TRY(setting->parse(&parser));
    if (!changed->is_clock_chosen)
        settings_set_kind(changed, DATA_CLOCK, !(changed->kinds & DATA_COUNTERS));
    *settings = *changed;
    return NULL;
}

static struct error *apply_flag(struct settings *settings, const struct setting_flag *flag,
                                const char *value, const struct notifier *notifier)
{
    AUTO_FREE char *text = string_copy(flag->words);
    AUTO_ARRAY ARRAY(char *) list = {0};
    for (char *unsplit = text; unsplit;)
        ARRAY_PUSH(&list, strsep(&unsplit, " "));
    if (!flag->value)
        ARRAY_PUSH(&list, (char *)value);
    struct settings_words words = {.words = list.items, .count = list.count};
    while (words.next < words.count)
        TRY(settings_apply(settings, &words, notifier));
    settings->replace |= !strcmp(flag->name, "O");
    return NULL;
}

struct error *settings_apply_flag(struct settings *settings, const char *name, const char *value,
                                  const struct notifier *notifier)
{
    SETTINGS_FOREACH(type)
        for (size_t i = 0; i < COUNT_OF(type->flags) && type->flags[i].name; i++)
            if (!strcmp(type->flags[i].name, name) &&
                (!type->flags[i].value || is_word(value, type->flags[i].value)))
                return apply_flag(settings, &type->flags[i], value, notifier);
    return error_of_kind(ERROR_NOT_FOUND, "the flag is not a setting");
}

char *settings_describe(const struct settings *settings, const char *name)
{
    struct buffer out = {0};
    SETTINGS_FOREACH(type)
        if (!name || is_word(name, type->name))
            type->describe(settings, &out);
    return buffer_take(&out);
}
