#include "debugger/values/elementary.h"

#include <math.h>

/* The C library always has these, but does not declare them for every compiler. */
#if !__HAVE_FLOAT128
#define DECLARE_OF_ONE(NAME, name) machine_quad name##f128(machine_quad a);
#define DECLARE_OF_TWO(NAME, name) machine_quad name##f128(machine_quad a, machine_quad b);
ELEMENTARY_OF_ONE(DECLARE_OF_ONE)
ELEMENTARY_OF_TWO(DECLARE_OF_TWO)
#endif

#define ROW(NAME, name) [ELEMENTARY_##NAME] = {name##f, name, name##l, name##f128},

static const struct {
    float (*single)(float);
    double (*twice)(double);
    long double (*extended)(long double);
    machine_quad (*quad)(machine_quad);
} of_one[] = {ELEMENTARY_OF_ONE(ROW)};

static const struct {
    float (*single)(float, float);
    double (*twice)(double, double);
    long double (*extended)(long double, long double);
    machine_quad (*quad)(machine_quad, machine_quad);
} of_two[] = {ELEMENTARY_OF_TWO(ROW)};

#define CALL(member, type)                                                                         \
    (function < ELEMENTARY_POW ? of_one[function].member((type)a)                                  \
                               : of_two[function].member((type)a, (type)b))

machine_quad elementary_apply(enum elementary function, machine_quad a, machine_quad b,
                              enum number_format format)
{
    switch (format) {
    case NUMBER_SINGLE:
        return CALL(single, float);
    case NUMBER_DOUBLE:
        return CALL(twice, double);
    case NUMBER_EXTENDED:
        return CALL(extended, long double);
    default:
        return CALL(quad, machine_quad);
    }
}

static struct number_complex square_root(struct number_complex z)
{
    machine_quad larger = sqrtf128((hypotf128(z.real, z.imaginary) + copysignf128(z.real, 1)) / 2);
    machine_quad smaller = larger == 0 ? 0 : copysignf128(z.imaginary, 1) / (2 * larger);
    return z.real >= 0 ? (struct number_complex){larger, copysignf128(smaller, z.imaginary)}
                       : (struct number_complex){smaller, copysignf128(larger, z.imaginary)};
}

struct number_complex elementary_apply_complex(enum elementary function, struct number_complex z)
{
    machine_quad x = z.real, y = z.imaginary;
    switch (function) {
    case ELEMENTARY_SQRT:
        return square_root(z);
    case ELEMENTARY_EXP:
        return (struct number_complex){expf128(x) * cosf128(y), expf128(x) * sinf128(y)};
    case ELEMENTARY_LOG:
        return (struct number_complex){logf128(hypotf128(x, y)), atan2f128(y, x)};
    case ELEMENTARY_SIN:
        return (struct number_complex){sinf128(x) * coshf128(y), cosf128(x) * sinhf128(y)};
    default:
        return (struct number_complex){cosf128(x) * coshf128(y), -sinf128(x) * sinhf128(y)};
    }
}
