#include "debugger/values/value_view.h"

enum { DEFAULT_WALK_LIMIT = 1 << 16 };

const struct value_view *value_view_of_type(struct type *type)
{
    type = type_bare(type);
    if (type->kind != TYPE_STRUCT || !type->name)
        return NULL;
    REGISTRY_FOREACH(provider, value_view_providers) {
        const struct value_view *view = (*provider)->matches(type);
        if (view)
            return view;
    }
    return NULL;
}

uint64_t value_view_size_of_undefined(const struct type *type)
{
    uint64_t size = 0;
    REGISTRY_FOREACH(provider, value_view_providers)
        if (!size && type->name && (*provider)->size_of_undefined)
            size = (*provider)->size_of_undefined(type);
    return size;
}

bool value_view_open(struct viewed *viewed, const struct value *object, unsigned kinds)
{
    const struct value_view *view = value_view_of_type(object->type);
    if (!view || !(view->kind & kinds))
        return false;
    *viewed = (struct viewed){.view = view, .object = *object, .walk_limit = DEFAULT_WALK_LIMIT};
    if (!view->summary)
        return view->child_count(viewed);
    if (!view->summary(viewed, &viewed->summary))
        return false;
    viewed->element = type_bare(viewed->summary.type)->target;
    viewed->count = type_bare(viewed->summary.type)->count;
    return true;
}

bool value_view_summary(const struct value *object, unsigned kinds, struct value *result)
{
    struct viewed viewed;
    if (!value_view_open(&viewed, object, kinds) || !viewed.view->summary)
        return false;
    *result = viewed.summary;
    return true;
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
    AUTO_ERROR struct error *end =
        collect_pieces(viewed, context->types_only ? 0 : MIN(wanted, viewed->count), &pieces);
    ARRAY_PUSH(&pieces, (struct piece){.kind = PIECE_MISSING,
                                       .bit_size = UINT64_MAX,
                                       .problem = arena_adopt(arena, string_copy(end->message))});
    return value_in(context, type_counted_array(&context->scratch, viewed->element, viewed->count),
                    location_of_pieces(arena, &pieces));
}
