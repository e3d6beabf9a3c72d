/* What to collect and where to put it: one structure and one parser for the `collector` command,
 * cdbx-collect and cdbx-trace. The structure owns no memory, so assignment copies it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collector/recording/notifier.h"
#include "common/buffer.h"
#include "common/error.h"
#include "common/format/data_kinds.h"

enum {
    SETTINGS_MAX_COUNTERS = 16,
    SETTINGS_MAX_KTRACE_EVENTS = 64,
    SETTINGS_EVENT_NAME_SIZE = 128,
    SETTINGS_LIST_SIZE = 32 << 10,
};

enum settings_engine { SETTINGS_ENGINE_AUTO, SETTINGS_ENGINE_SIGNAL, SETTINGS_ENGINE_RING };

enum settings_archive { SETTINGS_ARCHIVE_OFF, SETTINGS_ARCHIVE_ON, SETTINGS_ARCHIVE_COPY };

/* How often a counter is sampled. Exactly one interval is not zero: `hi`, `on` and `lo` are times.
 */
struct settings_counter {
    char name[SETTINGS_EVENT_NAME_SIZE]; /* as typed; checked when an experiment is planned */
    uint64_t interval_events;
    uint64_t interval_ns;
};

struct settings {
    uint32_t kinds; /* a set of enum data_kind */

    bool is_clock_chosen; /* If not, DATA_CLOCK is on unless counters are profiled. */
    uint64_t profile_interval_ns;
    enum settings_engine engine;

    size_t counter_count; /* at least 1 with DATA_COUNTERS */
    struct settings_counter counters[SETTINGS_MAX_COUNTERS];

    size_t ktrace_count;
    char ktrace[SETTINGS_MAX_KTRACE_EVENTS][SETTINGS_EVENT_NAME_SIZE];

    uint64_t heap_sample_bytes; /* Zero records every allocation. */

    bool sync_calibrate; /* The threshold is measured when the experiment opens. */
    uint64_t sync_threshold_ns;

    /* Lists for SETTINGS_FOREACH_TEXT. The spans are those of cdbx-collect, as they were typed. */
    char counted[SETTINGS_LIST_SIZE], spans[SETTINGS_LIST_SIZE];
    bool forbids_probes; /* A debugger counts the calls with breakpoints. */

    bool sample_periodic;
    uint64_t sample_period_ns;
    bool dbxsample;

    uint64_t limit_bytes; /* Zero is unlimited. */
    enum settings_archive archive;
    bool follow;
    bool python; /* Stacks include Python's frames. */

    char directory[PATH_MAX];
    char filename[PATH_MAX]; /* Empty: named after the group, or test.1.er. */
    char group[PATH_MAX];    /* Empty: none. */
    bool replace;            /* An experiment called `filename` is removed first. */
};

/* In a list, each text ends in a NUL, and an empty one follows the last. */
#define SETTINGS_FOREACH_TEXT(text, list)                                                          \
    for (const char *text = list; *text; text += strlen(text) + 1)

/* Adds a text that is not empty, unless the list has it. */
MUST_USE struct error *settings_add_text(char list[SETTINGS_LIST_SIZE], const char *text);

/* Fills in the defaults. */
void settings_init(struct settings *settings);

/* True if something is asked for that only code inside the target can record. */
bool settings_need_library(const struct settings *settings);

/* Whether `word` names a setting, as typed after `collector`. */
bool settings_is_name(const char *word);

/* `filename`, or its default. The caller frees it. */
char *settings_experiment_name(const struct settings *settings);

/* Words being parsed, and how far the parser has come. */
struct settings_words {
    char *const *words;
    size_t count;
    size_t next;
    /* Says whether a word starts another subcommand, and so ends a list of names. May be NULL. */
    bool (*ends_list)(const char *word);
};

/* Applies the one setting that starts at the next word, such as `profile timer 1m`, and moves past
 * it. On an error the settings are as they were. How an ambiguous value was read goes to
 * `notifier`. */
struct error *settings_apply(struct settings *settings, struct settings_words *words,
                             const struct notifier *notifier);

/* What a flag of cdbx-collect stands for. The first entry whose `value` matches is used. */
struct setting_flag {
    const char *name;  /* "p" for -p, and "engine" for --engine */
    const char *value; /* NULL matches any, and adds it to `words`; "" if the flag takes none */
    const char *words; /* of the `collector` command */
};

struct settings_parser;

/* One word after `collector`. A kind of data declares its own beside its source; see
 * settings_parser.h. */
struct setting_type {
    const char *name;
    enum data_kind kind; /* the kind whose row gives its place in lists; 0 for a general setting */
    struct error *(*parse)(struct settings_parser *parser);
    void (*describe)(const struct settings *settings, struct buffer *out);
    const char *help;             /* its lines in `help collector` */
    const char *usage;            /* for a kind, its lines in `cdbx-collect --help` */
    struct setting_flag flags[4]; /* An unused entry has no name. */
    /* What may follow a word, as in {"timer", "hi on lo"}. An unused entry has no `after`. */
    struct setting_completion {
        const char *after, *words;
    } completions[4];
};

/* The settings in the order in which they are shown; NULL past the last. */
const struct setting_type *settings_type(size_t index);

#define SETTINGS_FOREACH(type)                                                                     \
    for (size_t type##_index = 0; settings_type(type##_index); type##_index++)                     \
        for (const struct setting_type *type = settings_type(type##_index); type; type = NULL)

/* Applies one flag of cdbx-collect, such as "p" with "hi". */
struct error *settings_apply_flag(struct settings *settings, const char *name, const char *value,
                                  const struct notifier *notifier);

/* Describes the setting called `name`, or all for NULL, in lines that each end in a newline. The
 * caller frees the text. */
char *settings_describe(const struct settings *settings, const char *name);
