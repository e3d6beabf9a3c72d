/* The flags of cdbx-collect, as the words of the `collector` command that they stand for. */
#include <string.h>

#include "collector/recording/settings.h"
#include "common/array.h"

/* The first row whose `value` matches is taken; NULL matches any, which then ends the words. */
static const struct flag_meaning {
    int flag;
    const char *value;
    const char *words;
} flag_meanings[] = {
    {'o', NULL, "store filename"},
    {'O', NULL, "store filename"},
    {'d', NULL, "store directory"},
    {'g', NULL, "store group"},
    {'p', "off", "profile off"},
    {'p', NULL, "profile on profile timer"},
    {SETTINGS_FLAG_ENGINE, NULL, "profile engine"},
    {SETTINGS_FLAG_OFFCPU, NULL, "profile offcpu"},
    {'h', "off", "hwprofile off"},
    {'h', "on", "hwprofile on"},
    {'h', NULL, "hwprofile addcounter"},
    {'H', "off", "heaptrace off"},
    {'H', "on", "heaptrace on"},
    {'H', NULL, "heaptrace sample"},
    {'s', "off", "synctrace off"},
    {'s', NULL, "synctrace on synctrace threshold"},
    {'M', NULL, "mpitrace"},
    {'r', NULL, "tha"},
    {'S', "off", "sample manual"},
    {'S', "on", "sample periodic"},
    {'S', NULL, "sample periodic sample period"},
    {'L', NULL, "limit"},
    {'A', NULL, "archive"},
    {'F', NULL, "follow"},
};

static struct error *apply_meaning(struct settings *settings, const struct flag_meaning *meaning,
                                   const char *value, const struct notifier *notifier)
{
    AUTO_FREE char *text = string_copy(meaning->words);
    AUTO_ARRAY ARRAY(char *) list = {0};
    for (char *rest = text; rest;)
        ARRAY_PUSH(&list, strsep(&rest, " "));
    if (!meaning->value)
        ARRAY_PUSH(&list, (char *)value);
    struct settings_words words = {.words = list.items, .count = list.count};
    while (words.next < words.count)
        TRY(settings_apply(settings, &words, notifier));
    return NULL;
}

struct error *settings_apply_flag(struct settings *settings, int flag, const char *value,
                                  const struct notifier *notifier)
{
    for (size_t i = 0; i < COUNT_OF(flag_meanings); i++) {
        const struct flag_meaning *meaning = &flag_meanings[i];
        if (meaning->flag != flag || (meaning->value && strcasecmp(meaning->value, value) != 0))
            continue;
        TRY(apply_meaning(settings, meaning, value, notifier));
        settings->replace |= flag == 'O';
        return NULL;
    }
    return error_format("the flag is not a setting");
}
