#include "common/format/stack_table.h"

#include "common/format/system.h"

/* At the largest size the table starts afresh, and frames are written again. */
enum { FIRST_CAPACITY = 256, LARGEST_CAPACITY = 1 << 22 };

enum { HUGE_PAGE_SIZE = 2 << 20 };

static void grow(struct stack_table *table)
{
    struct stack_table larger = {.capacity = MAX(table->capacity * 2, FIRST_CAPACITY)};
    size_t size = larger.capacity * sizeof *larger.entries;
    if (larger.capacity <= LARGEST_CAPACITY)
        larger.entries = system_map(size);
    /* Small pages would each cost a fault, and then miss the TLB. */
    if (larger.entries && size >= HUGE_PAGE_SIZE)
        system_call(SYS_madvise, (uintptr_t)larger.entries, size, MADV_HUGEPAGE, 0, 0);
    for (size_t i = 0; larger.entries && i < table->capacity; i++) {
        const struct stack_table_entry *entry = &table->entries[i];
        if (entry->node != NODE_ROOT)
            *stack_table_probe(&larger, entry->parent, entry->address) = *entry;
    }
    larger.count = table->count;
    stack_table_clear(table);
    if (larger.entries)
        *table = larger;
}

uint32_t stack_table_intern_frame(struct stack_table *table, struct stream *stream,
                                  uint64_t time_ns, uint32_t parent, uint64_t address)
{
    if (table->count * 2 >= table->capacity)
        grow(table);
    if (!table->entries)
        return stream_write_frame(stream, time_ns, parent, address);
    struct stack_table_entry *entry = stack_table_probe(table, parent, address);
    if (entry->node == NODE_ROOT) {
        uint32_t node = stream_write_frame(stream, time_ns, parent, address);
        *entry = (struct stack_table_entry){address, parent, node};
        table->count += node != NODE_ROOT;
    }
    return entry->node;
}

uint32_t stack_table_intern(struct stack_table *table, struct stream *stream, uint64_t time_ns,
                            const uint64_t *addresses, size_t count, bool is_truncated)
{
    if (events_halted(stream->events))
        return NODE_ROOT;
    uint32_t node = is_truncated ? NODE_TRUNCATED : NODE_ROOT;
    while (count--) {
        node = stack_table_intern_frame(table, stream, time_ns, node, addresses[count]);
        if (node == NODE_ROOT)
            break;
    }
    return node;
}

void stack_table_clear(struct stack_table *table)
{
    system_unmap(table->entries, table->capacity * sizeof *table->entries);
    *table = (struct stack_table){0};
}
