/* The median of any number of values, in little memory. Zeroed is empty. */
#pragma once

#include "common/array.h"

#include <stdint.h>

/* Holds values that are within 1/32 of each other. */
struct distribution_bucket {
    uint32_t number;
    uint64_t count;
    double sum;
};

struct distribution {
    ARRAY(struct distribution_bucket) buckets; /* by number */
    uint64_t count, largest;
};

void distribution_add(struct distribution *distribution, uint64_t value);
void distribution_merge(struct distribution *distribution, const struct distribution *other);

/* The mean of the bucket that holds the median by nearest rank. NAN if there are no values. */
double distribution_median(const struct distribution *distribution);

void distribution_deinit(struct distribution *distribution);
