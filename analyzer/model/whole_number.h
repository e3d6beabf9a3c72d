/* Costs are summed as doubles, and those of a damaged experiment can pass any integer's range. */
#pragma once

#include <stdint.h>

/* Rounds down, to a number from 0 to INT64_MAX. */
static inline uint64_t whole_number(double cost)
{
    return cost >= 0x1p63 ? INT64_MAX : cost > 0 ? (uint64_t)cost : 0;
}
