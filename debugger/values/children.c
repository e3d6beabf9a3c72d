#include "debugger/values/children.h"

#include "debugger/values/declaration.h"
#include "debugger/values/object.h"

#include <inttypes.h>

enum { MAX_DEPTH = 20 }; /* of base classes, and of values that stand for other values */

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

static struct error *open_structure(struct children *children, unsigned depth)
{
    struct viewed viewed;
    if (children->options.raw_classes || children->parent.is_base || depth >= MAX_DEPTH ||
        !value_view_open(&viewed, &children->parent, VALUE_VIEW_CONTAINER | VALUE_VIEW_WRAPPER))
        return open_members(children);
    if (viewed.view->summary) {
        children->parent = viewed.summary;
        return open_parent(children, depth + 1);
    }
    children->kind = CHILDREN_INDEXED;
    children->viewed = viewed;
    children->count = viewed.count;
    children->element = viewed.element;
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
    switch (type->kind) {
    case TYPE_STRUCT:
        return open_structure(children, depth);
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
    if (children->viewed.view)
        return value_view_child_at(&children->viewed, position, &child->value, NULL);
    /* An array from value_view_as_array() ends in a missing piece that has no end. */
    const struct piece *piece = value_piece(&child->value);
    if (piece && piece->kind == PIECE_MISSING && piece->bit_size == UINT64_MAX && piece->problem)
        return error_of_kind(ERROR_UNAVAILABLE, "%s", piece->problem);
    return NULL;
}

struct error *children_at(struct children *children, uint64_t position, struct value_child *child)
{
    struct type *type = type_bare(children->parent.type);
    if (children->kind == CHILDREN_INDEXED)
        return element_at(children, position, child);
    if (type->kind == TYPE_STRUCT)
        return member_at(children, position, child);
    *child = (struct value_child){.kind = CHILD_TARGET,
                                  .value = value_at(children->parent.context, type->target, 0)};
    return value_follow(&children->parent, &child->value);
}

char *child_label(const struct value_child *child)
{
    if (child->kind == CHILD_ELEMENT)
        return string_format("[%" PRId64 "]", child->index);
    if (child->kind != CHILD_BASE)
        return string_copy(child->kind == CHILD_TARGET ? "*" : child->name ?: "");
    AUTO_FREE char *name = declaration_of(child->value.type, "");
    return string_format("<%s>", name);
}

struct error *children_check_walk(const struct children *children, uint64_t position)
{
    return children->viewed.view && position >= children->viewed.walk_limit ? value_view_too_far()
                                                                            : NULL;
}

struct error *children_read(const struct children *children, uint64_t first, uint64_t count,
                            void *bytes)
{
    uint64_t size = type_size(children->element);
    struct value element = array_element(children, first);
    if (!children->viewed.view)
        return value_read(&element, bytes, count * size);
    TRY(children_check_walk(children, first + count - 1));
    struct viewed cursor = children->viewed;
    for (uint64_t done = 0, run; done < count; done += run) {
        TRY(value_view_child_at(&cursor, first + done, &element, &run));
        run = MIN(run, count - done);
        TRY(value_read(&element, (char *)bytes + done * size, run * size));
    }
    return NULL;
}
