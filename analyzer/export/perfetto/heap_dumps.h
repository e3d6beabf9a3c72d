/* Native heap profiles, as heapprofd writes them: running totals by stack, dumped now and then. */
#pragma once

#include "analyzer/export/perfetto/callstacks.h"

/* Initialise `sequence`, and leave the other members zero. */
struct perfetto_heap {
    struct perfetto_sequence sequence;
    ARRAY(struct heap_totals) totals;
    struct table index_of_stack; /* by process ID and stack; plus one */
    number_array changed;        /* the totals that the next dump holds */
    uint64_t dump_count;
};

void perfetto_heap_deinit(struct perfetto_heap *heap);

/* Counts `scale` blocks of `size` bytes, allocated at `stack`, as allocated or as released. */
void perfetto_heap_add(struct perfetto_heap *heap, uint32_t pid, uint32_t stack, uint64_t size,
                       double scale, bool is_release);

/* Writes what has changed since the last dump. */
void perfetto_heap_dump(struct perfetto_heap *heap, uint64_t time_ns);
