#include "libcollector/sampler.h"

static void mark_next_stretch(struct sampler *sampler, size_t line)
{
    uint64_t mixed = sampler->random += UINT64_C(0x9e3779b97f4a7c15); /* SplitMix64 */
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    uint64_t mark = (mixed ^ mixed >> 31) % sampler->interval + 1;
    sampler->bytes_to_mark[line] += (int64_t)(sampler->bytes_after_mark[line] + mark);
    sampler->bytes_after_mark[line] = sampler->interval - mark;
}

void sampler_init(struct sampler *sampler, uint64_t interval, uint64_t seed)
{
    *sampler = (struct sampler){.interval = interval, .random = seed};
    for (size_t line = 0; interval > 0 && line < SAMPLER_CLASSES; line++)
        mark_next_stretch(sampler, line);
}

/* A second mark in one allocation passes to the next of its class. */
bool sampler_chooses(struct sampler *sampler, size_t size)
{
    if (size >= sampler->interval)
        return true;
    if (sampler_skips(sampler, size))
        return false;
    sampler->bytes_to_mark[machine_magnitude(size)] -= (int64_t)(size + !size);
    mark_next_stretch(sampler, machine_magnitude(size));
    return true;
}
