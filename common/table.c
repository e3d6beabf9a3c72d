#include "common/table.h"

#include "common/memory.h"

#include <string.h>

void table_grow(struct table *table)
{
    struct table old = *table;
    table->capacity = MAX(old.capacity * 2, 16);
    table->entries = memory_resize(NULL, table->capacity, sizeof *table->entries);
    memset(table->entries, 0xff, table->capacity * sizeof *table->entries);
    TABLE_FOREACH(entry, &old)
        *table_probe(table, entry->key) = *entry;
    free(old.entries);
}

bool table_remove(struct table *table, uint64_t key, uint64_t *value)
{
    if (!table->count)
        return false;
    struct table_entry *entries = table->entries;
    size_t mask = table->capacity - 1, hole = table_probe(table, key) - entries;
    if (entries[hole].key == TABLE_NO_KEY)
        return false;
    if (value)
        *value = entries[hole].value;

    /* Moves into the hole each later entry that a search would otherwise no longer reach. */
    for (size_t next = (hole + 1) & mask; entries[next].key != TABLE_NO_KEY;
         next = (next + 1) & mask) {
        size_t distance = (next - hash_number(entries[next].key)) & mask;
        if (distance >= ((next - hole) & mask)) {
            entries[hole] = entries[next];
            hole = next;
        }
    }
    entries[hole].key = TABLE_NO_KEY;
    table->count--;
    return true;
}

void table_deinit(struct table *table)
{
    free(table->entries);
    *table = (struct table){0};
}
