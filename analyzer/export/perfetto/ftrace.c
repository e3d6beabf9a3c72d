#include "analyzer/export/perfetto/ftrace.h"

#include "common/cursor.h"
#include "common/text.h"

#include <event-parse.h>

enum { MOST_ELEMENTS = 16 };

struct ftrace_layout {
    struct tep_handle *parser; /* one each, since IDs differ between the hosts of a group */
    struct tep_event *event;
    const ProtobufCFieldDescriptor *known; /* its field in FtraceEvent; NULL if it is generic */
};

void perfetto_ftrace_deinit(struct perfetto_ftrace *ftrace)
{
    ARRAY_FOREACH(tracepoint, &ftrace->tracepoints)
        tep_free(tracepoint->parser);
    ARRAY_DEINIT(&ftrace->tracepoints);
    ARRAY_DEINIT(&ftrace->scratch);
    table_deinit(&ftrace->index_of_id);
}

struct error *perfetto_ftrace_define(struct perfetto_ftrace *ftrace, uint64_t id, const char *group,
                                     const void *format, size_t size)
{
    /* The fields come first; how the kernel prints them is of no use here, and often unparsable. */
    AUTO_FREE char *text = string_copy_part(size ? format : "", size);
    char *printing = strstr(text, "print fmt:");
    AUTO_FREE char *layout = string_format(
        "%.*sprint fmt: \"\"\n", (int)(printing ? (size_t)(printing - text) : strlen(text)), text);
    struct ftrace_layout tracepoint = {.parser = tep_alloc()};
    tep_set_loglevel(TEP_LOG_NONE);
    if (!tracepoint.parser || id == TABLE_NO_KEY ||
        tep_parse_format(tracepoint.parser, &tracepoint.event, layout, strlen(layout), group)) {
        tep_free(tracepoint.parser);
        return error_format("cannot understand the layout of a tracepoint of the group %s", group);
    }
    const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field_by_name(
        &perfetto__ftrace_event__descriptor, tracepoint.event->name);
    if (known && known->descriptor &&
        known->descriptor != &perfetto__generic_ftrace_event__descriptor)
        tracepoint.known = known;
    *table_insert(&ftrace->index_of_id, id) = ftrace->tracepoints.count;
    ARRAY_PUSH(&ftrace->tracepoints, tracepoint);
    return NULL;
}

static void *keep(struct perfetto_ftrace *ftrace, void *block)
{
    return *ARRAY_PUSH(&ftrace->scratch, block);
}

static struct cursor field_bytes(const struct tep_format_field *field,
                                 const struct perfetto_hit *hit)
{
    struct cursor data = cursor_over(hit->data, hit->size), again = data;
    cursor_bytes(&data, (unsigned)field->offset);
    struct cursor bytes =
        cursor_part(&data, field->size ? (unsigned)field->size : cursor_left(&data));
    if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
        return bytes;
    uint64_t offset = cursor_fixed(&bytes, 2), size = cursor_fixed(&bytes, 2);
    if (field->flags & TEP_FIELD_IS_RELATIVE)
        offset += (unsigned)(field->offset + field->size);
    cursor_bytes(&again, offset);
    return cursor_part(&again, size);
}

static char *field_text(struct perfetto_ftrace *ftrace, struct cursor bytes)
{
    AUTO_FREE char *text =
        string_copy_part(cursor_left(&bytes) ? (const char *)bytes.next : "", cursor_left(&bytes));
    return keep(ftrace, text_safe(text));
}

/* The next element of an array, or the whole of another field. */
static int64_t field_number(const struct tep_format_field *field, struct cursor *bytes)
{
    unsigned size = field->flags & TEP_FIELD_IS_ARRAY ? field->elementsize : (unsigned)field->size;
    size = MAX(MIN(size, sizeof(uint64_t)), 1);
    unsigned spare_bits = 64 - 8 * size;
    uint64_t number = cursor_fixed(bytes, size);
    if (field->flags & TEP_FIELD_IS_SIGNED)
        return (int64_t)(number << spare_bits) >> spare_bits;
    return (int64_t)number;
}

static void fill_field(struct perfetto_ftrace *ftrace, char *message,
                       const ProtobufCFieldDescriptor *to, const struct tep_format_field *from,
                       struct cursor bytes)
{
    if (to->type == PROTOBUF_C_TYPE_STRING) {
        *(char **)(message + to->offset) = field_text(ftrace, bytes);
    } else if (to->label == PROTOBUF_C_LABEL_REPEATED) {
        int64_t *numbers = keep(ftrace, memory_allocate_array(MOST_ELEMENTS, sizeof *numbers));
        size_t *count = (size_t *)(message + to->quantifier_offset);
        while (cursor_left(&bytes) && *count < MOST_ELEMENTS)
            numbers[(*count)++] = field_number(from, &bytes);
        *(int64_t **)(message + to->offset) = numbers;
    } else {
        *(protobuf_c_boolean *)(message + to->quantifier_offset) = true;
        *(int64_t *)(message + to->offset) = field_number(from, &bytes);
    }
}

/* Every number in these messages is an int64. */
static void *known_message(struct perfetto_ftrace *ftrace, const struct ftrace_layout *tracepoint,
                           const struct perfetto_hit *hit)
{
    const ProtobufCMessageDescriptor *type = tracepoint->known->descriptor;
    char *message = keep(ftrace, memory_allocate(type->sizeof_message));
    protobuf_c_message_init(type, message);
    for (const struct tep_format_field *from = tracepoint->event->format.fields; from;
         from = from->next) {
        const ProtobufCFieldDescriptor *to =
            protobuf_c_message_descriptor_get_field_by_name(type, from->name);
        if (to)
            fill_field(ftrace, message, to, from, field_bytes(from, hit));
    }
    return message;
}

static char *array_text(struct perfetto_ftrace *ftrace, const struct tep_format_field *field,
                        struct cursor bytes)
{
    struct buffer text = {0};
    while (cursor_left(&bytes))
        buffer_format(&text, "%s%ld", text.size ? " " : "", field_number(field, &bytes));
    return keep(ftrace, buffer_take(&text));
}

static Perfetto__GenericFtraceEvent__Field *generic_field(struct perfetto_ftrace *ftrace,
                                                          const struct tep_format_field *from,
                                                          struct cursor bytes)
{
    Perfetto__GenericFtraceEvent__Field *field = keep(ftrace, memory_allocate(sizeof *field));
    perfetto__generic_ftrace_event__field__init(field);
    field->name = from->name;
    if (from->flags & TEP_FIELD_IS_STRING) {
        field->str_value = field_text(ftrace, bytes);
    } else if (from->flags & TEP_FIELD_IS_ARRAY) {
        field->str_value = array_text(ftrace, from, bytes);
    } else {
        field->int_value = field_number(from, &bytes);
        field->uint_value = (uint64_t)field->int_value;
        field->has_int_value = (from->flags & TEP_FIELD_IS_SIGNED) != 0;
        field->has_uint_value = !field->has_int_value;
    }
    return field;
}

static Perfetto__GenericFtraceEvent *generic_message(struct perfetto_ftrace *ftrace,
                                                     const struct tep_event *event,
                                                     const struct perfetto_hit *hit)
{
    ARRAY(Perfetto__GenericFtraceEvent__Field *) fields = {0};
    for (const struct tep_format_field *from = event->format.fields; from; from = from->next)
        ARRAY_PUSH(&fields, generic_field(ftrace, from, field_bytes(from, hit)));
    return keep(ftrace, memory_copy(PERFETTO(GenericFtraceEvent, generic_ftrace_event,
                                             .event_name = event->name, .n_field = fields.count,
                                             .field = keep(ftrace, fields.items)),
                                    sizeof(Perfetto__GenericFtraceEvent)));
}

void perfetto_ftrace_write(struct perfetto_ftrace *ftrace, const struct perfetto_hit *hit)
{
    const uint64_t *index = table_find(&ftrace->index_of_id, hit->id);
    if (!index)
        return;
    const struct ftrace_layout *tracepoint = &ftrace->tracepoints.items[*index];
    Perfetto__FtraceEvent *event =
        PERFETTO(FtraceEvent, ftrace_event, .timestamp = hit->time_ns, .pid = hit->tid);
    if (tracepoint->known)
        *(void **)((char *)event + tracepoint->known->offset) =
            known_message(ftrace, tracepoint, hit);
    else
        event->generic = generic_message(ftrace, tracepoint->event, hit);
    PERFETTO_WRITE(ftrace->writer,
                   .ftrace_events = PERFETTO(FtraceEventBundle, ftrace_event_bundle,
                                             .cpu = hit->cpu, .n_event = 1, .event = &event));
    while (ftrace->scratch.count)
        free(ftrace->scratch.items[--ftrace->scratch.count]);
}

void perfetto_ftrace_write_loss(struct perfetto_ftrace *ftrace, uint32_t cpu)
{
    PERFETTO_WRITE(ftrace->writer,
                   .ftrace_events = PERFETTO(FtraceEventBundle, ftrace_event_bundle, .cpu = cpu,
                                             .has_lost_events = true, .lost_events = true));
}
