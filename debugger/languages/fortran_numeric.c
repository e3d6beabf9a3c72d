/* The elemental intrinsic functions of numbers. */
#include "debugger/languages/fortran_evaluate.h"

#include "debugger/values/elementary.h"

enum { SHIFT, SHIFT_RIGHT, TEST, SET, CLEAR };

static struct error *need(const struct fortran_operation *operation,
                          const struct fortran_scalar *operands, enum fortran_category least,
                          enum fortran_category most)
{
    for (size_t i = 0; i < operation->count; i++) {
        enum fortran_category category = operands[i].kind.category;
        if (category != FORTRAN_NONE && (category < least || category > most))
            return fortran_wrong_type(operation, &operands[i]);
    }
    return NULL;
}

static struct error *convert(const struct fortran_operation *operation,
                             struct fortran_scalar *scalar, enum fortran_category category,
                             int kind)
{
    return fortran_convert_scalar(operation->context, scalar,
                                  (struct fortran_kind){category, operation->kind ?: kind});
}

static machine_quad apply(enum elementary function, const struct fortran_scalar *a, machine_quad b)
{
    return elementary_apply(function, a->number.real, b, fortran_format(a->kind));
}

/* Converts the first two operands, which must be integer or real, to their common kind. */
static struct error *pair(const struct fortran_operation *operation,
                          const struct fortran_scalar *operands, struct fortran_scalar *a,
                          struct fortran_scalar *b)
{
    struct fortran_kind kind = fortran_common_kind(operands[0].kind, operands[1].kind);
    *a = operands[0];
    *b = operands[1];
    TRY(need(operation, operands, FORTRAN_INTEGER, FORTRAN_REAL));
    return fortran_convert_scalar(operation->context, a, kind)
               ?: fortran_convert_scalar(operation->context, b, kind);
}

static struct error *absolute(const struct fortran_operation *operation,
                              const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    TRY(need(operation, operands, FORTRAN_INTEGER, FORTRAN_COMPLEX));
    *result = operands[0];
    if (result->kind.category == FORTRAN_INTEGER) {
        unsigned __int128 bits = result->integer;
        *result =
            fortran_integer((__int128)(result->integer < 0 ? -bits : bits), result->kind.number);
        return NULL;
    }
    result->number =
        (struct number_complex){apply(ELEMENTARY_HYPOT, result, result->number.imaginary), 0};
    result->kind.category = FORTRAN_REAL;
    return NULL;
}

/* The variant asks for the sign of the divisor. */
static struct error *remainder_of(const struct fortran_operation *operation,
                                  const struct fortran_scalar *operands,
                                  struct fortran_scalar *result)
{
    struct fortran_scalar divisor;
    TRY(pair(operation, operands, result, &divisor));
    if (result->kind.category == FORTRAN_INTEGER ? divisor.integer == 0 : divisor.number.real == 0)
        return error_format("division by zero");
    if (result->kind.category == FORTRAN_INTEGER) {
        result->integer =
            (__int128)number_apply(OPERATOR_REMAINDER, result->integer, divisor.integer, true);
        if (operation->variant && result->integer && (result->integer < 0) != (divisor.integer < 0))
            result->integer += divisor.integer;
        return NULL;
    }
    machine_quad real = apply(ELEMENTARY_FMOD, result, divisor.number.real);
    if (operation->variant && real == 0)
        real = divisor.number.real < 0 ? -0.0 : 0.0;
    else if (operation->variant && (real < 0) != (divisor.number.real < 0))
        real = number_apply_quad(OPERATOR_ADD, real, divisor.number.real,
                                 fortran_format(result->kind));
    result->number.real = real;
    return NULL;
}

/* The variant is the comparison by which an operand replaces the best so far. */
static struct error *extreme(const struct fortran_operation *operation,
                             const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    bool is_text = operands[0].kind.category == FORTRAN_CHARACTER;
    struct fortran_scalar is_better;
    *result = operands[0];
    TRY(is_text ? NULL : need(operation, operands, FORTRAN_INTEGER, FORTRAN_REAL));
    for (size_t i = 1; i < operation->count && operands[i].kind.category; i++) {
        struct fortran_kind kind = fortran_common_kind(result->kind, operands[i].kind);
        if (is_text && operands[i].length != result->length)
            return error_format("%s needs strings of one length here", operation->name);
        TRY(fortran_comparison(operation, (struct fortran_scalar[]){operands[i], *result},
                               &is_better));
        if (is_better.integer || __builtin_isnan(result->number.real))
            *result = operands[i];
        TRY(fortran_convert_scalar(operation->context, result, kind));
    }
    return NULL;
}

static struct error *with_sign(const struct fortran_operation *operation,
                               const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    struct fortran_scalar sign;
    TRY(pair(operation, operands, result, &sign));
    if (result->kind.category == FORTRAN_REAL)
        result->number.real = apply(ELEMENTARY_COPYSIGN, result, sign.number.real);
    else if ((result->integer < 0) != (sign.integer < 0))
        *result =
            fortran_integer((__int128)-(unsigned __int128)result->integer, result->kind.number);
    return NULL;
}

static struct error *excess(const struct fortran_operation *operation,
                            const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    TRY(need(operation, operands, FORTRAN_INTEGER, FORTRAN_REAL));
    TRY(fortran_arithmetic(operation, operands, result));
    if (result->kind.category == FORTRAN_REAL ? result->number.real < 0 : result->integer < 0)
        *result = (struct fortran_scalar){.kind = result->kind};
    return NULL;
}

static struct error *mathematical(const struct fortran_operation *operation,
                                  const struct fortran_scalar *operands,
                                  struct fortran_scalar *result)
{
    enum elementary function = operation->variant;
    bool takes_complex = function <= ELEMENTARY_COS && function != ELEMENTARY_LOG10;
    struct fortran_scalar other = {0};
    *result = operands[0];
    TRY(need(operation, operands, FORTRAN_REAL, takes_complex ? FORTRAN_COMPLEX : FORTRAN_REAL));
    if (function >= ELEMENTARY_POW)
        TRY(pair(operation, operands, result, &other));
    if (result->kind.category == FORTRAN_COMPLEX)
        result->number = elementary_apply_complex(function, result->number);
    else
        result->number.real = apply(function, result, other.number.real);
    result->number = number_round_complex(result->number, fortran_format(result->kind));
    return convert(operation, result, result->kind.category, result->kind.number);
}

static struct error *rounded(const struct fortran_operation *operation,
                             const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    TRY(need(operation, operands, FORTRAN_REAL, FORTRAN_REAL));
    *result = operands[0];
    result->number.real = apply(operation->variant, result, 0);
    return convert(operation, result, FORTRAN_INTEGER, FORTRAN_DEFAULT_KIND);
}

/* The variant is the category. */
static struct error *converted(const struct fortran_operation *operation,
                               const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    bool keeps_kind =
        operation->variant == FORTRAN_REAL && operands->kind.category == FORTRAN_COMPLEX;
    *result = operands[0];
    return convert(operation, result, operation->variant,
                   keeps_kind ? result->kind.number : FORTRAN_DEFAULT_KIND);
}

static struct error *doubled(const struct fortran_operation *operation,
                             const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    *result = operands[0];
    return convert(operation, result, FORTRAN_REAL, FORTRAN_DOUBLE_KIND);
}

/* The variant is the kind. With none, it is that of the parts, as in a literal. */
static struct error *paired(const struct fortran_operation *operation,
                            const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    struct fortran_scalar imaginary = operands[1];
    struct fortran_kind common = fortran_common_kind(operands[0].kind, imaginary.kind);
    int kind = operation->variant
                   ?: common.category == FORTRAN_REAL ? common.number
                                                      : FORTRAN_DEFAULT_KIND;
    *result = operands[0];
    TRY(need(operation, operands, FORTRAN_INTEGER,
             imaginary.kind.category ? FORTRAN_REAL : FORTRAN_COMPLEX));
    TRY(convert(operation, result, FORTRAN_COMPLEX, kind));
    if (!imaginary.kind.category)
        return NULL;
    TRY(convert(operation, &imaginary, FORTRAN_REAL, kind));
    result->number.imaginary = imaginary.number.real;
    return NULL;
}

/* The variant asks for the conjugate. */
static struct error *imaginary_part(const struct fortran_operation *operation,
                                    const struct fortran_scalar *operands,
                                    struct fortran_scalar *result)
{
    TRY(need(operation, operands, FORTRAN_COMPLEX, FORTRAN_COMPLEX));
    *result = operands[0];
    if (operation->variant) {
        result->number.imaginary = -result->number.imaginary;
    } else {
        result->number = (struct number_complex){result->number.imaginary, 0};
        result->kind.category = FORTRAN_REAL;
    }
    return NULL;
}

static struct error *bitwise(const struct fortran_operation *operation,
                             const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    TRY(need(operation, operands, FORTRAN_INTEGER, FORTRAN_INTEGER));
    if (operation->count == 2)
        return fortran_arithmetic(operation, operands, result);
    *result = fortran_integer(~operands->integer, operands->kind.number);
    return NULL;
}

static struct error *at_bit(const struct fortran_operation *operation,
                            const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    int which = operation->variant, kind = operands->kind.number, width = kind * 8;
    __int128 position = operands[1].integer;
    TRY(need(operation, operands, FORTRAN_INTEGER, FORTRAN_INTEGER));
    *result = which == TEST ? fortran_logical(false) : operands[0];
    if (position < (which == SHIFT ? -width : 0) || position > width - (which >= TEST))
        return error_format("%s: the integer has only %d bits", operation->name, width);
    __int128 bits = number_extend(operands->integer, width, false);
    __int128 bit = which >= TEST ? (__int128)((unsigned __int128)1 << position) : 0;
    bool goes_right = which == SHIFT_RIGHT || position < 0;
    if (which == TEST)
        result->integer = (bits & bit) != 0;
    else if (which > TEST)
        *result = fortran_integer(which == SET ? bits | bit : bits & ~bit, kind);
    else
        *result = fortran_integer(
            (__int128)number_apply(goes_right ? OPERATOR_SHIFT_RIGHT : OPERATOR_SHIFT_LEFT, bits,
                                   position < 0 ? -position : position, false),
            kind);
    return NULL;
}

static struct error *bit_field(const struct fortran_operation *operation,
                               const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    int width = operands->kind.number * 8;
    __int128 position = operands[1].integer, length = operands[2].integer;
    TRY(need(operation, operands, FORTRAN_INTEGER, FORTRAN_INTEGER));
    *result = fortran_integer(0, operands->kind.number);
    if (position < 0 || length < 0 || position > width || length > width - position)
        return error_format("%s: the integer has only %d bits", operation->name, width);
    if (length > 0)
        *result = fortran_integer(number_extend(operands->integer >> position, length, false),
                                  operands->kind.number);
    return NULL;
}

static struct error *count_bits(const struct fortran_operation *operation,
                                const struct fortran_scalar *operands,
                                struct fortran_scalar *result)
{
    TRY(need(operation, operands, FORTRAN_INTEGER, FORTRAN_INTEGER));
    *result = fortran_integer(0, 0);
    for (int i = 0; i < operands->kind.number * 8; i++)
        result->integer += operands->integer >> i & 1;
    return NULL;
}

static struct error *is_not_a_number(const struct fortran_operation *operation,
                                     const struct fortran_scalar *operands,
                                     struct fortran_scalar *result)
{
    *result = fortran_logical(__builtin_isnan(operands->number.real));
    return need(operation, operands, FORTRAN_REAL, FORTRAN_REAL);
}

static struct error *merged(const struct fortran_operation *operation,
                            const struct fortran_scalar *operands, struct fortran_scalar *result)
{
    if (operands[2].kind.category != FORTRAN_LOGICAL ||
        operands[0].kind.category != operands[1].kind.category ||
        operands[0].kind.number != operands[1].kind.number)
        return fortran_refuse("%s needs two values of one type and a logical mask",
                              operation->name);
    *result = operands[!operands[2].integer];
    return operands[0].length == operands[1].length ? NULL
                                                    : error_format("the strings differ in length");
}

#define MATHEMATICAL(names, function)                                                              \
    {                                                                                              \
        names, "x", mathematical, .variant = ELEMENTARY_##function                                 \
    }

const struct fortran_intrinsic fortran_numeric_functions[] = {
    {"abs iabs dabs cabs", "a", .elemental = absolute},
    {"mod amod dmod", "a p", .elemental = remainder_of},
    {"modulo", "a p", remainder_of, .variant = true},
    {"min min0 amin1 dmin1", "a1 a2 ?...", extreme, .variant = OPERATOR_LESS},
    {"max max0 amax1 dmax1", "a1 a2 ?...", extreme, .variant = OPERATOR_GREATER},
    {"sign isign dsign", "a b", .elemental = with_sign},
    {"dim", "x y", excess, .variant = OPERATOR_SUBTRACT},
    {"floor", "a ?kind", rounded, .variant = ELEMENTARY_FLOOR},
    {"ceiling", "a ?kind", rounded, .variant = ELEMENTARY_CEIL},
    {"nint idnint", "a ?kind", rounded, .variant = ELEMENTARY_ROUND},
    {"aint", "a ?kind", mathematical, .variant = ELEMENTARY_TRUNC},
    {"anint", "a ?kind", mathematical, .variant = ELEMENTARY_ROUND},
    {"int ifix idint", "a ?kind", converted, .variant = FORTRAN_INTEGER},
    {"real float sngl", "a ?kind", converted, .variant = FORTRAN_REAL},
    {"logical", "l ?kind", converted, .variant = FORTRAN_LOGICAL},
    {"dble dfloat dreal", "a", .elemental = doubled},
    {"cmplx", "x ?y kind", paired, .variant = FORTRAN_DEFAULT_KIND},
    {"dcmplx", "x ?y", paired, .variant = FORTRAN_DOUBLE_KIND},
    {"complex", "x y", .elemental = paired},
    {"aimag imag dimag", "z", .elemental = imaginary_part},
    {"conjg dconjg", "z", imaginary_part, .variant = true},
    MATHEMATICAL("sqrt dsqrt csqrt", SQRT),
    MATHEMATICAL("exp dexp", EXP),
    MATHEMATICAL("log alog dlog", LOG),
    MATHEMATICAL("log10 alog10 dlog10", LOG10),
    MATHEMATICAL("sin dsin", SIN),
    MATHEMATICAL("cos dcos", COS),
    MATHEMATICAL("tan dtan", TAN),
    MATHEMATICAL("asin dasin", ASIN),
    MATHEMATICAL("acos dacos", ACOS),
    MATHEMATICAL("atan datan", ATAN),
    MATHEMATICAL("sinh", SINH),
    MATHEMATICAL("cosh", COSH),
    MATHEMATICAL("tanh", TANH),
    MATHEMATICAL("erf", ERF),
    MATHEMATICAL("gamma", GAMMA),
    {"atan2 datan2", "y x", mathematical, .variant = ELEMENTARY_ATAN2},
    {"hypot", "x y", mathematical, .variant = ELEMENTARY_HYPOT},
    {"iand", "i j", bitwise, .variant = OPERATOR_AND},
    {"ior", "i j", bitwise, .variant = OPERATOR_OR},
    {"ieor", "i j", bitwise, .variant = OPERATOR_XOR},
    {"not", "i", .elemental = bitwise},
    {"ishft shiftl", "i shift", at_bit, .variant = SHIFT},
    {"shiftr", "i shift", at_bit, .variant = SHIFT_RIGHT},
    {"btest", "i pos", at_bit, .variant = TEST},
    {"ibset", "i pos", at_bit, .variant = SET},
    {"ibclr", "i pos", at_bit, .variant = CLEAR},
    {"ibits", "i pos len", .elemental = bit_field},
    {"popcnt", "i", .elemental = count_bits},
    {"isnan ieee_is_nan", "x", .elemental = is_not_a_number},
    {"merge", "tsource fsource mask", .elemental = merged},
    {0},
};
