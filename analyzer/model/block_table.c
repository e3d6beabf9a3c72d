#include "analyzer/model/block_table.h"

#include "common/memory.h"
#include "common/units.h"

#include <sys/mman.h>

enum { LEAST_SLOTS = 16 };

static struct block *probe(const struct block_table *table, uint64_t address)
{
    size_t index = block_table_home(table, address);
    while (table->slots[index].address != address && table->slots[index].address)
        index = (index + 1) & (table->capacity - 1);
    return &table->slots[index];
}

/* Slots are hit at random, and with small pages most hits would also miss the TLB. */
static struct block *allocate_slots(size_t count)
{
    const uintptr_t huge_page = 2 * MEGABYTE;
    struct block *slots = memory_allocate_array(count, sizeof *slots);
    uintptr_t start = roundup((uintptr_t)slots, huge_page), end = (uintptr_t)(slots + count);
    if (start + huge_page <= end)
        madvise((void *)start, (end - start) / huge_page * huge_page, MADV_HUGEPAGE);
    return slots;
}

static void resize(struct block_table *table, size_t capacity)
{
    struct block_table old = *table;
    table->capacity = capacity;
    table->slots = allocate_slots(table->capacity);
    BLOCK_TABLE_FOREACH(block, &old)
    *probe(table, block->address) = *block;
    free(old.slots);
}

bool block_table_add(struct block_table *table, const struct block *block, struct block *replaced)
{
    if (UNLIKELY(table->count * 2 >= table->capacity))
        resize(table, MAX(table->capacity * 2, LEAST_SLOTS));
    struct block *slot = probe(table, block->address);
    bool was_there = slot->address;
    if (UNLIKELY(was_there))
        *replaced = *slot;
    else
        table->count++;
    *slot = *block;
    return was_there;
}

bool block_table_remove(struct block_table *table, uint64_t address, struct block *removed)
{
    struct block *slot = table->count ? probe(table, address) : NULL;
    if (!slot || !slot->address)
        return false;
    *removed = *slot;
    table->count--;
    /* Moves back each later block that the hole would cut off from its home. */
    size_t mask = table->capacity - 1, hole = slot - table->slots;
    for (size_t next = (hole + 1) & mask; table->slots[next].address; next = (next + 1) & mask) {
        size_t home = block_table_home(table, table->slots[next].address);
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            table->slots[hole] = table->slots[next];
            hole = next;
        }
    }
    table->slots[hole].address = 0;
    return true;
}

void block_table_shrink(struct block_table *table)
{
    size_t capacity = LEAST_SLOTS;
    while (capacity <= table->count * 2)
        capacity *= 2;
    if (capacity < table->capacity)
        resize(table, capacity);
}

void block_table_deinit(struct block_table *table)
{
    free(table->slots);
    *table = (struct block_table){0};
}
