#include "analyzer/model/block_table.h"

enum { BUCKETS_PER_ENTRY = 4 }; /* at least */

static void rehash(struct block_table *table)
{
    table->bucket_count = MAX(table->bucket_count, 1);
    while (table->bucket_count < table->entries.count * BUCKETS_PER_ENTRY)
        table->bucket_count *= 2;
    table->buckets =
        memory_extend_array(table->buckets, 0, table->bucket_count, sizeof *table->buckets);
    BLOCK_TABLE_FOREACH(entry, table)
    {
        uint32_t number = entry - table->entries.items;
        uint32_t *bucket = block_table_bucket(table, block_table_hash(entry->address));
        table->successors.items[number] = *bucket;
        *bucket = number;
    }
}

void block_table_reserve(struct block_table *table, size_t count)
{
    if (table->buckets && table->free_entries.count >= count)
        return;
    size_t first = MAX(table->entries.count, 1), end = first + count;
    ARRAY_RESIZE(&table->entries, end);
    ARRAY_RESIZE(&table->successors, end);
    ARRAY_RESERVE(&table->free_entries, end);
    for (size_t number = end; number-- > first;)
        table->free_entries.items[table->free_entries.count++] = number;
    if (table->bucket_count < end * BUCKETS_PER_ENTRY)
        rehash(table);
}

void block_table_shrink(struct block_table *table)
{
    struct block_table kept = {0};
    bool is_new;
    BLOCK_TABLE_FOREACH(block, table)
    {
        block_table_reserve(&kept, 1);
        *block_table_insert(&kept, block->address, block_table_hash(block->address), &is_new) =
            *block;
    }
    block_table_deinit(table);
    *table = kept;
}

void block_table_deinit(struct block_table *table)
{
    free(table->buckets);
    free(table->entries.items);
    free(table->successors.items);
    free(table->free_entries.items);
    *table = (struct block_table){0};
}
