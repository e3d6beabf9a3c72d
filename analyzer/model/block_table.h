/* The live heap blocks of one process, by address. Zeroed is empty. */
#ifndef ANALYZER_MODEL_BLOCK_TABLE_H
#define ANALYZER_MODEL_BLOCK_TABLE_H

#include "analyzer/model/event.h"
#include "common/table.h"

#include <stddef.h>

struct block_table {
    struct block *slots; /* open-addressed; a free one has address 0 */
    size_t count, capacity;
};

/* Programs allocate and release neighbours together, so neighbours get nearby slots, which share
 * the processor's cache. */
static inline size_t block_table_home(const struct block_table *table, uint64_t address)
{
    return (hash_number(address >> 9) + (address >> 5 & 15)) & (table->capacity - 1);
}

/* GCC drops a call of a function that only prefetches, unless it is inlined first. */
#define PREFETCHER static inline __attribute__((always_inline))

PREFETCHER void block_table_prefetch(const struct block_table *table, uint64_t address)
{
    if (!table->slots)
        return;
    size_t home = block_table_home(table, address);
    __builtin_prefetch(&table->slots[home]);
    __builtin_prefetch(&table->slots[(home + 2) & (table->capacity - 1)]);
}

/* Adds a block whose address is not 0. If one was there already, returns true and it. */
bool block_table_add(struct block_table *table, const struct block *block, struct block *replaced);
bool block_table_remove(struct block_table *table, uint64_t address, struct block *removed);
/* Gives back the room of blocks that are gone. */
void block_table_shrink(struct block_table *table);
void block_table_deinit(struct block_table *table);

#define BLOCK_TABLE_FOREACH(item, table)                                                           \
    for (struct block *item = (table)->slots; item && item < (table)->slots + (table)->capacity;   \
         item++)                                                                                   \
        if (item->address)

#endif
