/* Diagnostics for `--debug NAME=LEVEL`. They go to standard error and are off by default. */
#pragma once

#include "common/error.h"

enum log_topic {
    LOG_VERBOSE,        /* what the program is doing, and which files it chose */
    LOG_ORDERED_EVENTS, /* how records are merged into time order */
    LOG_DATA_CONVERT,   /* compaction and exports */
    LOG_TOPIC_COUNT
};

enum { LOG_HIGHEST_LEVEL = 10 };

/* Takes the flag's value: NAME[=LEVEL], or several with commas between. */
MUST_USE struct error *log_configure(const char *setting);

void log_message(enum log_topic topic, int level, const char *format, ...) PRINTF_LIKE(3, 4);
