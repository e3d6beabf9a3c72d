#include "common/format/stack_table.h"

#include "common/format/system.h"
#include "common/table.h"

/* At the largest size the table starts afresh, and frames are written again. */
enum { FIRST_CAPACITY = 256, LARGEST_CAPACITY = 1 << 20 };

struct stack_table_entry {
    uint64_t address;
    uint32_t parent;
    uint32_t node; /* NODE_ROOT in a free entry */
};

static struct stack_table_entry *probe(const struct stack_table *table, uint32_t parent,
                                       uint64_t address)
{
    size_t mask = table->capacity - 1;
    for (size_t index = hash_number(hash_number(parent) + address);; index++) {
        struct stack_table_entry *entry = &table->entries[index & mask];
        if (entry->node == NODE_ROOT || (entry->address == address && entry->parent == parent))
            return entry;
    }
}

static void grow(struct stack_table *table)
{
    struct stack_table larger = {.capacity = MAX(table->capacity * 2, FIRST_CAPACITY)};
    if (larger.capacity <= LARGEST_CAPACITY)
        larger.entries =
            system_map(larger.capacity * sizeof *larger.entries, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    for (size_t i = 0; larger.entries && i < table->capacity; i++) {
        const struct stack_table_entry *entry = &table->entries[i];
        if (entry->node != NODE_ROOT)
            *probe(&larger, entry->parent, entry->address) = *entry;
    }
    larger.count = table->count;
    stack_table_clear(table);
    if (larger.entries)
        *table = larger;
}

static uint32_t intern_frame(struct stack_table *table, struct stream *stream, uint64_t time_ns,
                             uint32_t parent, uint64_t address)
{
    if (table->count * 2 >= table->capacity)
        grow(table);
    if (!table->entries)
        return stream_write_frame(stream, time_ns, parent, address);
    struct stack_table_entry *entry = probe(table, parent, address);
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
        node = intern_frame(table, stream, time_ns, node, addresses[count]);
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
