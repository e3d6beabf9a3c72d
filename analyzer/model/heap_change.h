/* Allocations and releases in the form in which they are summed. There are so many that they pass
 * from stage to stage in batches, and become events only for a selection or a replay. */
#pragma once

#include "analyzer/model/analysis.h"

struct model;

enum heap_change_kind {
    CHANGE_ALLOCATION,
    CHANGE_RELEASE,
    CHANGE_ABANDONMENT, /* the block's process has ended */
    CHANGE_UNMATCHED,   /* the release of a block of which only the address is known */
};

struct heap_change {
    uint64_t time_ns, address, size;
    uint32_t path;
    enum heap_change_kind kind;
    uint32_t block_path;
    uint32_t block_thread; /* these two only for a release or an abandonment */
    uint64_t allocated_ns;
};

/* Consecutive changes by one thread. */
struct heap_changes {
    uint32_t experiment, process, thread;
    uint64_t sample_bytes; /* the experiment's */
    const struct heap_change *items;
    size_t count;
};

/* How many blocks one of that size stands for. If the heap is sampled, a small one is recorded with
 * a probability in proportion to its size. */
static inline double heap_block_scale(uint64_t sample_bytes, uint64_t size)
{
    return UNLIKELY(size < sample_bytes) ? (double)sample_bytes / (double)MAX(size, 1) : 1;
}

typedef struct error *heap_changes_visitor(void *context, const struct heap_changes *changes);

/* Shows `visit` each change as an ALLOCATION or RELEASE event. */
MUST_USE struct error *heap_changes_each_event(const struct heap_changes *changes,
                                               const struct model *model, event_visitor *visit,
                                               void *context);
/* The change that such an event stands for. */
struct heap_change heap_change_of_event(const struct event *event);
