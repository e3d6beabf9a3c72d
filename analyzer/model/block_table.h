/* The live heap blocks of one process, by address. Zeroed is empty.
 *
 * Programs allocate and release neighbours together, so neighbours get nearby buckets. A bucket
 * holds only the number of an entry, and a new block takes the entry that was freed last, so most
 * of what is touched is in the processor's cache. */
#pragma once

#include "common/array.h"
#include "common/table.h"

struct live_block {
    uint64_t address; /* 0 in a free entry */
    uint64_t size, time_ns;
    uint32_t path, thread;
};

struct block_table {
    uint32_t *buckets;
    size_t bucket_count;
    ARRAY(struct live_block) entries; /* the first is not used */
    ARRAY(uint32_t) successors;       /* by entry: the next of its bucket, or 0 */
    ARRAY(uint32_t) free_entries;     /* with room for them all */
};

/* The shifted terms spread out blocks that lie a large power of two apart. */
static inline uint32_t block_table_hash(uint64_t address)
{
    return (address >> 5) + (address >> 13) + (address >> 21) + hash_number(address >> 26);
}

static inline uint32_t *block_table_bucket(const struct block_table *table, uint32_t hash)
{
    return &table->buckets[hash & (table->bucket_count - 1)];
}

/* The link that holds the number of the entry with `address`, or the 0 that ends its bucket. */
static inline uint32_t *block_table_link(const struct block_table *table, uint64_t address,
                                         uint32_t hash)
{
    uint32_t *link = block_table_bucket(table, hash);
    while (*link && table->entries.items[*link].address != address)
        link = &table->successors.items[*link];
    return link;
}

/* Makes room for `count` insertions. It must precede any use of the functions below. */
void block_table_reserve(struct block_table *table, size_t count);

/* The entry of `address`, which is not 0. The caller fills it, if `*is_new`. */
static inline struct live_block *block_table_insert(struct block_table *table, uint64_t address,
                                                    uint32_t hash, bool *is_new)
{
    uint32_t *link = block_table_link(table, address, hash);
    *is_new = !*link;
    if (LIKELY(*is_new))
        *link = table->free_entries.items[--table->free_entries.count];
    return &table->entries.items[*link];
}

/* Removes the entry of `address` and returns it, or NULL. Its members other than `address` are
 * valid until the next insertion. */
static inline const struct live_block *block_table_remove(struct block_table *table,
                                                          uint64_t address, uint32_t hash)
{
    uint32_t *link = block_table_link(table, address, hash), number = *link;
    if (!number)
        return NULL;
    *link = table->successors.items[number];
    table->successors.items[number] = 0;
    table->free_entries.items[table->free_entries.count++] = number;
    table->entries.items[number].address = 0;
    return &table->entries.items[number];
}

/* Gives back the room of blocks that are gone. */
void block_table_shrink(struct block_table *table);
void block_table_deinit(struct block_table *table);

#define BLOCK_TABLE_FOREACH(item, table)                                                           \
    ARRAY_FOREACH(item, &(table)->entries)                                                         \
        if (item->address)
