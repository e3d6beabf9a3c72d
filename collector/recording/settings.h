/* What to collect and where to put it: one structure and one parser for the `collector` command,
 * cdbx-collect and cdbx-trace. The structure owns no memory, so assignment copies it. */
#ifndef COLLECTOR_RECORDING_SETTINGS_H
#define COLLECTOR_RECORDING_SETTINGS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collector/recording/notifier.h"
#include "common/error.h"
#include "common/format/data_kinds.h"

enum {
    SETTINGS_MAX_COUNTERS = 16,
    SETTINGS_MAX_KTRACE_EVENTS = 64,
    SETTINGS_EVENT_NAME_SIZE = 128,
};

/* Clock profiling is on by default, but that default lapses when counters are profiled. */
enum settings_profile { SETTINGS_PROFILE_DEFAULT, SETTINGS_PROFILE_ON, SETTINGS_PROFILE_OFF };

enum settings_engine { SETTINGS_ENGINE_AUTO, SETTINGS_ENGINE_SIGNAL, SETTINGS_ENGINE_RING };

enum settings_archive { SETTINGS_ARCHIVE_OFF, SETTINGS_ARCHIVE_ON, SETTINGS_ARCHIVE_COPY };

/* How often a counter is sampled. Exactly one member is not zero: `hi`, `on` and `lo` are times. */
struct settings_counter {
    char name[SETTINGS_EVENT_NAME_SIZE]; /* As typed; the recorder that opens it judges it. */
    uint64_t interval_events;
    uint64_t interval_ns;
};

struct settings {
    enum settings_profile profile;
    uint64_t profile_interval_ns;
    enum settings_engine engine;
    bool offcpu;

    bool hwprofile; /* When set, there is at least one counter. */
    size_t counter_count;
    struct settings_counter counters[SETTINGS_MAX_COUNTERS];

    size_t ktrace_count; /* Zero is off. */
    char ktrace[SETTINGS_MAX_KTRACE_EVENTS][SETTINGS_EVENT_NAME_SIZE];

    bool heaptrace;
    uint64_t heap_sample_bytes; /* Zero records every allocation. */

    bool synctrace;
    bool sync_calibrate; /* The threshold is measured when the experiment opens. */
    uint64_t sync_threshold_ns;

    bool mpitrace;
    bool tha_race;
    bool tha_deadlock;

    bool sample_periodic;
    uint64_t sample_period_ns;
    bool dbxsample;

    uint64_t limit_bytes; /* Zero is unlimited. */
    enum settings_archive archive;
    bool follow;

    char directory[PATH_MAX];
    char filename[PATH_MAX]; /* Empty: named after the group, or test.1.er. */
    char group[PATH_MAX];    /* Empty: none. */
    bool replace;            /* An experiment called `filename` is removed first. */
};

/* Fills in the defaults. */
void settings_init(struct settings *settings);

/* The set of enum data_kind that an experiment with these settings records. */
uint32_t settings_kinds(const struct settings *settings);

/* Switches on a kind that has no required parameter. */
void settings_switch_on(struct settings *settings, enum data_kind kind);

/* OLD: use settings_kinds */
bool settings_profiles_clock(const struct settings *settings);

/* True if something is asked for that only code inside the target can record. */
bool settings_need_library(const struct settings *settings);

/* The names of the settings, as typed after `collector`, in turn; NULL past the last. */
const char *settings_name(size_t index);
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

/* The flags that have only a long name. */
enum { SETTINGS_FLAG_ENGINE = 256, SETTINGS_FLAG_OFFCPU };

/* Applies one flag of cdbx-collect, such as 'p' with "hi". */
struct error *settings_apply_flag(struct settings *settings, int flag, const char *value,
                                  const struct notifier *notifier);

/* Describes the setting called `name`, or all for NULL, in lines that each end in a newline. The
 * caller frees the text. */
char *settings_describe(const struct settings *settings, const char *name);

#endif
