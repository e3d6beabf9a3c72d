#include "debugger/values/number.h"

#include <stdio.h>
#include <stdlib.h>

/* The C library always has these, but does not declare them for every compiler. */
#if !__HAVE_FLOAT128
machine_quad strtof128(const char *text, char **end);
int strfromf128(char *text, size_t size, const char *format, machine_quad real);
#endif

static bool holds(enum operator_kind comparison, bool less, bool same, bool more)
{
    switch (comparison) {
    case OPERATOR_EQUAL:
        return same;
    case OPERATOR_UNEQUAL:
        return !same;
    case OPERATOR_LESS:
        return less;
    case OPERATOR_AT_MOST:
        return less || same;
    case OPERATOR_GREATER:
        return more;
    default:
        return more || same;
    }
}

unsigned __int128 number_apply(enum operator_kind operation, __int128 a, __int128 b, bool is_signed)
{
    unsigned __int128 x = a, y = b;
    bool less = is_signed ? a < b : x < y;
    switch (operation) {
    case OPERATOR_ADD:
        return x + y;
    case OPERATOR_SUBTRACT:
        return x - y;
    case OPERATOR_MULTIPLY:
        return x * y;
    case OPERATOR_AND:
        return x & y;
    case OPERATOR_OR:
        return x | y;
    case OPERATOR_XOR:
        return x ^ y;
    case OPERATOR_SHIFT_LEFT:
        return y < 128 ? x << y : 0;
    case OPERATOR_SHIFT_RIGHT:
        if (is_signed)
            return a >> (y < 128 ? y : 127);
        return y < 128 ? x >> y : 0;
    case OPERATOR_DIVIDE: /* Dividing the smallest number by -1 would overflow. */
        return !is_signed ? x / y : b == -1 ? -x : (unsigned __int128)(a / b);
    case OPERATOR_REMAINDER:
        return !is_signed ? x % y : b == -1 ? 0 : (unsigned __int128)(a % b);
    default:
        return holds(operation, less, a == b, !less && a != b);
    }
}

#define APPLY(operation, a, b)                                                                     \
    ((operation) == OPERATOR_ADD        ? (a) + (b)                                                \
     : (operation) == OPERATOR_SUBTRACT ? (a) - (b)                                                \
     : (operation) == OPERATOR_MULTIPLY ? (a) * (b)                                                \
                                        : (a) / (b))

bool number_apply_real(enum operator_kind operation, long double a, long double b, size_t size,
                       long double *result)
{
    if (operation >= OPERATOR_EQUAL)
        *result = holds(operation, (a < b), a == b, (a > b));
    else /* Rounding twice, by way of long double, could differ from the program's own result. */
        *result =
            size > sizeof(double) ? APPLY(operation, a, b) : APPLY(operation, (double)a, (double)b);
    return operation >= OPERATOR_EQUAL || operation <= OPERATOR_DIVIDE;
}

static size_t size_of_format(enum number_format format)
{
    return format == NUMBER_SINGLE   ? sizeof(float)
           : format == NUMBER_DOUBLE ? sizeof(double)
                                     : sizeof(long double);
}

machine_quad number_load_quad(const void *bytes, enum number_format format)
{
    machine_quad real;
    if (format != NUMBER_QUAD)
        return number_load_real(bytes, size_of_format(format));
    memcpy(&real, bytes, sizeof real);
    return real;
}

void number_store_quad(void *bytes, enum number_format format, machine_quad real)
{
    if (format == NUMBER_QUAD)
        memcpy(bytes, &real, sizeof real);
    else
        number_store_real(bytes, size_of_format(format), (long double)number_round(real, format));
}

machine_quad number_round(machine_quad real, enum number_format format)
{
    switch (format) {
    case NUMBER_SINGLE:
        return (float)real;
    case NUMBER_DOUBLE:
        return (double)real;
    case NUMBER_EXTENDED:
        return (long double)real;
    default:
        return real;
    }
}

struct number_complex number_round_complex(struct number_complex number, enum number_format format)
{
    return (struct number_complex){number_round(number.real, format),
                                   number_round(number.imaginary, format)};
}

__int128 number_truncate_quad(machine_quad real)
{
    return real > -0x1p127L && real < 0x1p127L ? (__int128)real : 0;
}

machine_quad number_apply_quad(enum operator_kind operation, machine_quad a, machine_quad b,
                               enum number_format format)
{
    if (operation >= OPERATOR_EQUAL)
        return holds(operation, (a < b), a == b, (a > b));
    /* Rounding twice is harmless only for a format with under half the digits. */
    if (format == NUMBER_EXTENDED)
        return APPLY(operation, (long double)a, (long double)b);
    return number_round(APPLY(operation, a, b), format);
}

static machine_quad magnitude(machine_quad real)
{
    return real < 0 ? -real : real;
}

/* a * b + c, with both steps rounded. */
static machine_quad multiply_add(machine_quad a, machine_quad b, machine_quad c,
                                 enum number_format format)
{
    return number_apply_quad(OPERATOR_ADD, number_apply_quad(OPERATOR_MULTIPLY, a, b, format), c,
                             format);
}

/* Smith's method, which the compilers use too. It divides by the larger part first. */
static struct number_complex divide_complex(struct number_complex a, struct number_complex b,
                                            enum number_format format)
{
    if (magnitude(b.real) < magnitude(b.imaginary)) {
        a = (struct number_complex){a.imaginary, -a.real};
        b = (struct number_complex){b.imaginary, -b.real};
    }
    machine_quad ratio =
        b.imaginary == 0 ? 0 : number_apply_quad(OPERATOR_DIVIDE, b.imaginary, b.real, format);
    machine_quad divisor = multiply_add(b.imaginary, ratio, b.real, format);
    return (struct number_complex){
        number_apply_quad(OPERATOR_DIVIDE, multiply_add(a.imaginary, ratio, a.real, format),
                          divisor, format),
        number_apply_quad(OPERATOR_DIVIDE, multiply_add(-a.real, ratio, a.imaginary, format),
                          divisor, format)};
}

struct number_complex number_apply_complex(enum operator_kind operation, struct number_complex a,
                                           struct number_complex b, enum number_format format)
{
    if (operation == OPERATOR_DIVIDE)
        return divide_complex(a, b, format);
    if (operation != OPERATOR_MULTIPLY)
        return (struct number_complex){
            number_apply_quad(operation, a.real, b.real, format),
            number_apply_quad(operation, a.imaginary, b.imaginary, format)};
    machine_quad both_imaginary = number_apply_quad(operation, a.imaginary, b.imaginary, format);
    machine_quad mixed = number_apply_quad(operation, a.imaginary, b.real, format);
    return (struct number_complex){multiply_add(a.real, b.real, -both_imaginary, format),
                                   multiply_add(a.real, b.imaginary, mixed, format)};
}

machine_quad number_parse(const char *text, enum number_format format)
{
    switch (format) {
    case NUMBER_SINGLE:
        return strtof(text, NULL);
    case NUMBER_DOUBLE:
        return strtod(text, NULL);
    case NUMBER_EXTENDED:
        return strtold(text, NULL);
    default:
        return strtof128(text, NULL);
    }
}

void number_spell_quad(char text[NUMBER_TEXT_SIZE], machine_quad real)
{
    static const char *const formats[] = {"%.33g", "%.34g", "%.35g", "%.36g"};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        strfromf128(text, NUMBER_TEXT_SIZE, formats[i], real);
        if (strtof128(text, NULL) == real)
            return;
    }
}
