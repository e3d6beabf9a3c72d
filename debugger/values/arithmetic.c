#include "debugger/values/arithmetic.h"

#include "debugger/values/complex.h"
#include "debugger/values/decimal.h"
#include "debugger/values/declaration.h"
#include "debugger/values/lanes.h"
#include "debugger/values/member_pointer.h"
#include "debugger/values/subobject.h"
#include "debugger/values/type_identity.h"
#include "debugger/values/view_call.h"

static bool is_pointer(const struct value *value)
{
    return type_bare(value->type)->kind == TYPE_POINTER;
}

static bool is_member_pointer(const struct value *value)
{
    return type_bare(value->type)->kind == TYPE_MEMBER_POINTER;
}

static bool is_real(const struct value *value)
{
    return type_bare(value->type)->kind == TYPE_FLOAT;
}

static bool is_narrow_field(const struct value *value)
{
    return value->bit_size > 0 && value->bit_size < 32 &&
           type_bare(value->type)->kind == TYPE_INTEGER;
}

struct error *arithmetic_load(struct value *value)
{
    TRY(value_view_unwrap(value, VALUE_VIEW_WRAPPER));
    struct type *type = type_bare(value->type);
    __int128 contents = 0;
    if (type->is_vector)
        return lanes_load(value);
    if (type->kind == TYPE_COMPLEX)
        return complex_convert(value, value->type);
    if (type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION) {
        uint64_t address;
        TRY(value_address(value, &address));
        *value = value_of_integer(value->context,
                                  type_pointer_to(type->kind == TYPE_ARRAY ? type->target : type),
                                  address);
        return NULL;
    }
    TRY(type->kind == TYPE_FLOAT || type->kind == TYPE_MEMBER_POINTER
            ? value_read(value, &contents, type->size)
            : value_integer(value, &contents));

    *value = value_of_integer(
        value->context,
        is_narrow_field(value) ? type_builtin(value->context->types, BUILTIN_INT) : value->type,
        contents);
    return NULL;
}

static bool is_decimal(const struct value *value)
{
    return type_bare(value->type)->is_decimal;
}

/* Of a decimal number or an integer, exactly. */
static struct error *read_decimal(const struct value *value, struct decimal *result)
{
    __int128 bits;
    size_t size = type_size(value->type);
    TRY(is_decimal(value) ? value_read(value, &bits, size) : value_integer(value, &bits));
    *result = is_decimal(value) ? decimal_load(&bits, size)
                                : decimal_of_integer(bits, type_bare(value->type)->is_signed);
    return NULL;
}

static void set_decimal(struct value *value, struct type *type, struct decimal number)
{
    *value = value_of_integer(value->context, type, 0);
    decimal_store(value->bytes, type_size(type), number);
}

static struct error *convert_scalar(struct value *value, struct type *type)
{
    struct type *bare = type_bare(type);
    machine_quad real;
    __int128 integer;
    if (bare->kind == TYPE_BOOL)
        TRY(view_call_truth(value));
    TRY(arithmetic_load(value));
    if (bare->is_decimal && (is_decimal(value) || !is_real(value))) {
        struct decimal number;
        TRY(read_decimal(value, &number));
        set_decimal(value, type, number);
        return NULL;
    }
    TRY(value_quad(value, &real));
    TRY(value_integer(value, &integer));
    if (bare->kind == TYPE_POINTER && is_pointer(value)) {
        uint64_t address = (uint64_t)integer;
        TRY(subobject_adjust(value, bare->target, &address));
        integer = address;
    }
    *value =
        bare->kind == TYPE_FLOAT
            ? value_of_quad(value->context, type, real)
            : value_of_integer(value->context, type, bare->kind == TYPE_BOOL ? real != 0 : integer);
    return NULL;
}

struct error *arithmetic_convert(struct value *value, struct type *type)
{
    struct type *from = type_bare(value->type), *to = type_bare(type);
    if (to->kind == TYPE_REFERENCE) {
        uint64_t address;
        TRY(value_address(value, &address));
        struct value pointer = value_of_integer(value->context, type_pointer_to(from), address);
        TRY(convert_scalar(&pointer, type_pointer_to(to->target)));
        return value_follow(&pointer, value);
    }
    if (is_member_pointer(value) ? to->kind != TYPE_VOID : to->kind == TYPE_MEMBER_POINTER)
        return member_pointer_convert(value, type);
    if ((to->is_vector || from->is_vector) && to->kind != TYPE_VOID && from->kind != TYPE_UNKNOWN &&
        to->kind != TYPE_POINTER && !type_equal(from, to))
        return lanes_convert(value, type);
    if (from->is_vector && to->kind == TYPE_POINTER)
        value->type = type_array_of(&value->context->scratch, from->target, from->count);
    if (to->kind == TYPE_VOID || from->kind == TYPE_UNKNOWN ||
        (!type_is_scalar(to) &&
         (type_equal(from, to) || (to->kind == TYPE_ARRAY && value->place == VALUE_IN_MEMORY &&
                                   from->kind != TYPE_POINTER)))) {
        value->type = type;
        return NULL;
    }
    if (to->kind == TYPE_COMPLEX || from->kind == TYPE_COMPLEX)
        return complex_convert(value, type);
    if (type_is_scalar(to))
        return convert_scalar(value, type);
    if (subobject_is_base(from, to))
        return subobject_convert(value, to);
    return error_format("cannot convert %s to %s", declaration_name(from), declaration_name(type));
}

static bool is_long_long(const struct type *type)
{
    return type->kind == TYPE_INTEGER && type->size == sizeof(long long) && type->name &&
           strstr(type->name, "long long");
}

/* The type that an arithmetic value has in an operation: at least int. */
static struct type *promoted_type(const struct value *value)
{
    struct type *type = type_bare(value->type);
    if (type->kind == TYPE_FLOAT || is_long_long(type))
        return type;
    if (type->kind == TYPE_ENUM && type_may_overload(type))
        return type_promoted_enumeration(type);
    return type->size < sizeof(int) || is_narrow_field(value)
               ? type_builtin(value->context->types, BUILTIN_INT)
               : type_integer(value->context->types, type->size, type->is_signed);
}

static struct type *common_type(const struct value *left, const struct value *right)
{
    struct type *a = promoted_type(left), *b = promoted_type(right);
    if (is_real(left) != is_real(right))
        return is_real(left) ? a : b;
    if (a->size != b->size)
        return a->size > b->size ? a : b;
    if (is_long_long(a) || is_long_long(b))
        return type_builtin(left->context->types,
                            BUILTIN_LONG_LONG + !(a->is_signed && b->is_signed));
    return a->is_signed || b->is_quad ? b : a;
}

/* Moves a pointer to the base class that the other points to, if it has that base. */
static struct error *move_to_base(struct value *value, const struct value *other)
{
    return is_pointer(value) && is_pointer(other) &&
                   type_bare(value->type)->target != type_bare(other->type)->target &&
                   subobject_is_base(type_bare(value->type)->target, type_bare(other->type)->target)
               ? convert_scalar(value, other->type)
               : NULL;
}

struct error *arithmetic_balance(struct value *value, const struct value *other)
{
    TRY(move_to_base(value, other));
    if (type_is_integral(value->type) && is_pointer(other))
        return convert_scalar(value, other->type);
    if (type_is_arithmetic(value->type) && complex_is(other))
        return complex_convert(value, other->type);
    if (!type_is_arithmetic(value->type) || !type_is_arithmetic(other->type) ||
        type_equal(value->type, other->type))
        return NULL;
    return convert_scalar(value, common_type(value, other));
}

struct value arithmetic_truth(struct value_context *context, bool is_true)
{
    return value_of_integer(context, type_builtin(context->types, BUILTIN_INT), is_true);
}

struct error *arithmetic_test(struct value value, bool *is_true)
{
    TRY(view_call_truth(&value));
    const struct piece *piece = value_piece(&value);
    long double real = 1;
    if (is_member_pointer(&value))
        TRY(member_pointer_convert(&value, type_builtin(value.context->types, BUILTIN_BOOL)));
    if (complex_is(&value))
        TRY(complex_convert(&value, type_builtin(value.context->types, BUILTIN_BOOL)));
    if (!piece || piece->kind != PIECE_POINTER) {
        TRY(arithmetic_load(&value));
        TRY(value_real(&value, &real));
    }
    *is_true = real != 0;
    return NULL;
}

static struct error *needs_integers(void)
{
    return error_format("this operator needs integers; cast its operands");
}

struct error *arithmetic_unary(enum operator_kind operation, struct value *value)
{
    if (operation == OPERATOR_NOT) {
        bool is_true;
        TRY(arithmetic_test(*value, &is_true));
        *value = arithmetic_truth(value->context, !is_true);
        return NULL;
    }
    TRY(arithmetic_load(value));
    if (complex_is(value))
        return complex_unary(operation, value);
    if (lanes_is_vector(value))
        return lanes_unary(operation, value);
    if (is_decimal(value) && operation != OPERATOR_COMPLEMENT) {
        struct decimal number;
        TRY(read_decimal(value, &number));
        number.is_negative ^= operation == OPERATOR_SUBTRACT;
        set_decimal(value, value->type, number);
        return NULL;
    }
    machine_quad real;
    __int128 integer;
    TRY(value_quad(value, &real));
    TRY(value_integer(value, &integer));
    if (is_pointer(value) || (is_real(value) && operation == OPERATOR_COMPLEMENT))
        return needs_integers();
    unsigned __int128 bits = integer;
    if (is_real(value))
        *value =
            value_of_quad(value->context, value->type, operation == OPERATOR_ADD ? real : -real);
    else
        *value = value_of_integer(value->context, promoted_type(value),
                                  operation == OPERATOR_ADD        ? bits
                                  : operation == OPERATOR_SUBTRACT ? -bits
                                                                   : ~bits);
    return NULL;
}

static struct error *apply_to_reals(enum operator_kind operation, struct value *left,
                                    struct value right)
{
    struct type *type = common_type(left, &right);
    machine_quad a, b;
    TRY(convert_scalar(left, type));
    TRY(convert_scalar(&right, type));
    TRY(value_quad(left, &a));
    TRY(value_quad(&right, &b));
    if (operation > OPERATOR_DIVIDE && operation < OPERATOR_EQUAL)
        return needs_integers();
    machine_quad result = number_apply_quad(operation, a, b, type_number_format(type));
    *left = operation >= OPERATOR_EQUAL ? arithmetic_truth(left->context, result != 0)
                                        : value_of_quad(left->context, type, result);
    return NULL;
}

static struct error *apply_to_decimals(enum operator_kind operation, struct value *left,
                                       struct value right)
{
    struct type *type = common_type(left, &right);
    struct decimal a, b;
    if (is_real(left) != is_decimal(left) || is_real(&right) != is_decimal(&right))
        return error_format("decimal and binary floats do not mix; cast one, or write 1.5dd");
    if (operation > OPERATOR_DIVIDE && operation < OPERATOR_EQUAL)
        return needs_integers();
    TRY(convert_scalar(left, type) ?: convert_scalar(&right, type));
    TRY(read_decimal(left, &a) ?: read_decimal(&right, &b));
    if (operation >= OPERATOR_EQUAL)
        *left = arithmetic_truth(left->context, decimal_compare(operation, a, b));
    else
        set_decimal(left, type, decimal_apply(operation, a, b, type->size));
    return NULL;
}

static struct error *apply_to_integers(enum operator_kind operation, struct value *left,
                                       const struct value *right)
{
    bool is_shift = operation == OPERATOR_SHIFT_LEFT || operation == OPERATOR_SHIFT_RIGHT;
    struct type *type = is_shift ? promoted_type(left) : common_type(left, right);
    struct value_context *context = left->context;
    unsigned width = type->size * 8;
    __int128 a, b;
    TRY(value_integer(left, &a));
    TRY(value_integer(right, &b));
    if (context->types_only)
        b = 1;
    if (is_shift && (b < 0 || b >= width))
        return error_format("a shift of this %u-bit number needs a count from 0 to %u", width,
                            width - 1);
    a = number_extend(a, width, type->is_signed);
    b = number_extend(b, width, type->is_signed);
    if ((operation == OPERATOR_DIVIDE || operation == OPERATOR_REMAINDER) && b == 0)
        return error_format("division by zero");
    unsigned __int128 result = number_apply(operation, a, b, type->is_signed);
    *left = operation >= OPERATOR_EQUAL ? arithmetic_truth(context, result)
                                        : value_of_integer(context, type, result);
    return NULL;
}

static struct error *move_pointer(enum operator_kind operation, struct value *left,
                                  struct value right)
{
    struct value_context *context = left->context;
    if (operation == OPERATOR_ADD && !is_pointer(left)) {
        struct value integer = *left;
        *left = right;
        right = integer;
    }
    if (!is_pointer(left) || is_real(&right) || (operation == OPERATOR_ADD && is_pointer(&right)))
        return error_format("only an integer can be added to a pointer");
    struct type *target = type_complete(type_bare(left->type)->target);
    if (type_lacks_size(target) && !(context->types_only && target->is_variable))
        return error_of_kind(ERROR_UNAVAILABLE, "no debug information gives the size of %s",
                             declaration_name(target));
    uint64_t stride = type_size(target) ?: 1;
    __int128 a, b;
    TRY(value_integer(left, &a));
    TRY(value_integer(&right, &b));
    if (is_pointer(&right))
        *left =
            value_of_integer(context, type_builtin(context->types, BUILTIN_LONG), (a - b) / stride);
    else
        *left = value_of_integer(context, left->type,
                                 number_apply(operation, a, (uint64_t)b * stride, false));
    return NULL;
}

struct error *arithmetic_binary(enum operator_kind operation, struct value *left,
                                struct value right)
{
    if (is_member_pointer(left) || is_member_pointer(&right))
        return member_pointer_compare(operation, left, right);
    TRY(arithmetic_load(left));
    TRY(arithmetic_load(&right));
    if (lanes_is_vector(left) || lanes_is_vector(&right))
        return lanes_binary(operation, left, right);
    TRY(move_to_base(left, &right));
    TRY(move_to_base(&right, left));
    if (complex_is(left) || complex_is(&right))
        return complex_binary(operation, left, &right);
    if (operation <= OPERATOR_SUBTRACT && (is_pointer(left) || is_pointer(&right)))
        return move_pointer(operation, left, right);
    if (is_decimal(left) || is_decimal(&right))
        return apply_to_decimals(operation, left, right);
    if (is_real(left) || is_real(&right))
        return apply_to_reals(operation, left, right);
    return apply_to_integers(operation, left, &right);
}
