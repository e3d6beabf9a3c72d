/* The numbers of handlers, displays, skips and threads, as a command takes them: 3, or 3-5. */
#pragma once

#include <stdbool.h>

struct id_range {
    int first, last;
};

/* False unless `word` is N, or N-M with N no more than M. Each is from 1 to INT_MAX. */
bool id_range_parse(const char *word, struct id_range *result);

static inline bool id_range_holds(struct id_range range, int id)
{
    return id >= range.first && id <= range.last;
}
