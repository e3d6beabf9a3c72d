/* The target's integers and floating-point numbers, of any size, to and from the widest. */
#pragma once

#include <stdbool.h>
#include <string.h>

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
