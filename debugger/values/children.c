#include "debugger/values/children.h"

#include "debugger/values/declaration.h"
#include "debugger/values/object.h"

#include <inttypes.h>

enum {
    MAX_DEPTH = 20,         /* of base classes, and of values that stand for other values */
    USUALLY_WANTED = 1000,  /* elements of a list that does not keep its length */
    MIN_REPEATS = 10,       /* equal elements that are shown as one */
    REPEAT_BYTES = 1 << 24, /* that are looked at to count them, */
    REPEAT_READS = 1 << 12, /* in so many places, unless more elements than that are wanted */
    BATCH_BYTES = 1 << 16,
};

/* A base class with nothing to list is left out. */
static bool is_listed(const struct children_options *options, const struct member *member,
                      unsigned depth)
{
    if (member->is_hidden)
        return false;
    if (!member->is_base)
        return member->is_static ? options->static_members : !object_is_table_pointer(member);
    if (depth >= MAX_DEPTH || options->omits_bases)
        return false;
    ARRAY_FOREACH(inherited, type_members(member->type))
        if (is_listed(options, inherited, depth + 1))
            return true;
    return false;
}

static struct error *open_members(struct children *children)
{
    if (children->options.dynamic_types && !children->parent.is_base)
        children->parent = object_most_derived(&children->parent);
    struct type *type = type_complete(children->parent.type);
    if (type->is_incomplete)
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information defines %s",
                             declaration_name(type));
    ARRAY_FOREACH(member, type_members(type))
        children->count += is_listed(&children->options, member, 0);
    children->kind = CHILDREN_NAMED;
    return NULL;
}

static struct error *open_parent(struct children *children, unsigned depth);

bool children_find_view(struct viewed *viewed, const struct value *value,
                        const struct children_options *options)
{
    if (value->view && value_view_open_as(viewed, value, value->view))
        return true;
    return !options->raw_classes &&
           (value_view_open_users(viewed, value, options->dynamic_types && !value->is_base) ||
            value_view_open(viewed, value, VALUE_VIEW_ANY));
}

static struct error *open_view(struct children *children, const struct viewed *viewed,
                               unsigned depth)
{
    TRY(value_view_check(viewed));
    children->parent = viewed->view->summary ? viewed->summary : viewed->object;
    if (viewed->lists_members)
        return open_members(children);
    if (viewed->view->summary)
        return viewed->no_target ? NULL : open_parent(children, depth + 1);
    struct viewed counted = *viewed;
    value_view_count(&counted, (children->options.wanted ?: USUALLY_WANTED) + 1);
    TRY(value_view_check(&counted));
    children->kind = counted.element ? CHILDREN_INDEXED : CHILDREN_NAMED;
    children->viewed = counted;
    children->named_count = counted.element ? counted.field_count : 0;
    children->count = counted.field_count + counted.count;
    children->has_more = counted.has_more;
    children->element = counted.element;
    children->first_index = counted.first_index;
    return NULL;
}

static struct error *open_pointer(struct children *children, unsigned depth)
{
    struct value target;
    enum type_kind kind = type_bare(type_bare(children->parent.type)->target)->kind;
    if (kind == TYPE_VOID || kind == TYPE_FUNCTION)
        return NULL;
    TRY(value_follow(&children->parent, &target));
    if (target.place == VALUE_IN_MEMORY && target.offset == 0)
        return NULL;
    if (kind == TYPE_STRUCT) {
        children->parent = target;
        return open_parent(children, depth + 1);
    }
    children->kind = CHILDREN_NAMED;
    children->count = 1;
    return NULL;
}

static struct error *open_parent(struct children *children, unsigned depth)
{
    struct type *type = type_bare(children->parent.type);
    struct viewed viewed;
    if (depth < MAX_DEPTH && children_find_view(&viewed, &children->parent, &children->options))
        return open_view(children, &viewed, depth);
    switch (type->kind) {
    case TYPE_STRUCT:
        return open_members(children);
    case TYPE_POINTER:
        return open_pointer(children, depth);
    case TYPE_REFERENCE:
        return value_follow(&children->parent, &children->parent)
                   ?: open_parent(children, depth + 1);
    case TYPE_ARRAY:
        children->kind = CHILDREN_INDEXED;
        children->count = type->count;
        children->element = type->target;
        children->first_index = type->first_index;
        return NULL;
    default:
        return NULL;
    }
}

struct error *children_open(struct children *children, const struct value *value,
                            const struct children_options *options)
{
    *children = (struct children){.parent = *value, .options = *options};
    return open_parent(children, 0);
}

struct error *children_open_view(struct children *children, const struct viewed *viewed,
                                 const struct children_options *options)
{
    *children = (struct children){.parent = viewed->object, .options = *options};
    return open_view(children, viewed, 0);
}

struct error *children_open_members(struct children *children, const struct value *value,
                                    const struct children_options *options)
{
    *children = (struct children){.parent = *value, .options = *options};
    return open_members(children);
}

static struct error *member_at(struct children *children, uint64_t position,
                               struct value_child *child)
{
    const struct member *members = type_members(children->parent.type)->items, *member;
    if (position < children->next_child)
        children->next_child = children->next_member = 0;
    do {
        member = &members[children->next_member++];
        children->next_child += is_listed(&children->options, member, 0);
    } while (children->next_child <= position);
    *child = (struct value_child){.kind = member->is_base ? CHILD_BASE : CHILD_MEMBER,
                                  .name = member->name,
                                  .value = value_at(children->parent.context, member->type, 0)};
    TRY(object_member(&children->parent, member, &child->value));
    child->value.is_base = member->is_base;
    return NULL;
}

static struct value array_element(const struct children *children, uint64_t position)
{
    return value_part(&children->parent, children->element,
                      position * type_size(children->element));
}

static struct error *element_at(struct children *children, uint64_t position,
                                struct value_child *child)
{
    *child = (struct value_child){.kind = CHILD_ELEMENT,
                                  .index = (int64_t)(children->first_index + position),
                                  .value = array_element(children, position)};
    if (children->viewed.view) {
        children->viewed.label = NULL;
        TRY(value_view_child_at(&children->viewed, position, &child->value, NULL));
        child->name = children->viewed.label;
        return NULL;
    }
    /* An array from value_view_as_array() ends in a missing piece that has no end. */
    const struct piece *piece = value_piece(&child->value);
    if (piece && piece->kind == PIECE_MISSING && piece->bit_size == UINT64_MAX && piece->problem)
        return error_of_kind(ERROR_UNAVAILABLE, "%s", piece->problem);
    return NULL;
}

struct error *children_at(struct children *children, uint64_t position, struct value_child *child)
{
    struct type *type = type_bare(children->parent.type);
    struct viewed *viewed = &children->viewed;
    if (position < viewed->field_count) {
        *child = (struct value_child){.kind = CHILD_MEMBER, .value = children->parent};
        return viewed->view->field_at(viewed, position, &child->name, &child->value);
    }
    if (children->kind == CHILDREN_INDEXED)
        return element_at(children, position - viewed->field_count, child);
    if (type->kind == TYPE_STRUCT)
        return member_at(children, position, child);
    *child = (struct value_child){.kind = CHILD_TARGET,
                                  .value = value_at(children->parent.context, type->target, 0)};
    return value_follow(&children->parent, &child->value);
}

char *child_label(const struct value_child *child)
{
    if (child->kind == CHILD_ELEMENT && !child->name)
        return string_format("[%" PRId64 "]", child->index);
    if (child->kind != CHILD_BASE)
        return string_copy(child->kind == CHILD_TARGET ? "*" : child->name ?: "");
    AUTO_FREE char *name = declaration_of(child->value.type, "");
    return string_format("<%s>", name);
}

struct error *children_check_walk(const struct children *children, uint64_t position)
{
    return children->viewed.view &&
                   position >= children->viewed.field_count + children->viewed.walk_limit
               ? value_view_too_far()
               : NULL;
}

/* Copies the bytes of `count` elements. `*reads` counts the places in memory that they lie in. */
static struct error *read_elements(struct children *cursor, uint64_t first, uint64_t count,
                                   char *bytes, uint64_t *reads)
{
    uint64_t size = type_size(cursor->element);
    struct value element = array_element(cursor, first);
    if (!cursor->viewed.view)
        return value_read(&element, bytes, count * size);
    for (uint64_t done = 0, run; done < count; done += run) {
        TRY(value_view_child_at(&cursor->viewed, first + done, &element, &run));
        run = MIN(run, count - done);
        TRY(value_read(&element, bytes + done * size, run * size));
        *reads += element.place == VALUE_IN_MEMORY;
    }
    return NULL;
}

bool children_are_exhausted(const struct children *children)
{
    return (children->viewed.view || type_bare(children->parent.type)->is_counted) &&
           children->options.wanted <= REPEAT_READS &&
           (children->repeat_bytes >= REPEAT_BYTES || children->repeat_reads >= REPEAT_READS);
}

uint64_t children_count_repeats(struct children *children, uint64_t first)
{
    const struct viewed *viewed = &children->viewed;
    uint64_t size = type_size(children->element), count = 1;
    uint64_t end = viewed->view ? MIN(children->count, viewed->walk_limit) : children->count;
    if (viewed->has_labels || viewed->field_count || first + MIN_REPEATS > end || size == 0 ||
        size > REPEAT_BYTES / MIN_REPEATS)
        return 1;
    uint64_t available = MIN(end - first, REPEAT_BYTES / size), most = MAX(BATCH_BYTES / size, 1);
    struct children cursor = *children;
    AUTO_FREE char *bytes = memory_allocate(size);
    bool is_same = !error_occurred(read_elements(&cursor, first, 1, bytes, &cursor.repeat_reads));
    while (is_same && count < available && !children_are_exhausted(&cursor)) {
        uint64_t batch = MIN(MIN(count, most), available - count), same = 0;
        bytes = memory_resize(bytes, 1 + batch, size);
        if (error_occurred(
                read_elements(&cursor, first + count, batch, bytes + size, &cursor.repeat_reads)))
            break;
        /* If the bytes equal themselves one element on, all the elements are the same. */
        if (memcmp(bytes, bytes + size, batch * size) == 0)
            same = batch;
        while (same < batch && memcmp(bytes, bytes + (1 + same) * size, size) == 0)
            same++;
        is_same = same == batch;
        count += same;
    }
    if (count < MIN_REPEATS)
        return 1;
    children->repeat_reads = cursor.repeat_reads;
    children->repeat_bytes +=
        roundup(count * size, count == REPEAT_BYTES / size ? REPEAT_BYTES : 1);
    return count;
}
