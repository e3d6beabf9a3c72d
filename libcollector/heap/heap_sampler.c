#include "libcollector/heap/heap_sampler.h"

static void mark_next_stretch(struct heap_sampler *sampler, size_t size_class)
{
    uint64_t mixed = sampler->random += UINT64_C(0x9e3779b97f4a7c15); /* SplitMix64 */
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    uint64_t mark = (mixed ^ mixed >> 31) % sampler->interval + 1;
    sampler->bytes_to_mark[size_class] += (int64_t)(sampler->bytes_after_mark[size_class] + mark);
    sampler->bytes_after_mark[size_class] = sampler->interval - mark;
}

void heap_sampler_init(struct heap_sampler *sampler, uint64_t interval, uint64_t seed)
{
    *sampler = (struct heap_sampler){.interval = interval, .random = seed};
    for (size_t size_class = 0; interval > 0 && size_class < HEAP_SAMPLER_CLASSES; size_class++)
        mark_next_stretch(sampler, size_class);
}

/* If an allocation holds a second marked byte, the next allocation of its class is chosen too. */
bool heap_sampler_chooses(struct heap_sampler *sampler, size_t size)
{
    if (size >= sampler->interval)
        return true;
    if (heap_sampler_skips(sampler, size))
        return false;
    sampler->bytes_to_mark[machine_magnitude(size)] -= (int64_t)(size + !size);
    mark_next_stretch(sampler, machine_magnitude(size));
    return true;
}
