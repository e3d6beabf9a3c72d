/* The decimal floating-point numbers of IEEE 754, with binary coefficients. A number keeps its
 * trailing zeros, so 1.50 and 1.5 are equal but are shown as they differ. */
#pragma once

#include "debugger/values/number.h"

struct decimal {
    enum { DECIMAL_FINITE, DECIMAL_INFINITE, DECIMAL_NAN } kind;
    bool is_negative;
    unsigned __int128 coefficient;
    int exponent;
};

/* `size` is that of the format: 4, 8 or 16 bytes. Results are rounded to it, ties to even. */
struct decimal decimal_load(const void *bytes, size_t size);
void decimal_store(void *bytes, size_t size, struct decimal number);

/* Reads digits, a fraction and an exponent. */
struct decimal decimal_parse(const char *text, size_t size);
void decimal_spell(char text[NUMBER_TEXT_SIZE], struct decimal number);

struct decimal decimal_of_integer(__int128 integer, bool is_signed);
struct decimal decimal_of_quad(machine_quad real, size_t size);
machine_quad decimal_to_quad(struct decimal number);
__int128 decimal_truncate(struct decimal number); /* as number_truncate() */

/* One of + - * and /. */
struct decimal decimal_apply(enum operator_kind operation, struct decimal a, struct decimal b,
                             size_t size);
bool decimal_compare(enum operator_kind operation, struct decimal a, struct decimal b);
