#include "debugger/values/number.h"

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
