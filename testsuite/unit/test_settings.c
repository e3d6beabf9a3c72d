#include "collector/recording/settings.h"
#include "commands/shell/words.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/units.h"
#include "testsuite/unit/unit.h"

static struct error *apply_words(struct settings *settings, const struct words *list)
{
    struct settings_words words = {list->items, (size_t)list->count, 0, settings_is_name};
    while (words.next < words.count)
        TRY(settings_apply(settings, &words, NULL));
    return NULL;
}

static struct error *apply(struct settings *settings, const char *line)
{
    AUTO_FREE char *text = string_copy(line);
    AUTO_WORDS struct words list = {0};
    for (char *rest = text; rest;)
        words_add(&list, strsep(&rest, " "));
    return apply_words(settings, &list);
}

static struct settings after(const char *line)
{
    struct settings settings;
    settings_init(&settings);
    ASSERT_OK(apply(&settings, line));
    return settings;
}

START_TEST(bare_numbers_have_each_settings_own_unit)
{
    ck_assert_uint_eq(after("profile timer 2.5").profile_interval_ns, 2500 * NS_PER_US);
    ck_assert_uint_eq(after("profile timer 100u").profile_interval_ns, 100 * NS_PER_US);
    ck_assert_uint_eq(after("profile timer 3 MS").profile_interval_ns, 3 * NS_PER_MS);
    ck_assert_uint_eq(after("synctrace threshold 30").sync_threshold_ns, 30 * NS_PER_US);
    ck_assert_uint_eq(after("sample period 2").sample_period_ns, 2 * NS_PER_S);
    ck_assert_uint_eq(after("limit 3").limit_bytes, 3 * MEGABYTE);
    ck_assert_uint_eq(after("heaptrace sample 4096").heap_sample_bytes, 4096);
}

START_TEST(counters_come_in_both_spellings)
{
    const char *lines[] = {
        "hwprofile counter cycles 10 page-faults 10 cpu/event=1,umask=2/ limit 1",
        "hwprofile counter cycles,10,page-faults,10,cpu/event=1,umask=2/"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct settings settings = after(lines[i]);
        ck_assert_uint_eq(settings.counter_count, 3);
        ck_assert_uint_eq(settings.counters[0].interval_ns, 10 * NS_PER_MS);
        ck_assert_uint_eq(settings.counters[1].interval_events, 10);
        ck_assert_str_eq(settings.counters[2].name, "cpu/event=1,umask=2/");
    }
}

START_TEST(counters_displace_only_the_default_clock_profile)
{
    struct settings settings = after("hwprofile on");
    ck_assert(!(settings.kinds & DATA_CLOCK));
    settings = after("profile on hwprofile on");
    ck_assert((settings.kinds & DATA_CLOCK));
}

START_TEST(flags_mean_what_the_command_does)
{
    struct settings flagged, typed = after("profile on profile timer hi heaptrace sample 1KB "
                                           "synctrace on synctrace threshold all sample manual");
    settings_init(&flagged);
    ASSERT_OK(settings_apply_flag(&flagged, "p", "hi", NULL));
    ASSERT_OK(settings_apply_flag(&flagged, "H", "1024", NULL));
    ASSERT_OK(settings_apply_flag(&flagged, "s", "all", NULL));
    ASSERT_OK(settings_apply_flag(&flagged, "S", "off", NULL));
    AUTO_FREE char *by_flags = settings_describe(&flagged, NULL);
    AUTO_FREE char *by_words = settings_describe(&typed, NULL);
    ck_assert_str_eq(by_flags, by_words);
}

START_TEST(a_refused_setting_changes_nothing)
{
    static const char *const values[] = {
        "on",  "off", "timer", "sample", "threshold", "0",    "-1",       "1e999",  "5",
        "1ms", "",    ",",     "group",  "counter",   "x.er", "filename", "period", "ms"};
    uint64_t seed = 7;
    size_t names = 1;
    while (settings_type(names))
        names++;
    struct settings settings;
    settings_init(&settings);
    for (int round = 0; round < 3000; round++) {
        char *list[4] = {(char *)settings_type(unit_random(&seed) % names)->name};
        for (size_t i = 1; i < COUNT_OF(list); i++)
            list[i] = (char *)values[unit_random(&seed) % COUNT_OF(values)];
        struct settings_words words = {list, 1 + unit_random(&seed) % COUNT_OF(list), 0, NULL};
        AUTO_FREE char *before = settings_describe(&settings, NULL);
        AUTO_ERROR struct error *error = settings_apply(&settings, &words, NULL);
        AUTO_FREE char *now = settings_describe(&settings, NULL);
        ck_assert(!error || !strcmp(before, now));
    }
}

UNIT_SUITE(settings, bare_numbers_have_each_settings_own_unit, counters_come_in_both_spellings,
           counters_displace_only_the_default_clock_profile, flags_mean_what_the_command_does,
           a_refused_setting_changes_nothing);
