#include "common/log.h"

#include "common/text.h"
#include "common/units.h"

#include <stdio.h>
#include <string.h>

static const char *const topic_names[LOG_TOPIC_COUNT] = {"verbose", "ordered-events",
                                                         "data-convert"};

/* Global because it is set once, from the command line, and every layer reports to it. */
static uint64_t levels[LOG_TOPIC_COUNT];

static struct error *configure_topic(char *setting)
{
    const char *name = strsep(&setting, "=");
    for (size_t topic = 0; topic < LOG_TOPIC_COUNT; topic++)
        if (strcmp(name, topic_names[topic]) == 0)
            return units_parse_count(setting ? setting : "1", 0, LOG_HIGHEST_LEVEL, &levels[topic]);
    return error_of_kind(ERROR_USAGE,
                         "unknown name '%s'; use verbose, ordered-events or data-convert", name);
}

struct error *log_configure(const char *setting)
{
    AUTO_FREE char *copy = string_copy(setting);
    for (char *unread = copy; unread;)
        TRY(error_prefix(configure_topic(strsep(&unread, ",")), "--debug"));
    return NULL;
}

void log_message(enum log_topic topic, int level, const char *format, ...)
{
    if (levels[topic] < (uint64_t)level)
        return;
    AUTO_FREE char *message = STRING_FORMAT_ARGUMENTS(format);
    AUTO_FREE char *safe = text_safe(message);
    fprintf(stderr, "[%s] %s\n", topic_names[topic], safe);
}
