#include "collector/trace/config.h"

#include "collector/trace/text_format.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/units.h"

#include <unistd.h>

enum { LARGEST_CONFIG = MEGABYTE, MOST_WARNINGS = 100 };

struct warnings {
    string_array subjects;
    string_array texts;
};

static void warnings_deinit(struct warnings *warnings)
{
    string_array_deinit(&warnings->subjects);
    string_array_deinit(&warnings->texts);
}

static void note_skipped(void *context, const char *place, const char *what)
{
    struct warnings *warnings = context;
    ARRAY_FOREACH(subject, &warnings->subjects)
        if (strcmp(*subject, what) == 0)
            return;
    if (warnings->subjects.count == MOST_WARNINGS)
        return;
    ARRAY_PUSH(&warnings->subjects, string_copy(what));
    ARRAY_PUSH(&warnings->texts,
               string_format("%s: %s means nothing here and is ignored", place, what));
}

/* How many values a field of the message has. */
static size_t count_values(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    const char *base = (const char *)message;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(const size_t *)(base + field->quantifier_offset);
    if (field->quantifier_offset)
        return *(const protobuf_c_boolean *)(base + field->quantifier_offset) != 0;
    return *(const void *const *)(base + field->offset) != NULL;
}

static void note_unused_fields(const ProtobufCMessage *message, const char *name,
                               struct warnings *warnings)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    for (unsigned i = 0; i < message->n_unknown_fields; i++) {
        AUTO_FREE char *what =
            string_format("field %u of %s", message->unknown_fields[i].tag, type->short_name);
        note_skipped(warnings, name, what);
    }
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        size_t count = count_values(message, field);
        if (count > 0 && (field->flags & PROTOBUF_C_FIELD_FLAG_DEPRECATED)) {
            AUTO_FREE char *what = string_format("the field %s", field->name);
            note_skipped(warnings, name, what);
        } else if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            const ProtobufCMessage *const *values =
                (const void *)((const char *)message + field->offset);
            if (field->label == PROTOBUF_C_LABEL_REPEATED)
                values = *(const ProtobufCMessage *const *const *)values;
            for (size_t i = 0; i < count; i++)
                note_unused_fields(values[i], name, warnings);
        }
    }
}

static trace_config *unpack(const struct buffer *binary)
{
    return perfetto__config__trace_config__unpack(NULL, binary->size,
                                                  (const uint8_t *)buffer_string(binary));
}

struct error *trace_config_read(const char *path, bool is_text, const struct notifier *notifier,
                                trace_config **result)
{
    bool is_input = strcmp(path, "-") == 0;
    const char *name = is_input ? "<stdin>" : path;
    AUTO_BUFFER struct buffer content = {0};
    AUTO_BUFFER struct buffer converted = {0};
    CLEANUP(warnings_deinit) struct warnings warnings = {0};
    /* Not through /dev/stdin, which cannot be opened when it is a socket, as under ssh. */
    TRY(is_input ? file_read_descriptor(STDIN_FILENO, name, LARGEST_CONFIG, &content)
                 : file_read(path, LARGEST_CONFIG, &content));
    struct text_format_input input = {name, buffer_string(&content), content.size, note_skipped,
                                      &warnings};
    if (is_text)
        TRY(text_format_parse(&input, &perfetto__config__trace_config__descriptor, &converted));
    trace_config *config = unpack(is_text ? &converted : &content);
    if (!config || config->n_data_sources == 0) {
        bool is_sound = config && (is_text || config->base.n_unknown_fields == 0);
        trace_config_destroy(config);
        return is_sound ? error_format("%s has no data_sources, so there is nothing to trace", name)
                        : error_format(
                              "%s is not a binary TraceConfig; for the text form add --txt", name);
    }
    note_unused_fields(&config->base, name, &warnings);
    ARRAY_FOREACH(text, &warnings.texts)
        notifier_send(notifier, NOTICE_WARNING, "%s", *text);
    *result = config;
    return NULL;
}

trace_config *trace_config_from_light(const struct trace_light_request *request)
{
    AUTO_ARRAY string_array events = {0};
    AUTO_ARRAY string_array categories = {0};
    for (size_t i = 0; i < request->word_count; i++)
        ARRAY_PUSH(strpbrk(request->words[i], "/:") ? &events : &categories, request->words[i]);
    if (request->word_count == 0)
        ARRAY_PUSH(&categories, "sched");
    Perfetto__Config__FtraceConfig *ftrace = TRACE_CONFIG(
        FtraceConfig, ftrace_config, .n_ftrace_events = events.count, .ftrace_events = events.items,
        .n_atrace_categories = categories.count, .atrace_categories = categories.items);
    Perfetto__Config__DataSource *sources[] = {
        TRACE_CONFIG(DataSource, data_source,
                     .config = TRACE_CONFIG(DataSourceConfig, data_source_config,
                                            .name = "linux.ftrace", .ftrace_config = ftrace)),
        TRACE_CONFIG(DataSource, data_source,
                     .config = TRACE_CONFIG(DataSourceConfig, data_source_config,
                                            .name = "linux.process_stats")),
    };
    Perfetto__Config__BufferConfig *buffer =
        TRACE_CONFIG(BufferConfig, buffer_config, .has_size_kb = true,
                     .size_kb = (uint32_t)howmany(request->buffer_bytes, KILOBYTE));
    bool streams = request->file_bytes != 0;
    AUTO_BUFFER struct buffer binary = {0};
    trace_message_pack(
        TRACE_CONFIG(TraceConfig, trace_config, .n_buffers = 1, .buffers = &buffer,
                     .n_data_sources = COUNT_OF(sources), .data_sources = sources,
                     .has_duration_ms = request->duration_ns != 0,
                     .duration_ms = (uint32_t)howmany(request->duration_ns, NS_PER_MS),
                     .has_write_into_file = streams, .write_into_file = streams,
                     .has_max_file_size_bytes = streams,
                     .max_file_size_bytes = request->file_bytes),
        &binary);
    return unpack(&binary);
}

void trace_config_destroy(trace_config *config)
{
    if (config)
        perfetto__config__trace_config__free_unpacked(config, NULL);
}

void trace_message_pack(const void *message, struct buffer *out)
{
    AUTO_FREE uint8_t *bytes = memory_allocate(protobuf_c_message_get_packed_size(message) + 1);
    buffer_append(out, bytes, protobuf_c_message_pack(message, bytes));
}
