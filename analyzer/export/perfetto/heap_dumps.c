#include "analyzer/export/perfetto/heap_dumps.h"

#include <math.h>

struct heap_totals {
    uint32_t pid, stack;
    double bytes[2], blocks[2]; /* allocated, then released */
    bool is_changed;
};

void perfetto_heap_deinit(struct perfetto_heap *heap)
{
    perfetto_sequence_deinit(&heap->sequence);
    ARRAY_DEINIT(&heap->totals);
    ARRAY_DEINIT(&heap->changed);
    table_deinit(&heap->index_of_stack);
}

void perfetto_heap_add(struct perfetto_heap *heap, uint32_t pid, uint32_t stack, uint64_t size,
                       double scale, bool is_release)
{
    uint64_t *index = table_insert(&heap->index_of_stack, (uint64_t)pid << 32 | stack);
    if (!*index) {
        ARRAY_PUSH(&heap->totals, (struct heap_totals){.pid = pid, .stack = stack});
        *index = heap->totals.count;
    }
    struct heap_totals *totals = &heap->totals.items[*index - 1];
    totals->bytes[is_release] += (double)size * scale;
    totals->blocks[is_release] += scale;
    if (!totals->is_changed)
        ARRAY_PUSH(&heap->changed, *index - 1);
    totals->is_changed = true;
}

static int by_pid(const void *a, const void *b, void *context)
{
    const struct heap_totals *totals = context;
    return COMPARE(totals[*(const uint32_t *)a].pid, totals[*(const uint32_t *)b].pid);
}

static void dump_process(struct perfetto_heap *heap, const uint32_t *indexes, size_t count,
                         uint64_t time_ns)
{
    AUTO_FREE Perfetto__ProfilePacket__HeapSample *samples =
        memory_allocate_array(count, sizeof *samples);
    AUTO_FREE Perfetto__ProfilePacket__HeapSample **pointers =
        memory_allocate_array(count, sizeof *pointers);
    for (size_t i = 0; i < count; i++) {
        struct heap_totals *totals = &heap->totals.items[indexes[i]];
        totals->is_changed = false;
        pointers[i] = &samples[i];
        samples[i] = *PERFETTO(
            ProfilePacket__HeapSample, profile_packet__heap_sample,
            .callstack_id = perfetto_sequence_stack(&heap->sequence, totals->stack),
            .self_allocated = llround(totals->bytes[0]), .self_freed = llround(totals->bytes[1]),
            .alloc_count = llround(totals->blocks[0]), .free_count = llround(totals->blocks[1]));
    }
    Perfetto__ProfilePacket__ProcessHeapSamples *dump =
        PERFETTO(ProfilePacket__ProcessHeapSamples, profile_packet__process_heap_samples,
                 .pid = heap->totals.items[indexes[0]].pid, .timestamp = time_ns,
                 .heap_name = "libc.malloc", .n_samples = count, .samples = pointers);
    perfetto_sequence_write(&heap->sequence,
                            PERFETTO(TracePacket, trace_packet, .timestamp = time_ns,
                                     .profile_packet = PERFETTO(
                                         ProfilePacket, profile_packet, .index = heap->dump_count++,
                                         .n_process_dumps = 1, .process_dumps = &dump)));
}

void perfetto_heap_dump(struct perfetto_heap *heap, uint64_t time_ns)
{
    uint32_t *changed = heap->changed.items;
    size_t count = heap->changed.count;
    if (count)
        qsort_r(changed, count, sizeof *changed, by_pid, heap->totals.items);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && by_pid(&changed[start], &changed[end], heap->totals.items) == 0)
            end++;
        dump_process(heap, changed + start, end - start, time_ns);
    }
    heap->changed.count = 0;
}
