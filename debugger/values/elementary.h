/* The functions of the C library's mathematics, in each precision. */
#pragma once

#include "debugger/values/number.h"

/* clang-format off */
#define ELEMENTARY_OF_ONE(X) \
    X(SQRT, sqrt) X(EXP, exp) X(LOG, log) X(LOG10, log10) X(SIN, sin) X(COS, cos) X(TAN, tan) \
    X(ASIN, asin) X(ACOS, acos) X(ATAN, atan) X(SINH, sinh) X(COSH, cosh) X(TANH, tanh) \
    X(ERF, erf) X(GAMMA, tgamma) X(FLOOR, floor) X(CEIL, ceil) X(TRUNC, trunc) X(ROUND, round)
/* clang-format on */

#define ELEMENTARY_OF_TWO(X)                                                                       \
    X(POW, pow) X(ATAN2, atan2) X(HYPOT, hypot) X(FMOD, fmod) X(COPYSIGN, copysign)

#define ELEMENTARY_ENUMERATOR(NAME, name) ELEMENTARY_##NAME,

enum elementary {
    ELEMENTARY_OF_ONE(ELEMENTARY_ENUMERATOR) ELEMENTARY_OF_TWO(ELEMENTARY_ENUMERATOR)
};

/* A function of one argument ignores `b`. */
machine_quad elementary_apply(enum elementary function, machine_quad a, machine_quad b,
                              enum number_format format);

/* The square root, exponential, logarithm, sine or cosine, in quadruple precision. */
struct number_complex elementary_apply_complex(enum elementary function, struct number_complex z);
