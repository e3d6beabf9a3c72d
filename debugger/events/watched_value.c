#include "debugger/events/watched_value.h"

#include "debugger/values/format.h"

#include <inttypes.h>

enum { MOST_BYTES_SHOWN_WHOLE = 32, MOST_BYTES_OF_WRITE = 64, MOST_BYTES_OF_TEXT = 256 };

static struct error *read_bytes(struct watched_bytes *result, const struct value *value)
{
    *result = (struct watched_bytes){.value = *value, .size = type_size(value->type)};
    if (result->size > WATCHED_MOST_BYTES)
        return error_format("it takes %" PRIu64 " bytes, and a watch can keep a copy of 1 to %d; "
                            "watch a part of it",
                            result->size, WATCHED_MOST_BYTES);
    if (!error_occurred(value_address(value, &result->address)))
        result->extent = value_size(value);
    result->bytes = memory_allocate(result->size + 1);
    struct error *error = value_read(value, result->bytes, result->size);
    if (error)
        free(TAKE(result->bytes));
    return error;
}

static void read_contents(struct watched_value *watched, const struct viewed *viewed)
{
    const struct watched_bytes *object = &watched->object;
    const struct value *array = &viewed->summary;
    if (viewed->problem || !(viewed->view->summary || viewed->is_text) ||
        type_bare(array->type)->kind != TYPE_ARRAY || array->place != VALUE_IN_MEMORY ||
        array->offset - object->address < object->extent)
        return;
    if (error_occurred(read_bytes(&watched->contents, array)))
        watched->contents = (struct watched_bytes){0};
}

static char *show(const struct value *value)
{
    return format_value(value, &(struct format_options){0});
}

void watched_value_set_unreadable(struct watched_value *result)
{
    *result = (struct watched_value){.shown = string_copy("<unreadable>")};
}

struct error *watched_value_read(struct watched_value *result, const struct value *value)
{
    struct watched_bytes object;
    struct viewed viewed;
    struct error *error = read_bytes(&object, value);
    if (error) {
        watched_value_set_unreadable(result);
        return error;
    }
    *result = (struct watched_value){.object = object};
    result->has_view = value_view_open(&viewed, value, VALUE_VIEW_SEQUENCE);
    if (result->has_view)
        read_contents(result, &viewed);
    if (result->has_view || object.size <= MOST_BYTES_SHOWN_WHOLE)
        result->shown = show(value);
    return NULL;
}

void watched_value_deinit(struct watched_value *watched)
{
    free(watched->object.bytes);
    free(watched->contents.bytes);
    free(watched->shown);
    *watched = (struct watched_value){0};
}

void value_change_deinit(struct value_change *change)
{
    free(change->part);
    free(change->old);
    free(change->new);
}

/* The old bytes of a range of an object, and the first and last of them that have changed. */
struct byte_difference {
    const uint8_t *old; /* starts at `start` */
    uint64_t start, size;
    uint64_t first, last;
    bool splits_text; /* a character is a part, as the change does not show in its string */
};

static bool find_difference(struct byte_difference *difference, const uint8_t *now)
{
    const uint8_t *old = difference->old;
    now += difference->start;
    if (memcmp(old, now, difference->size) == 0)
        return false;
    uint64_t first = 0, last = difference->size - 1;
    while (old[first] == now[first])
        first++;
    while (old[last] == now[last])
        last--;
    difference->first = difference->start + first;
    difference->last = difference->start + last;
    return true;
}

struct object_part {
    struct type *type;
    uint64_t offset;
};

static bool is_short_text(struct type *array)
{
    return type_bare(array->target)->is_character && type_size(array) <= MOST_BYTES_OF_TEXT;
}

/* Moves to the element or member that holds the first changed byte, and appends its name. */
static bool enter_part(struct object_part *part, const struct byte_difference *difference,
                       struct buffer *path)
{
    struct type *type = type_complete(part->type);
    uint64_t inside = difference->first - part->offset;
    if (type->kind == TYPE_ARRAY && type_size(type->target) &&
        (difference->splits_text || !is_short_text(type))) {
        uint64_t size = type_size(type->target), index = inside / size;
        buffer_format(path, "[%" PRId64 "]", type->first_index + (int64_t)index);
        *part = (struct object_part){type->target, part->offset + index * size};
        return true;
    }
    ARRAY_FOREACH(member, type_members(type)) {
        uint64_t start = member->bit_offset / 8;
        if (member->is_static || member->is_virtual || member->bit_size ||
            inside - start >= type_size(member->type))
            continue;
        if (member->name)
            buffer_format(path, ".%s", member->name);
        *part = (struct object_part){member->type, part->offset + start};
        return true;
    }
    return false;
}

/* The smallest part that holds the whole difference; or if that is large, its first change. */
static struct object_part find_part(struct type *type, const struct byte_difference *difference,
                                    struct buffer *path)
{
    struct object_part part = {type, 0};
    for (;;) {
        struct object_part inner = part;
        size_t length = path->size;
        if (!enter_part(&inner, difference, path))
            return part;
        if (!difference->splits_text && difference->last >= inner.offset + type_size(inner.type) &&
            type_size(part.type) <= MOST_BYTES_SHOWN_WHOLE) {
            buffer_truncate(path, length);
            return part;
        }
        part = inner;
    }
}

static char *show_bytes(const struct value *whole, struct type *type, const uint8_t *bytes)
{
    CLEANUP(value_context_deinit)
    struct value_context context = {.process = whole->context->process,
                                    .types = whole->context->types,
                                    .scratch.process = whole->context->process};
    struct value value = value_of_bytes(&context, type, bytes, type_size(type));
    /* A view would show the old object with today's contents. */
    return format_value(&value, &(struct format_options){.children.raw_classes = true});
}

static void describe_part(const struct watched_bytes *now, const struct byte_difference *difference,
                          struct value_change *change)
{
    AUTO_BUFFER struct buffer path = {0};
    struct object_part part = find_part(now->value.type, difference, &path);
    uint64_t size = type_size(part.type), end = part.offset + size;
    AUTO_FREE uint8_t *old = memory_copy(now->bytes + part.offset, size);
    uint64_t from = MAX(part.offset, difference->start);
    memcpy(old + (from - part.offset), difference->old + (from - difference->start),
           MIN(end, difference->start + difference->size) - from);
    *change = (struct value_change){
        path.size ? buffer_take(&path) : NULL, show_bytes(&now->value, part.type, old),
        show_bytes(&now->value, part.type, now->bytes + part.offset), difference->last >= end};
    if (difference->splits_text || strcmp(change->old, change->new) != 0)
        return;
    struct byte_difference finer = *difference;
    finer.splits_text = true;
    value_change_deinit(change);
    describe_part(now, &finer, change);
}

static bool differ(const struct watched_bytes *before, const struct watched_bytes *now,
                   struct byte_difference *difference)
{
    *difference = (struct byte_difference){.old = before->bytes, .size = now->size};
    return now->bytes && before->bytes && before->size == now->size &&
           find_difference(difference, now->bytes);
}

static char *show_whole(const struct watched_value *watched, const struct watched_value *now)
{
    if (watched->shown)
        return string_copy(watched->shown);
    return now->object.bytes && now->object.size == watched->object.size
               ? show_bytes(&now->object.value, now->object.value.type, watched->object.bytes)
               : string_copy("{...}");
}

bool watched_value_compare(const struct watched_value *before, const struct watched_value *now,
                           struct value_change *change)
{
    struct byte_difference in_object, in_contents;
    bool object_differs = differ(&before->object, &now->object, &in_object);
    bool contents_differ = differ(&before->contents, &now->contents, &in_contents);
    bool has_same_text = before->shown && now->shown && strcmp(before->shown, now->shown) == 0;
    bool is_small = now->object.size <= MOST_BYTES_SHOWN_WHOLE;
    if (!object_differs && !contents_differ && !before->object.bytes == !now->object.bytes &&
        before->object.size == now->object.size)
        return false;
    if (contents_differ && !object_differs && now->contents.size > MOST_BYTES_SHOWN_WHOLE &&
        !is_short_text(type_bare(now->contents.value.type)))
        describe_part(&now->contents, &in_contents, change);
    else if (object_differs && (has_same_text || (!is_small && !now->shown)))
        describe_part(&now->object, &in_object, change);
    else
        *change =
            (struct value_change){.old = show_whole(before, now), .new = show_whole(now, now)};
    /* The text of a word stays the same when only its padding has changed. */
    if (contents_differ || now->object.size > sizeof(uint64_t) ||
        strcmp(change->old, change->new) != 0)
        return true;
    value_change_deinit(change);
    *change = (struct value_change){0};
    return false;
}

bool watched_value_update(struct watched_value *watched, const struct memory_range *written,
                          struct value_change *change)
{
    struct watched_bytes *object = &watched->object;
    uint8_t old[MOST_BYTES_OF_WRITE];
    if (watched->shown || !object->value.type || written->size > sizeof old ||
        !memory_range_overlaps(written, object->address, object->extent))
        return false;
    uint64_t start = MAX(written->address, object->address) - object->address;
    uint64_t end = MIN(written->address + written->size - object->address, object->size);
    struct byte_difference difference = {.old = old, .start = start, .size = end - start};
    memcpy(old, object->bytes + start, difference.size);
    process_read_some(object->value.context->process, object->address + start,
                      object->bytes + start, difference.size);
    if (find_difference(&difference, object->bytes))
        describe_part(object, &difference, change);
    return true;
}
