#include "collector/sources/kernel/ring.h"

#include "collector/sources/kernel/counter_event.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int ring_init(struct ring *ring, int cpu, uint64_t size)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = true,
        .exclude_kernel = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true,
        .wakeup_watermark = (uint32_t)(size / 4),
    };
    int descriptor = kernel_event_open(&attr, 0, cpu);
    if (descriptor < 0)
        return errno;
    size_t page_size = (size_t)getpagesize();
    uint8_t *base = mmap(NULL, page_size + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (base == MAP_FAILED) {
        int number = errno == EPERM ? ENOMEM : errno; /* over the limit on locked memory */
        close(descriptor);
        return number;
    }
    *ring = (struct ring){
        .descriptor = descriptor, .page = (void *)base, .data = base + page_size, .size = size};
    return 0;
}

void ring_deinit(struct ring *ring)
{
    if (ring->page) {
        munmap(ring->page, (size_t)getpagesize() + ring->size);
        close(ring->descriptor);
    }
    free(ring->joined);
    *ring = (struct ring){0};
}

void ring_refresh(struct ring *ring)
{
    if (ring->page)
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *ring_peek(struct ring *ring)
{
    if (ring->tail >= ring->head)
        return NULL;
    uint64_t offset = ring->tail & (ring->size - 1);
    const struct perf_event_header *header = (const void *)(ring->data + offset);
    uint64_t before_end = ring->size - offset;
    if (header->size <= before_end)
        return header;
    if (!ring->joined)
        ring->joined = memory_allocate(RING_LARGEST_RECORD);
    memcpy(ring->joined, header, before_end);
    memcpy((uint8_t *)ring->joined + before_end, ring->data, header->size - before_end);
    return (const void *)ring->joined;
}

void ring_advance(struct ring *ring, const struct perf_event_header *header)
{
    ring->tail += header->size;
    __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}
