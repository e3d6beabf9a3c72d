/* Fields, elements, slices, and the operators `*` and `&`. */
#include "debugger/languages/rust_evaluate.h"

#include "common/text.h"
#include "debugger/values/declaration.h"

#include <inttypes.h>

struct error *rust_step_inward(struct value *value, bool *has_moved)
{
    struct type *type = type_bare(value->type);
    *has_moved = true;
    if (type->kind == TYPE_POINTER)
        return evaluate_target(value);
    return rust_class_of(type) == RUST_WIDE_POINTER ? rust_follow(value, value)
                                                    : rust_deref(value, has_moved);
}

struct error *rust_unwrap(struct value *value)
{
    while (rust_is_borrow(value->type))
        TRY(value_follow(value, value));
    return rust_settle(value);
}

static struct error *no_field(const struct evaluation *evaluation, const struct value *object,
                              const char *name, struct value *result)
{
    struct type *type = type_bare(object->type);
    if (type->kind == TYPE_STRUCT && !rust_owns(type))
        return evaluate_member_of(evaluation, object, name, result);
    AUTO_BUFFER struct buffer fields = {0};
    ARRAY_FOREACH(member, type_members(type))
        if (member->name && fields.size < 200)
            buffer_format(&fields, "%s%s", fields.size ? ", " : "; it has ",
                          member->name + (text_starts_with(member->name, "__") ? 2 : 0));
    return error_of_kind(ERROR_NOT_FOUND, "%s has no field %s%s", declaration_name(type),
                         name + (text_starts_with(name, "__") ? 2 : 0), buffer_string(&fields));
}

/* The library's fields are private, so what one of its types leads to is asked first. A pointer's
 * own fields, such as `length`, serve only if that has no such field. */
struct error *rust_evaluate_field(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result)
{
    struct value object;
    bool has_moved = true, is_found = false;
    TRY(evaluate_node(evaluation, node->operands[0], &object));
    for (unsigned count = 0; has_moved && count < RUST_MOST_DEREFS; count++) {
        enum rust_class class = rust_class_of(object.type);
        if (class == RUST_ENUMERATION && evaluation->context->types_only)
            return rust_open_type(evaluation->context);
        if (class == RUST_ENUMERATION)
            TRY(rust_open_variant(&object));
        if (class != RUST_OTHER && (!is_found || class <= RUST_ENUMERATION))
            is_found |= rust_member(&object, node->text, result);
        if (class >= RUST_VECTOR && class <= RUST_C_TEXT && is_found)
            break;
        AUTO_ERROR struct error *error = rust_step_inward(&object, &has_moved);
        if (error)
            return is_found && !evaluation->context->has_open_type ? NULL : TAKE(error);
    }
    return is_found ? NULL : no_field(evaluation, &object, node->text, result);
}

struct error *rust_read_index(struct value value, uint64_t *index)
{
    __int128 number;
    *index = 0;
    TRY(rust_unwrap(&value));
    if (type_bare(value.type)->kind != TYPE_INTEGER)
        return error_format("an index must be an integer, not %s", declaration_name(value.type));
    TRY(value_integer(&value, &number));
    *index = (uint64_t)number;
    return number == *index ? NULL : error_format("an index must be from 0 to usize::MAX");
}

static struct error *read_range(const struct value *range, uint64_t count, uint64_t *start,
                                uint64_t *end)
{
    struct value bound;
    *start = 0;
    *end = count;
    if (rust_member(range, "start", &bound))
        TRY(rust_read_index(bound, start));
    if (rust_member(range, "end", &bound))
        TRY(rust_read_index(bound, end));
    if (range->context->types_only) {
        *start = *end = 0;
        return NULL;
    }
    bool is_inclusive = strstr(range->type->name, "Inclusive");
    if (*end > count || (is_inclusive && *end == count))
        return error_format("the range ends at %" PRIu64 ", but the length is %" PRIu64, *end,
                            count);
    *end += is_inclusive;
    return *start <= *end
               ? NULL
               : error_format("the range starts at %" PRIu64 " but ends at %" PRIu64, *start, *end);
}

static struct error *check_boundary(const struct value *text, uint64_t index)
{
    struct value part = value_part(text, text->type, index);
    uint8_t byte = 0;
    if (index < text->type->count && rust_is_called(text->type, "str"))
        TRY(value_read(&part, &byte, 1));
    return (byte & 0xc0) == 0x80 ? error_format("byte %" PRIu64 " is inside a character", index)
                                 : NULL;
}

static struct error *take_slice(struct value *array, const struct value *range)
{
    struct type_pool *pool = &array->context->scratch;
    struct type *type = type_bare(array->type);
    uint64_t start, end, size = type_size(type->target);
    bool is_pointer = type->kind == TYPE_POINTER;
    if (is_pointer && !rust_member(range, "end", &(struct value){0}))
        return error_format("a slice of a pointer needs an end");
    TRY(read_range(range, is_pointer ? INT64_MAX / MAX(size, 1) : type->count, &start, &end));
    if (is_pointer)
        TRY(value_follow(array, array));
    if (rust_is_text(type))
        TRY(check_boundary(array, start) ?: check_boundary(array, end));
    *array = value_part(array,
                        rust_is_text(type) ? rust_text_type(pool, type->name, end - start)
                                           : rust_slice_type(pool, type->target, end - start),
                        start * size);
    return NULL;
}

static struct error *take_element(struct value *container, const struct value *key)
{
    struct viewed viewed;
    uint64_t index;
    bool is_found;
    TRY(rust_open_elements(container, &viewed));
    if (viewed.view && viewed.view->kind == VALUE_VIEW_MAP) {
        TRY(rust_search(&viewed, key, &is_found, container));
        return is_found ? NULL : error_format("the map has no such key");
    }
    if (!viewed.view || viewed.view->kind == VALUE_VIEW_SET)
        return error_format("a value of type %s cannot be indexed",
                            declaration_name(container->type));
    TRY(rust_read_index(*key, &index));
    if (container->context->types_only) {
        *container = value_at(container->context, viewed.element, 0);
        return NULL;
    }
    return index < viewed.count ? value_view_child_at(&viewed, index, container, NULL)
                                : error_format("index out of bounds: the length is %" PRIu64
                                               " but the index is %" PRIu64,
                                               viewed.count, index);
}

struct error *rust_evaluate_index(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result)
{
    struct value key;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    /* As in C, a reference to a number may stand for the first of several. */
    if (type_bare(result->type)->kind != TYPE_POINTER ||
        !type_is_arithmetic(type_bare(result->type)->target))
        TRY(rust_unwrap(result));
    TRY(evaluate_node(evaluation, node->operands[1], &key));
    if (rust_class_of(result->type) == RUST_WIDE_POINTER)
        TRY(rust_follow(result, result));
    enum type_kind kind = type_bare(result->type)->kind;
    if (rust_class_of(key.type) == RUST_RANGE && (kind == TYPE_ARRAY || kind == TYPE_POINTER))
        return take_slice(result, &key);
    if (kind == TYPE_POINTER)
        return arithmetic_binary(OPERATOR_ADD, result, key) ?: evaluate_target(result);
    return take_element(result, &key);
}

/* A string literal is held as its text, with no reference in front. */
struct error *rust_evaluate_dereference(const struct evaluation *evaluation,
                                        const struct syntax_node *node, struct value *result)
{
    bool has_moved;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    TRY(rust_step_inward(result, &has_moved));
    return has_moved || node->operands[0]->kind == NODE_STRING
               ? NULL
               : error_format("a value of type %s cannot be dereferenced",
                              declaration_name(result->type));
}

struct error *rust_evaluate_borrow(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct value target;
    uint64_t address;
    TRY(evaluate_node(evaluation, node->operands[0], &target));
    if (type_bare(target.type)->kind == TYPE_UNKNOWN)
        target.type = rust_primitive(&evaluation->context->scratch, "()");
    struct type *pointer = rust_pointer_type(&evaluation->context->scratch, NULL, target.type);
    if (!error_occurred(value_address(&target, &address)))
        return rust_point_to(&target, pointer, result);
    *result = rust_is_unsized(target.type) ? target : value_view_pointer_to(&target);
    result->type = rust_is_unsized(target.type) ? target.type : pointer;
    return NULL;
}
