/* How the heap of the selected blocks rose and fell. Zeroed is empty. */
#pragma once

#include "analyzer/model/heap_change.h"
#include "common/array.h"
#include "common/table.h"

enum {
    HEAP_SIZE_CLASSES = 65,
    HEAP_TIME_SLICES = 32,
    /* A block is short-lived if it lasts less than the first of these, or less than the second
     * with no other allocation by its thread meanwhile. */
    HEAP_SHORT_LIFE_NS = 100 * 1000,
    HEAP_SHORT_LAST_LIFE_NS = 100 * 1000 * 1000,
};

struct heap_amount {
    double count, bytes;
};

static inline struct heap_amount heap_amount_of(const struct heap_changes *changes, uint64_t size)
{
    double scale = heap_block_scale(changes->sample_bytes, size);
    return (struct heap_amount){scale, scale * (double)size};
}

static inline void heap_amount_add(struct heap_amount *amount, struct heap_amount more)
{
    amount->count += more.count;
    amount->bytes += more.bytes;
}

/* The blocks that one path allocated. Its size is that of a cache line. */
struct heap_site {
    struct heap_amount allocated, live, short_lived;
    uint64_t peak_number; /* of the peak that `at_peak` holds; at any later peak it had `live` */
    uint32_t path;
};

/* The highest figures of a stretch of time. */
struct heap_slice {
    double heap_bytes, mapped_bytes, resident_bytes;
};

/* Times count from the start of each experiment. Processes that run at once add up; experiments
 * do not. */
struct heap_profile {
    ARRAY(struct heap_site) site_list; /* the paths that allocated */
    ARRAY(struct heap_amount) at_peak; /* by site */
    ARRAY(uint32_t) site_of_path;      /* an index plus one, or 0 */
    struct heap_amount live, peak, short_lived;
    uint64_t peak_number, peak_ns;
    double mapped_bytes, resident_bytes;
    /* Class N has the sizes above 2^(N-1), up to 2^N. */
    struct heap_amount sizes[HEAP_SIZE_CLASSES];
    struct heap_slice slices[HEAP_TIME_SLICES];
    unsigned slice_shift; /* a slice lasts 2^slice_shift ns */
    unsigned slice_count;
    unsigned last_slice;

    ARRAY(uint64_t) last_blocks; /* by thread */
    struct table residents;      /* by process */
};

void heap_profile_deinit(struct heap_profile *heap);

struct heap_allocations {
    struct heap_amount amount;
    uint64_t recorded_count;
};

/* `start_ns` is that of the changes' experiment. Returns the sum of their allocations. */
struct heap_allocations heap_profile_add(struct heap_profile *heap,
                                         const struct heap_changes *changes, uint64_t start_ns);
/* `bytes` is negative for an unmapping. */
void heap_profile_add_mapping(struct heap_profile *heap, double bytes, uint64_t elapsed_ns);
void heap_profile_set_resident(struct heap_profile *heap, uint32_t process, uint64_t bytes,
                               uint64_t elapsed_ns);

/* The highest value of each figure in any slice. */
struct heap_slice heap_profile_highest(const struct heap_profile *heap);
/* What the blocks of a path came to when the heap was at its peak. */
struct heap_amount heap_profile_at_peak(const struct heap_profile *heap, uint32_t path);
struct heap_amount heap_profile_short_lived(const struct heap_profile *heap, uint32_t path);
