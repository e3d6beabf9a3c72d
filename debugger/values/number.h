/* The target's integers and floating-point numbers, of any size, to and from the widest; and the
 * operators that the user's expressions and those of DWARF share. */
#pragma once

#include "debugger/arch/arch.h"

#include <stdbool.h>
#include <string.h>

enum operator_kind {
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_REMAINDER,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_XOR,
    OPERATOR_SHIFT_LEFT,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_COMPLEMENT,
    OPERATOR_NOT,
    OPERATOR_EQUAL, /* from here on, comparisons */
    OPERATOR_UNEQUAL,
    OPERATOR_LESS,
    OPERATOR_AT_MOST,
    OPERATOR_GREATER,
    OPERATOR_AT_LEAST,
};

/* The low `width` bits, from 1 to 128, extended to all. */
static inline __int128 number_extend(unsigned __int128 bits, unsigned width, bool is_signed)
{
    unsigned unused = 128 - width;
    return is_signed ? (__int128)(bits << unused) >> unused : (__int128)(bits << unused >> unused);
}

static inline long double number_load_real(const void *bytes, size_t size)
{
    union {
        float single;
        double twice;
        long double extended;
    } real = {0};
    memcpy(&real, bytes, size);
    return size == sizeof(float)    ? real.single
           : size == sizeof(double) ? real.twice
                                    : real.extended;
}

static inline void number_store_real(void *bytes, size_t size, long double real)
{
    if (size == sizeof(float))
        memcpy(bytes, &(float){(float)real}, size);
    else if (size == sizeof(double))
        memcpy(bytes, &(double){(double)real}, size);
    else
        memcpy(bytes, &real, size);
}

/* Rounds towards zero. What no integer can hold gives 0. */
static inline __int128 number_truncate(long double real)
{
    return real > -0x1p127L && real < 0x1p127L ? (__int128)real : 0;
}

/* A binary operator on extended integers. A comparison gives 0 or 1. A divisor must not be 0. */
unsigned __int128 number_apply(enum operator_kind operation, __int128 a, __int128 b,
                               bool is_signed);

/* The same on `size`-byte floating-point numbers. False if the operator needs integers. */
bool number_apply_real(enum operator_kind operation, long double a, long double b, size_t size,
                       long double *result);

/* Quadruple precision holds a number of any of these formats exactly. */
enum number_format { NUMBER_SINGLE, NUMBER_DOUBLE, NUMBER_EXTENDED, NUMBER_QUAD };

struct number_complex {
    machine_quad real, imaginary;
};

machine_quad number_load_quad(const void *bytes, enum number_format format);
void number_store_quad(void *bytes, enum number_format format, machine_quad real);
machine_quad number_round(machine_quad real, enum number_format format);
struct number_complex number_round_complex(struct number_complex number, enum number_format format);
__int128 number_truncate_quad(machine_quad real); /* as number_truncate() */

/* One of + - * and /, rounded as the program would round it; or a comparison, which gives 0 or 1.
 */
machine_quad number_apply_quad(enum operator_kind operation, machine_quad a, machine_quad b,
                               enum number_format format);
/* One of + - * and /. */
struct number_complex number_apply_complex(enum operator_kind operation, struct number_complex a,
                                           struct number_complex b, enum number_format format);

/* As strtod(), rounded once to `format`. */
machine_quad number_parse(const char *text, enum number_format format);

enum { NUMBER_TEXT_SIZE = 64 };

/* Writes the fewest digits that give the same number of quadruple precision back. */
void number_spell_quad(char text[NUMBER_TEXT_SIZE], machine_quad real);
