/* What the files that parse settings share. */
#ifndef COLLECTOR_RECORDING_SETTINGS_PARSER_H
#define COLLECTOR_RECORDING_SETTINGS_PARSER_H

#include "collector/recording/settings.h"
#include "common/buffer.h"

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

struct error *settings_parse_hwprofile(struct settings_parser *parser);
struct error *settings_parse_ktrace(struct settings_parser *parser);
void settings_describe_hwprofile(const struct settings *settings, struct buffer *out);
void settings_describe_ktrace(const struct settings *settings, struct buffer *out);

#endif
