#include "analyzer/reports/distribution.h"

#include <math.h>

enum { PRECISION_BITS = 5 };

static uint32_t bucket_number(uint64_t value)
{
    unsigned shift = (unsigned)MAX(63 - __builtin_clzll(value | 1) - PRECISION_BITS, 0);
    return (shift << PRECISION_BITS) + (uint32_t)(value >> shift);
}

static void add_bucket(struct distribution *distribution, struct distribution_bucket added)
{
    size_t count = distribution->buckets.count;
    size_t place = PARTITION_POINT(i, count, distribution->buckets.items[i].number < added.number);
    distribution->count += added.count;
    if (place < count && distribution->buckets.items[place].number == added.number) {
        distribution->buckets.items[place].count += added.count;
        distribution->buckets.items[place].sum += added.sum;
        return;
    }
    ARRAY_PUSH(&distribution->buckets, added);
    struct distribution_bucket *bucket = &distribution->buckets.items[place];
    memmove(bucket + 1, bucket, (count - place) * sizeof *bucket);
    *bucket = added;
}

void distribution_add(struct distribution *distribution, uint64_t value)
{
    add_bucket(distribution, (struct distribution_bucket){bucket_number(value), 1, (double)value});
    distribution->largest = MAX(distribution->largest, value);
}

void distribution_merge(struct distribution *distribution, const struct distribution *other)
{
    ARRAY_FOREACH(bucket, &other->buckets)
        add_bucket(distribution, *bucket);
    distribution->largest = MAX(distribution->largest, other->largest);
}

double distribution_median(const struct distribution *distribution)
{
    uint64_t below = 0;
    ARRAY_FOREACH(bucket, &distribution->buckets) {
        below += bucket->count;
        if (2 * below >= distribution->count)
            return round(bucket->sum / (double)bucket->count);
    }
    return NAN;
}

void distribution_deinit(struct distribution *distribution)
{
    ARRAY_DEINIT(&distribution->buckets);
}
