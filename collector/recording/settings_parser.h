/* For the files that declare a setting. A kind of data adds its own with
 * REGISTRY_ADD(kind_settings, type). */
#pragma once

#include "collector/recording/settings.h"
#include "common/registry.h"

REGISTRY_DECLARE(kind_settings, struct setting_type);

struct settings_parser {
    struct settings *settings;
    struct settings_words *words;
    const struct notifier *notifier;
};

/* Takes the next word; the error says that `expected` is missing. */
struct error *settings_take_word(struct settings_parser *parser, const char *expected,
                                 const char **word);

/* Takes the next word of a list of names, or returns NULL at the list's end. */
const char *settings_take_list_word(struct settings_parser *parser);

/* Reads `hi`, `on` or `lo` as an interval. False for any other word. */
bool settings_named_interval(const char *word, uint64_t *interval_ns);

/* Takes one of `names`, which ends in NULL. */
struct error *settings_take_choice(struct settings_parser *parser, const char *const *names,
                                   int *index);

/* Takes `on` or `off`, and switches `kind` accordingly. */
struct error *settings_take_kind(struct settings_parser *parser, enum data_kind kind);

/* Takes a value that has a unit, which may be a word of its own: `10 ms`. The caller frees it. */
struct error *settings_take_quantity(struct settings_parser *parser, const char *expected,
                                     char **text);

void settings_set_kind(struct settings *settings, enum data_kind kind, bool is_on);

/* "on" or "off". */
const char *settings_describe_kind(const struct settings *settings, enum data_kind kind);
