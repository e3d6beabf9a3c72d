/*
 * Address ranges, which may nest or overlap, searched by address.
 */
#pragma once

#include "common/array.h"
#include "common/symbols/symbols.h"

struct interval {
    struct symbols_range range;
    uint32_t value;
    uint32_t enclosing; /* One more than the index of the last interval still open at the start. */
};

/* Zeroed storage is an empty set. */
struct intervals {
    struct interval *items;
    size_t count;
    size_t capacity;
};

void intervals_add(struct intervals *set, struct symbols_range range, uint32_t value);

/* Call after the last addition and before the first search. */
void intervals_finish(struct intervals *set);

/* Of those that hold `address`, the one that starts last, then the one added last; or NULL. */
const struct interval *intervals_find(const struct intervals *set, uint64_t address);

/* The last interval that starts at or before `address`, or NULL. */
const struct interval *intervals_before(const struct intervals *set, uint64_t address);

/* Shrinks `gap`, which holds `address`, so that it overlaps no neighbour on either side. */
void intervals_narrow(const struct intervals *set, uint64_t address, struct symbols_range *gap);

static inline bool symbols_range_holds(struct symbols_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}
