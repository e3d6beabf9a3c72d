/* One memory-mapped perf ring, on one CPU. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

enum { RING_LARGEST_RECORD = 1 << 16 };

struct ring {
    int descriptor; /* of an idle event of our own, so that the ring outlives any thread */
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    uint64_t size;
    uint64_t head, tail;
    uint64_t *joined; /* holds a record that wraps round the end */
};

/* `size` is a power of two of at least a page. Returns 0 or an errno value. */
int ring_init(struct ring *ring, int cpu, uint64_t size);

/* Accepts a zeroed ring. */
void ring_deinit(struct ring *ring);

/* Looks at how far the kernel has written. */
void ring_refresh(struct ring *ring);

/* The oldest record as of the last refresh, in one piece; or NULL. */
const struct perf_event_header *ring_peek(struct ring *ring);

/* Gives that record's space back to the kernel. */
void ring_advance(struct ring *ring, const struct perf_event_header *header);
