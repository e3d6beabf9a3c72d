/* Interns stacks for one process on one stream, so that each frame under each caller is written
 * once. A zeroed table is empty. Its memory comes from mmap and is bounded. */
#pragma once

#include "common/format/stream.h"

struct stack_table_entry {
    uint64_t address;
    uint32_t parent;
    uint32_t node; /* NODE_ROOT in a free entry */
};

struct stack_table {
    struct stack_table_entry *entries;
    size_t count, capacity;
};

/* The entries in a cache line. */
enum { STACK_TABLE_LINE = 4 };

/* The entry of a frame, or the free one where it belongs. Nodes are numbered in the order that the
 * program met them, and it tends to meet them in that order again. So a frame is first sought in a
 * line chosen by its parent alone, which is near the lines used last, and only then at random. */
static inline struct stack_table_entry *stack_table_probe(const struct stack_table *table,
                                                          uint32_t parent, uint64_t address)
{
    size_t mask = table->capacity - 1, line = (size_t)parent / 2 * STACK_TABLE_LINE & mask;
    size_t hash = (address + ((uint64_t)parent << 21)) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    for (size_t i = 0;; i++) {
        size_t index = i < STACK_TABLE_LINE ? line + (hash + i) % STACK_TABLE_LINE : hash + i;
        struct stack_table_entry *entry = &table->entries[index & mask];
        if ((entry->address == address && entry->parent == parent) || entry->node == NODE_ROOT)
            return entry;
    }
}

/* The node of the frame at `address` under `parent`, or NODE_ROOT if the table lacks it. */
static inline uint32_t stack_table_find(const struct stack_table *table, uint32_t parent,
                                        uint64_t address)
{
    return table->entries ? stack_table_probe(table, parent, address)->node : NODE_ROOT;
}

/* One step of stack_table_intern. */
uint32_t stack_table_intern_frame(struct stack_table *table, struct stream *stream,
                                  uint64_t time_ns, uint32_t parent, uint64_t address);

/* The node of a stack, after writing the frames that are new. `addresses` starts at the innermost
 * frame, with each return address less one. The objects that hold them must have been announced
 * no later than `time_ns`. Returns NODE_ROOT if the stream refuses. */
uint32_t stack_table_intern(struct stack_table *table, struct stream *stream, uint64_t time_ns,
                            const uint64_t *addresses, size_t count, bool is_truncated);

/* Forgets every stack and releases the memory; the table may be used again. Needed when code is
 * unloaded, since its addresses may come to mean something else. */
void stack_table_clear(struct stack_table *table);
