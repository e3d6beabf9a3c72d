/* How the heap of the selected blocks rose and fell. Zeroed is empty. */
#ifndef ANALYZER_MODEL_HEAP_PROFILE_H
#define ANALYZER_MODEL_HEAP_PROFILE_H

#include "analyzer/model/event.h"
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

struct heap_site {
    uint32_t stack;
    struct heap_amount allocated, live, at_peak, short_lived;
    uint64_t peak_number; /* `at_peak` is of this peak; for a later one, `live` is the answer */
};

/* The highest figures of a stretch of time. */
struct heap_slice {
    double heap_bytes, mapped_bytes, resident_bytes;
};

void heap_slice_raise(struct heap_slice *slice, struct heap_slice other);

/* Times count from the start of each experiment. Processes that run at once add up; experiments
 * do not. */
struct heap_profile {
    ARRAY(struct heap_site) site_list; /* the stacks that allocated */
    ARRAY(uint32_t) site_of_stack;     /* an index plus one, or 0 */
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
/* Takes an ALLOCATION, RELEASE, MAP or UNMAP event. */
void heap_profile_add(struct heap_profile *heap, const struct event *event, uint64_t elapsed_ns);
void heap_profile_set_resident(struct heap_profile *heap, uint32_t process, uint64_t bytes,
                               uint64_t elapsed_ns);

/* What the blocks of a stack came to when the heap was at its peak. */
struct heap_amount heap_profile_at_peak(const struct heap_profile *heap, uint32_t stack);
struct heap_amount heap_profile_short_lived(const struct heap_profile *heap, uint32_t stack);

#endif
