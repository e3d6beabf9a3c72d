#include "common/symbols/intervals.h"

#include <stdlib.h>

#include "common/memory.h"

void intervals_add(struct intervals *set, struct symbols_range range, uint32_t value)
{
    ARRAY_PUSH(set, (struct interval){range, value, 0});
}

static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left;
    const struct interval *b = right;
    if (a->range.start != b->range.start)
        return a->range.start < b->range.start ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

/* Follows the links from position `next` (an index plus one) to one that ends after `address`. */
static size_t first_open(const struct intervals *set, size_t next, uint64_t address)
{
    while (next > 0 && set->items[next - 1].range.end <= address)
        next = set->items[next - 1].enclosing;
    return next;
}

void intervals_finish(struct intervals *set)
{
    if (set->count > 1)
        qsort(set->items, set->count, sizeof *set->items, compare_intervals);
    for (size_t i = 0; i < set->count; i++)
        set->items[i].enclosing = (uint32_t)first_open(set, i, set->items[i].range.start);
}

static size_t count_up_to(const struct intervals *set, uint64_t address)
{
    size_t low = 0;
    size_t high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->items[middle].range.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct interval *intervals_find(const struct intervals *set, uint64_t address)
{
    size_t position = first_open(set, count_up_to(set, address), address);
    return position > 0 ? &set->items[position - 1] : NULL;
}

const struct interval *intervals_before(const struct intervals *set, uint64_t address)
{
    size_t position = count_up_to(set, address);
    return position > 0 ? &set->items[position - 1] : NULL;
}

void intervals_narrow(const struct intervals *set, uint64_t address, struct symbols_range *gap)
{
    size_t position = count_up_to(set, address);
    if (position < set->count && set->items[position].range.start < gap->end)
        gap->end = set->items[position].range.start;
    for (; position > 0; position = set->items[position - 1].enclosing) {
        uint64_t end = set->items[position - 1].range.end;
        if (end <= address && end > gap->start)
            gap->start = end;
    }
}
