#include "common/symbols/intervals.h"

void intervals_add(struct intervals *set, struct symbols_range range, uint32_t value)
{
    ARRAY_PUSH(set, (struct interval){range, value, 0});
}

/* A stable radix sort, a byte at a time, over the bytes in which the starts differ. With qsort(),
 * sorting is a tenth of the time from starting the debugger to showing a stack. */
static void sort_by_start(struct intervals *set)
{
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < set->count; i++) {
        differing |= set->items[i].range.start ^ set->items[0].range.start;
        is_sorted &= set->items[i - 1].range.start <= set->items[i].range.start;
    }
    if (is_sorted)
        return;
    AUTO_FREE struct interval *spare = memory_resize(NULL, set->capacity, sizeof *spare);
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += 8) {
        size_t next[UINT8_MAX + 2] = {0};
        ARRAY_FOREACH(item, set)
            next[(uint8_t)(item->range.start >> shift) + 1]++;
        for (size_t byte = 1; byte <= UINT8_MAX; byte++)
            next[byte] += next[byte - 1];
        ARRAY_FOREACH(item, set)
            spare[next[(uint8_t)(item->range.start >> shift)]++] = *item;
        struct interval *sorted = spare;
        spare = set->items;
        set->items = sorted;
    }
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
    sort_by_start(set);
    for (size_t i = 0; i < set->count; i++)
        set->items[i].enclosing = (uint32_t)first_open(set, i, set->items[i].range.start);
}

static size_t count_up_to(const struct intervals *set, uint64_t address)
{
    return PARTITION_POINT(i, set->count, set->items[i].range.start <= address);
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
