/* What to trace, as Perfetto's TraceConfig: from a file, or from light mode's flags and words. */
#pragma once

#include "collector/recording/notifier.h"
#include "collector/trace/config.pb-c.h"
#include "common/buffer.h"

#include <stdbool.h>

typedef Perfetto__Config__TraceConfig trace_config;
typedef Perfetto__Config__DataSourceConfig trace_source_config;

/* The address of an initialised message of config.proto. */
#define TRACE_CONFIG(Type, type, ...)                                                              \
    (&(Perfetto__Config__##Type){PROTOBUF_C_MESSAGE_INIT(&perfetto__config__##type##__descriptor), \
                                 __VA_ARGS__})

/* `path` may be "-". Each field that means nothing here gets one warning. */
MUST_USE struct error *trace_config_read(const char *path, bool is_text,
                                         const struct notifier *notifier, trace_config **result);

struct trace_light_request {
    uint64_t duration_ns; /* 0 for no end */
    uint64_t buffer_bytes;
    uint64_t file_bytes; /* if not 0, the trace streams into its file up to this size */
    char **words;        /* events and categories */
    size_t word_count;
};

trace_config *trace_config_from_light(const struct trace_light_request *request);

/* Accepts NULL. */
void trace_config_destroy(trace_config *config);

/* Appends the binary form of any message. */
void trace_message_pack(const void *message, struct buffer *out);
