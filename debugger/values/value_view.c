#include "debugger/values/value_view.h"

enum { DEFAULT_WALK_LIMIT = 1 << 16 };

const struct value_view *value_view_of_type(struct type *type)
{
    type = type_bare(type);
    bool is_pointer = type->kind == TYPE_POINTER;
    if (!is_pointer && (type->kind != TYPE_STRUCT || !type->name))
        return NULL;
    REGISTRY_FOREACH(provider, value_view_providers) {
        const struct value_view *(*matches)(const struct type *) =
            is_pointer ? (*provider)->matches_pointer : (*provider)->matches;
        if (!type->has_sought_view && !type->view && matches)
            type->view = matches(type);
    }
    type->has_sought_view = true;
    return type->view;
}

uint64_t value_view_size_of_undefined(const struct type *type)
{
    uint64_t size = 0;
    REGISTRY_FOREACH(provider, value_view_providers)
        if (!size && type->name && (*provider)->size_of_undefined)
            size = (*provider)->size_of_undefined(type);
    return size;
}

bool value_view_open_as(struct viewed *viewed, const struct value *object,
                        const struct value_view *view)
{
    struct value plain = *object;
    plain.view = NULL;
    *viewed = (struct viewed){.view = view,
                              .object = plain,
                              .outer_view = view,
                              .outer = plain,
                              .summary = plain,
                              .walk_limit = DEFAULT_WALK_LIMIT};
    bool is_known =
        view->summary ? view->summary(viewed, &viewed->summary) : view->child_count(viewed);
    if (!is_known || viewed->is_unknown)
        return false;
    struct type *summary = type_bare(viewed->summary.type);
    if (viewed->view->summary && summary->kind == TYPE_ARRAY) {
        viewed->element = summary->target;
        viewed->count = summary->count;
    }
    return true;
}

bool value_view_open(struct viewed *viewed, const struct value *object, unsigned kinds)
{
    const struct value_view *view = value_view_of_type(object->type);
    return view && (view->kind & kinds) && value_view_open_as(viewed, object, view);
}

bool value_view_open_users(struct viewed *viewed, const struct value *object, bool dynamic_types)
{
    if (type_bare(object->type)->kind != TYPE_STRUCT)
        return false;
    REGISTRY_FOREACH(provider, value_view_providers)
        if ((*provider)->open_users && (*provider)->open_users(viewed, object, dynamic_types))
            return true;
    return false;
}

bool value_view_delegate(struct viewed *viewed, const struct value *inner)
{
    const struct value_view *outer_view = viewed->outer_view;
    struct value outer = viewed->outer;
    /* A part is smaller than its whole or has another type, so this ends unless types are damaged.
     */
    if (viewed->is_unknown || type_equal(inner->type, viewed->object.type) ||
        !value_view_open(viewed, inner, VALUE_VIEW_ANY))
        return false;
    viewed->outer_view = outer_view;
    viewed->outer = outer;
    return true;
}

struct error *value_view_check(const struct viewed *viewed)
{
    return viewed->problem ? error_of_kind(ERROR_UNAVAILABLE, "%s", viewed->problem) : NULL;
}

bool value_view_fail(struct viewed *viewed, struct error *error)
{
    if (error && !viewed->problem)
        viewed->problem =
            arena_adopt(&viewed->object.context->scratch.memory, string_copy(error->message));
    return error_occurred(error);
}

struct error *value_view_unwrap(struct value *value, unsigned kinds)
{
    struct viewed viewed;
    /* The limit is for types that are damaged; a wrapper seldom holds another. */
    for (unsigned depth = 0; depth < 4 && value_view_open(&viewed, value, kinds); depth++) {
        TRY(value_view_check(&viewed));
        if (viewed.no_target && !value->context->types_only)
            return error_format("%s", viewed.no_target);
        *value = viewed.summary;
    }
    return NULL;
}

void value_view_count(struct viewed *viewed, uint64_t wanted)
{
    if (viewed->has_more && viewed->count < wanted && !viewed->problem)
        viewed->view->count_more(viewed, wanted);
}

struct error *value_view_child_at(struct viewed *viewed, uint64_t index, struct value *result,
                                  uint64_t *run)
{
    uint64_t unused;
    run = run ?: &unused;
    *run = viewed->view->summary ? viewed->count - index : 1;
    if (viewed->view->summary)
        *result = value_part(&viewed->summary, viewed->element, index * type_size(viewed->element));
    else if (viewed->object.context->types_only)
        *result = value_at(viewed->object.context, viewed->element, 0);
    else
        return viewed->view->child_at(viewed, index, result, run);
    return NULL;
}

struct error *value_view_too_far(void)
{
    return error_of_kind(ERROR_UNAVAILABLE, "too far into the container");
}

/* Appends a piece for each run of elements. The result, never NULL, says why they end. */
static struct error *collect_pieces(struct viewed *viewed, uint64_t wanted, piece_array *pieces)
{
    for (uint64_t index = 0, run; index < MIN(wanted, viewed->walk_limit); index += run) {
        struct value element;
        TRY(value_view_child_at(viewed, index, &element, &run));
        struct piece piece = {.kind =
                                  element.place == VALUE_IN_MEMORY ? PIECE_MEMORY : PIECE_COMPUTED,
                              .address = element.offset,
                              .bit_size = run * type_size(viewed->element) * 8};
        if (piece.kind == PIECE_COMPUTED)
            TRY(value_read(&element, piece.bytes, MIN(value_size(&element), sizeof piece.bytes)));
        ARRAY_PUSH(pieces, piece);
    }
    return value_view_too_far();
}

struct value value_view_as_array(struct viewed *viewed, uint64_t wanted)
{
    if (viewed->view->summary)
        return viewed->summary;
    struct value_context *context = viewed->object.context;
    struct arena *arena = &context->scratch.memory;
    AUTO_ARRAY piece_array pieces = {0};
    value_view_count(viewed, wanted);
    AUTO_ERROR struct error *end =
        collect_pieces(viewed, context->types_only ? 0 : MIN(wanted, viewed->count), &pieces);
    ARRAY_PUSH(&pieces, (struct piece){.kind = PIECE_MISSING,
                                       .bit_size = UINT64_MAX,
                                       .problem = arena_adopt(arena, string_copy(end->message))});
    return value_in(context, type_counted_array(&context->scratch, viewed->element, viewed->count),
                    location_of_pieces(arena, &pieces));
}

struct value value_view_pointer_to(const struct value *target)
{
    struct value_context *context = target->context;
    struct type *type = type_pointer_to(target->type);
    uint64_t address;
    if (!error_occurred(value_address(target, &address)))
        return value_of_integer(context, type, address);
    struct value held = *target;
    if (held.place == VALUE_COMPUTED)
        held = value_of_bytes(context, held.type, held.bytes, sizeof held.bytes);
    struct piece piece = {.kind = PIECE_POINTER, .address = held.offset, .target = held.location};
    return value_in(context, type, location_of_piece(&context->scratch.memory, &piece));
}
