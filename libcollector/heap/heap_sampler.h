/* Chooses the allocations to record when the heap is sampled.
 *
 * The bytes that a thread allocates are laid end to end and cut into stretches of the interval. One
 * random byte of each stretch is marked, and the allocation that holds it is chosen. That keeps the
 * estimate of bytes within one interval of the truth, where independent choices would scatter it.
 * Each power of two of size is laid out and cut separately, so that the estimate of counts is as
 * close.
 */
#pragma once

#include "common/macros.h"
#include "libcollector/arch/arch.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HEAP_SAMPLER_CLASSES = 64 };

struct heap_sampler {
    int64_t bytes_to_mark[HEAP_SAMPLER_CLASSES];
    uint64_t bytes_after_mark[HEAP_SAMPLER_CLASSES];
    uint64_t interval, random;
};

void heap_sampler_init(struct heap_sampler *sampler, uint64_t interval, uint64_t seed);

/* Passes over an allocation that is not chosen. If it is chosen, changes nothing. */
static inline bool heap_sampler_skips(struct heap_sampler *sampler, size_t size)
{
    int64_t *bytes_to_mark = &sampler->bytes_to_mark[machine_magnitude(size)];
    int64_t left = (int64_t)((uint64_t)*bytes_to_mark - (size + !size));
    if (UNLIKELY(size >= sampler->interval) || UNLIKELY(left <= 0))
        return false;
    *bytes_to_mark = left;
    return true;
}

bool heap_sampler_chooses(struct heap_sampler *sampler, size_t size);
