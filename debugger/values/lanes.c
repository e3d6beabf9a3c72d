#include "debugger/values/lanes.h"

#include "debugger/values/arithmetic.h"
#include "debugger/values/declaration.h"

enum { MOST_BYTES = 4096 };

struct error *lanes_load(struct value *value)
{
    char bytes[MOST_BYTES];
    size_t size = type_size(value->type);
    if (size > sizeof bytes)
        return error_format("the vector takes over %d bytes", MOST_BYTES);
    TRY(value_read(value, bytes, size));
    *value = value_of_bytes(value->context, value->type, bytes, size);
    return NULL;
}

/* A cast keeps the bits. */
struct error *lanes_convert(struct value *value, struct type *type)
{
    struct type *other = lanes_is_vector(value) ? type : value->type;
    if (type_size(value->type) != type_size(type) ||
        (!type_bare(other)->is_vector && !type_is_integral(other)))
        return error_format("cannot convert %s to %s", declaration_name(value->type),
                            declaration_name(type));
    value->type = type;
    return NULL;
}

static struct value lane_of(const struct value *value, uint64_t index)
{
    struct type *element = type_bare(value->type)->target;
    return lanes_is_vector(value) ? value_part(value, element, index * type_size(element)) : *value;
}

/* With no `right`, the operator is unary. A comparison gives -1 where it holds. */
static struct error *apply(enum operator_kind operation, struct value *left,
                           const struct value *right, struct type *type)
{
    struct type *element = type_bare(type)->target;
    uint64_t size = type_size(element), count = type_bare(type)->count;
    char bytes[MOST_BYTES];
    if (operation >= OPERATOR_EQUAL) {
        element = type_integer(left->context->types, size, true);
        type = type_array_of(&left->context->scratch, element, count);
        type->is_vector = true;
    }
    for (uint64_t index = 0; index < count; index++) {
        struct value lane = lane_of(left, index);
        TRY(right ? arithmetic_binary(operation, &lane, lane_of(right, index))
                  : arithmetic_unary(operation, &lane));
        if (operation >= OPERATOR_EQUAL)
            TRY(arithmetic_unary(OPERATOR_SUBTRACT, &lane));
        TRY(arithmetic_convert(&lane, element) ?: value_read(&lane, bytes + index * size, size));
    }
    *left = value_of_bytes(left->context, type, bytes, count * size);
    return NULL;
}

struct error *lanes_unary(enum operator_kind operation, struct value *value)
{
    return lanes_load(value) ?: apply(operation, value, NULL, value->type);
}

static struct error *match_scalar(struct value *scalar, struct type *vector)
{
    struct type *element = type_bare(type_bare(vector)->target);
    if (!type_is_arithmetic(scalar->type) ||
        (type_bare(scalar->type)->kind == TYPE_FLOAT && element->kind != TYPE_FLOAT))
        return error_format("cannot combine %s with %s", declaration_name(scalar->type),
                            declaration_name(vector));
    return arithmetic_convert(scalar, element);
}

struct error *lanes_binary(enum operator_kind operation, struct value *left, struct value right)
{
    struct type *type = lanes_is_vector(left) ? left->type : right.type;
    if (lanes_is_vector(left) && lanes_is_vector(&right)) {
        struct type *one = type_bare(left->type), *other = type_bare(right.type);
        if (one->count != other->count || type_size(one) != type_size(other) ||
            type_bare(one->target)->kind != type_bare(other->target)->kind)
            return error_format("the vectors have different lanes; cast one of them");
    } else {
        TRY(match_scalar(lanes_is_vector(left) ? &right : left, type));
    }
    return lanes_load(left) ?: lanes_load(&right) ?: apply(operation, left, &right, type);
}
