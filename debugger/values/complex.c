#include "debugger/values/complex.h"

#include "debugger/values/arithmetic.h"
#include "debugger/values/declaration.h"

bool complex_is(const struct value *value)
{
    return type_bare(value->type)->kind == TYPE_COMPLEX;
}

struct type *complex_type(struct type_pool *pool, struct type *part)
{
    part = type_bare(part);
    return type_create(
        pool, &(struct type){.kind = TYPE_COMPLEX,
                             .name = arena_adopt(&pool->memory,
                                                 string_format("complex %s", part->name ?: "int")),
                             .size = 2 * part->size,
                             .target = part,
                             .is_quad = part->is_quad});
}

static struct value part_of(const struct value *value, bool is_imaginary)
{
    struct type *part = type_bare(value->type)->target;
    return complex_is(value) ? value_part(value, part, is_imaginary ? part->size : 0) : *value;
}

static struct error *check_number(const struct value *value)
{
    return complex_is(value) || type_is_arithmetic(value->type)
               ? NULL
               : error_format("a number is needed, not a value of type %s",
                              declaration_name(value->type));
}

struct error *complex_read(const struct value *value, struct number_complex *result)
{
    struct value real = part_of(value, false), imaginary = part_of(value, true);
    *result = (struct number_complex){0};
    TRY(check_number(value));
    TRY(value_quad(&real, &result->real));
    return complex_is(value) ? value_quad(&imaginary, &result->imaginary) : NULL;
}

struct value complex_value(struct value_context *context, struct type *type,
                           struct number_complex number)
{
    struct type *part = type_bare(type)->target;
    uint8_t bytes[2 * PIECE_BYTES] = {0};
    for (size_t i = 0; i < 2; i++) {
        machine_quad own = i ? number.imaginary : number.real;
        struct value stored = part->kind == TYPE_FLOAT
                                  ? value_of_quad(context, part, own)
                                  : value_of_integer(context, part, number_truncate_quad(own));
        memcpy(bytes + i * part->size, stored.bytes, part->size);
    }
    return value_of_bytes(context, type, bytes, sizeof bytes);
}

struct error *complex_convert(struct value *value, struct type *type)
{
    struct number_complex number;
    TRY(complex_read(value, &number));
    if (type_bare(type)->kind == TYPE_COMPLEX) {
        *value = complex_value(value->context, type, number);
        return NULL;
    }
    if (!type_is_arithmetic(type))
        return error_format("cannot convert a complex number to %s", declaration_name(type));
    *value = part_of(value, type_bare(type)->kind == TYPE_BOOL && number.real == 0);
    return arithmetic_convert(value, type);
}

/* In GNU C, ~ gives the conjugate. */
struct error *complex_unary(enum operator_kind operation, struct value *value)
{
    struct number_complex number;
    TRY(complex_read(value, &number));
    if (operation == OPERATOR_SUBTRACT)
        number.real = -number.real;
    if (operation != OPERATOR_ADD)
        number.imaginary = -number.imaginary;
    *value = complex_value(value->context, value->type, number);
    return NULL;
}

struct error *complex_binary(enum operator_kind operation, struct value *left,
                             const struct value *right)
{
    struct value_context *context = left->context;
    struct value common = part_of(left, false), other = part_of(right, false);
    struct number_complex a, b;
    TRY(complex_read(left, &a));
    TRY(complex_read(right, &b));
    TRY(arithmetic_balance(&common, &other));
    struct type *part = type_bare(common.type);
    enum number_format format = part->kind == TYPE_FLOAT ? type_number_format(part) : NUMBER_QUAD;
    a = number_round_complex(a, format);
    b = number_round_complex(b, format);
    if (operation == OPERATOR_EQUAL || operation == OPERATOR_UNEQUAL) {
        bool is_equal = a.real == b.real && a.imaginary == b.imaginary;
        *left = arithmetic_truth(context, is_equal == (operation == OPERATOR_EQUAL));
        return NULL;
    }
    if (operation > OPERATOR_DIVIDE)
        return error_format("only +, -, *, /, == and != apply to complex numbers");
    if (operation == OPERATOR_DIVIDE && part->kind != TYPE_FLOAT)
        return error_format("complex integers cannot be divided here; multiply one by 1.0 first");
    /* The C library divides numbers of single precision in double precision. */
    if (operation == OPERATOR_DIVIDE && format == NUMBER_SINGLE && complex_is(right))
        format = NUMBER_DOUBLE;
    *left = complex_value(context, complex_type(&context->scratch, part),
                          number_apply_complex(operation, a, b, format));
    return NULL;
}

struct error *complex_part(struct value *value, bool is_imaginary)
{
    TRY(check_number(value));
    *value = complex_is(value) || !is_imaginary ? part_of(value, is_imaginary)
                                                : value_of_integer(value->context, value->type, 0);
    return NULL;
}
