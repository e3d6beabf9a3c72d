/* Rust's operators. Arithmetic that overflows is an error, as in a program built for debugging.
 * Unlike the compiler, they accept numbers of different types. */
#include "debugger/languages/rust_evaluate.h"

#include "debugger/values/declaration.h"
#include "debugger/values/evaluate_convenience.h"

#include <math.h>

struct value rust_number(struct value_context *context, const char *type, __int128 number)
{
    return value_of_integer(context, rust_primitive(&context->scratch, type), number);
}

struct value rust_untyped(struct value_context *context, __int128 number, bool is_signed)
{
    struct value value = rust_number(context,
                                     !is_signed && number < 0    ? "u128"
                                     : number == (int32_t)number ? "i32"
                                     : number == (int64_t)number ? "i64"
                                                                 : "i128",
                                     number);
    value.type->name = RUST_ANY_INTEGER;
    return value;
}

bool rust_fits(__int128 number, struct type *own, struct type *type)
{
    type = type_bare(type);
    return number_extend(number, type->size * 8, type->is_signed) == number &&
           (number >= 0 || type_bare(own)->is_signed == type->is_signed);
}

static enum type_kind kind_of(const struct value *value)
{
    return type_bare(value->type)->kind;
}

static bool is_integer(const struct value *value)
{
    return kind_of(value) == TYPE_INTEGER && !rust_is_called(value->type, "char");
}

static bool is_raw_pointer(const struct value *value)
{
    return kind_of(value) == TYPE_POINTER && !rust_is_reference(value->type);
}

static struct error *unsuitable(const struct value *value)
{
    return error_format("this operator does not apply to %s", declaration_name(value->type));
}

static struct error *overflow(struct type *type)
{
    return error_format("the result does not fit in %s; widen an operand with `as`",
                        declaration_name(type));
}

static struct type *common_type(const struct value *left, const struct value *right)
{
    if (kind_of(left) != kind_of(right))
        return kind_of(left) == TYPE_FLOAT ? left->type : right->type;
    if (rust_is_untyped(left->type) != rust_is_untyped(right->type))
        return rust_is_untyped(left->type) ? right->type : left->type;
    return type_size(left->type) >= type_size(right->type) ? left->type : right->type;
}

static struct error *apply_to_reals(enum operator_kind operation, struct value *left,
                                    const struct value *right)
{
    struct type *type = common_type(left, right);
    enum number_format format = type_number_format(type);
    machine_quad a, b;
    if (operation > OPERATOR_REMAINDER)
        return unsuitable(kind_of(left) == TYPE_FLOAT ? left : right);
    TRY(value_quad(left, &a) ?: value_quad(right, &b));
    a = number_round(a, format);
    b = number_round(b, format);
    *left =
        value_of_quad(left->context, type,
                      operation == OPERATOR_REMAINDER ? fmodl((long double)a, (long double)b)
                                                      : number_apply_quad(operation, a, b, format));
    return NULL;
}

#define OVERFLOWS(operation, a, b, result)                                                         \
    ((operation) == OPERATOR_ADD        ? __builtin_add_overflow(a, b, result)                     \
     : (operation) == OPERATOR_SUBTRACT ? __builtin_sub_overflow(a, b, result)                     \
                                        : __builtin_mul_overflow(a, b, result))

/* Computes in 128 bits. Returns false if those do not suffice. */
static bool compute(enum operator_kind operation, __int128 a, __int128 b, bool is_signed,
                    __int128 *result)
{
    unsigned __int128 x = a, y = b, unused;
    if (operation <= OPERATOR_MULTIPLY && is_signed)
        return !OVERFLOWS(operation, a, b, result);
    if (operation <= OPERATOR_MULTIPLY && OVERFLOWS(operation, x, y, &unused))
        return false;
    if (operation <= OPERATOR_REMAINDER && is_signed && b == -1 && x == (unsigned __int128)1 << 127)
        return false;
    *result = (__int128)number_apply(operation, a, b, is_signed);
    return true;
}

static struct error *apply_to_integers(enum operator_kind operation, struct value *left,
                                       const struct value *right)
{
    struct value_context *context = left->context;
    bool is_shift = operation == OPERATOR_SHIFT_LEFT || operation == OPERATOR_SHIFT_RIGHT;
    struct type *type = is_shift ? left->type : common_type(left, right);
    bool is_untyped = rust_is_untyped(type);
    struct type *wide = rust_primitive(
        &context->scratch, type_size(type) < 16 || type_bare(type)->is_signed ? "i128" : "u128");
    unsigned width = type_size(is_untyped ? wide : type) * 8;
    __int128 a, b, result = 0;
    TRY(value_integer(left, &a) ?: value_integer(right, &b));
    if (context->types_only)
        a = b = 1;
    if (is_shift && (b < 0 || b >= width))
        return error_format("a shift of %s needs a count from 0 to %u", declaration_name(type),
                            width - 1);
    if ((operation == OPERATOR_DIVIDE || operation == OPERATOR_REMAINDER) && b == 0)
        return error_format("division by zero");
    if (!rust_fits(a, left->type, wide) || !rust_fits(b, right->type, wide) ||
        !compute(operation, a, b, wide->is_signed, &result) ||
        (!is_shift && !is_untyped && !rust_fits(result, wide, type)))
        return overflow(type);
    *left = is_untyped ? rust_untyped(context, result, wide->is_signed)
                       : value_of_integer(context, type, result);
    return NULL;
}

static struct error *compare(enum operator_kind operation, struct value *left, struct value right)
{
    int order;
    TRY(rust_compare(operation <= OPERATOR_UNEQUAL ? RUST_EQUALITY : RUST_ORDER, *left, right,
                     &order));
    *left = rust_number(left->context, "bool",
                        order == RUST_UNORDERED ? operation == OPERATOR_UNEQUAL
                                                : number_apply(operation, order, 0, true) != 0);
    return NULL;
}

struct error *rust_apply(enum operator_kind operation, struct value *left, struct value right)
{
    if (operation >= OPERATOR_EQUAL)
        return compare(operation, left, right);
    if (operation <= OPERATOR_SUBTRACT && is_raw_pointer(left))
        return arithmetic_binary(operation, left, right);
    bool wraps = rust_is_called(left->type, "Wrapping Saturating");
    if (wraps)
        return unsuitable(left);
    TRY(rust_unwrap(left) ?: rust_unwrap(&right));
    if (kind_of(left) == TYPE_BOOL && kind_of(&right) == TYPE_BOOL && operation >= OPERATOR_AND &&
        operation <= OPERATOR_XOR)
        return apply_to_integers(operation, left, &right);
    if (!is_integer(left) && kind_of(left) != TYPE_FLOAT)
        return unsuitable(left);
    if (!is_integer(&right) && kind_of(&right) != TYPE_FLOAT)
        return unsuitable(&right);
    return is_integer(left) && is_integer(&right) ? apply_to_integers(operation, left, &right)
                                                  : apply_to_reals(operation, left, &right);
}

/* `!0` has all bits of whichever type it meets. */
static void adapt_complement(const struct syntax_node *node, struct value *value,
                             const struct value *other)
{
    __int128 number;
    if (node->kind == NODE_UNARY && node->operation == OPERATOR_NOT &&
        rust_is_untyped(value->type) && is_integer(other) && !rust_is_untyped(other->type) &&
        !error_occurred(value_integer(value, &number)) &&
        rust_fits(~number, value->type, other->type))
        *value = value_of_integer(value->context, other->type, number);
}

struct error *rust_evaluate_binary(const struct evaluation *evaluation,
                                   const struct syntax_node *node, struct value *result)
{
    struct value right;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    if (type_is_arithmetic(result->type))
        TRY(arithmetic_load(result));
    TRY(evaluate_node(evaluation, node->operands[1], &right));
    adapt_complement(node->operands[0], result, &right);
    adapt_complement(node->operands[1], &right, result);
    return rust_apply(node->operation, result, right);
}

struct error *rust_evaluate_unary(const struct evaluation *evaluation,
                                  const struct syntax_node *node, struct value *result)
{
    struct value_context *context = evaluation->context;
    __int128 number;
    TRY(evaluate_node(evaluation, node->operands[0], result) ?: rust_unwrap(result));
    if (node->operation != OPERATOR_NOT && kind_of(result) == TYPE_FLOAT)
        return arithmetic_unary(node->operation, result);
    if (!is_integer(result) && (node->operation != OPERATOR_NOT || kind_of(result) != TYPE_BOOL))
        return unsuitable(result);
    if (node->operation != OPERATOR_NOT) {
        struct value operand = *result;
        *result = value_of_integer(context, operand.type, 0);
        return apply_to_integers(node->operation, result, &operand);
    }
    TRY(value_integer(result, &number));
    *result = value_of_integer(context, result->type, is_integer(result) ? ~number : !number);
    return NULL;
}

static struct error *test(const struct evaluation *evaluation, const struct syntax_node *node,
                          bool *is_true)
{
    struct value value;
    return evaluate_node(evaluation, node, &value) ?: rust_unwrap(&value) ?: arithmetic_test(value, is_true);
}

struct error *rust_evaluate_logical(const struct evaluation *evaluation,
                                    const struct syntax_node *node, struct value *result)
{
    bool is_true;
    TRY(test(evaluation, node->operands[0], &is_true));
    if (evaluation->context->types_only || is_true == (node->kind == NODE_AND))
        TRY(test(evaluation, node->operands[1], &is_true));
    *result = rust_number(evaluation->context, "bool", is_true);
    return NULL;
}

/* A float that no integer of the type can hold gives the nearest that can, and NaN gives 0. */
static __int128 saturate(long double real, struct type *type)
{
    unsigned __int128 most = ~(unsigned __int128)0 >> (128 - type->size * 8 + type->is_signed);
    __int128 least = type->is_signed ? (__int128)~most : 0;
    if (isnan(real))
        return 0;
    if (real >= (long double)most)
        return (__int128)most;
    return real <= (long double)least ? least
           : real < 0                 ? (__int128)real
                                      : (__int128)(unsigned __int128)real;
}

/* A cast to a thin pointer or a number keeps only the address. */
static struct error *reduce_to_scalar(struct value *value)
{
    if (rust_class_of(value->type) == RUST_WIDE_POINTER && !rust_member(value, "data_ptr", value))
        rust_member(value, "pointer", value);
    bool is_stored = kind_of(value) == TYPE_FUNCTION || rust_is_text(value->type);
    return is_stored ? arithmetic_load(value) : NULL;
}

struct error *rust_evaluate_cast(const struct evaluation *evaluation,
                                 const struct syntax_node *node, struct value *result)
{
    struct type *type = type_bare(node->type);
    const struct syntax_node *operand = node->operands[0];
    machine_quad real;
    __int128 number;
    TRY(operand->kind == NODE_CALL && !operand->evaluate
            ? evaluate_call(evaluation, operand, type, result)
            : evaluate_node(evaluation, operand, result));
    if (kind_of(result) == TYPE_UNKNOWN)
        return arithmetic_convert(result, type);
    if (!type_is_scalar(type) || type->kind == TYPE_BOOL || type->kind == TYPE_ENUM)
        return rust_coerce(&(struct rust_coercion){evaluation, .may_move = true}, result, type);
    TRY(reduce_to_scalar(result));
    if (!type_is_scalar(result->type) ||
        (kind_of(result) == TYPE_POINTER && type->kind == TYPE_FLOAT) ||
        (kind_of(result) == TYPE_FLOAT && (type->kind == TYPE_POINTER || type->is_character)))
        return error_format("cannot cast %s to %s", declaration_name(result->type),
                            declaration_name(type));
    TRY(value_quad(result, &real) ?: value_integer(result, &number));
    if (kind_of(result) == TYPE_FLOAT && type->kind != TYPE_FLOAT)
        number = saturate((long double)real, type);
    if (type->is_character && !rust_is_character(number))
        return error_format("no character has this code");
    *result = type->kind == TYPE_FLOAT ? value_of_quad(evaluation->context, type, real)
                                       : value_of_integer(evaluation->context, type, number);
    return NULL;
}

struct error *rust_evaluate_assignment(const struct evaluation *evaluation,
                                       const struct syntax_node *node, struct value *result)
{
    if (evaluate_is_convenience(node->operands[0]))
        return evaluate_convenience_assignment(evaluation, node, result);
    struct value source;
    TRY(evaluate_node(evaluation, node->operands[0], result));
    TRY(evaluate_node(evaluation, node->operands[1], &source));
    adapt_complement(node->operands[1], &source, result);
    if (node->kind == NODE_UPDATE) {
        struct value operand = source;
        if (!type_is_arithmetic(result->type) && !is_raw_pointer(result))
            return unsuitable(result);
        source = *result;
        TRY(rust_apply(node->operation, &source, operand));
    }
    size_t size = type_size(result->type);
    if (size > RUST_MOST_BUILT_BYTES)
        return error_format("the value is too large to assign; assign an element or a field");
    TRY(rust_coerce(&(struct rust_coercion){evaluation, .is_lasting = true}, &source,
                    result->type));
    AUTO_FREE char *bytes = memory_allocate(size + 1);
    return value_read(&source, bytes, size) ?: value_write(result, bytes, size);
}
