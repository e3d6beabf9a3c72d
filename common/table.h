/* An open-addressed map between 64-bit numbers, for hot paths. A zeroed table is empty.
 * Any key but TABLE_NO_KEY may be used. Insertion and removal move the entries. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TABLE_NO_KEY UINT64_MAX

struct table_entry {
    uint64_t key, value;
};

struct table {
    struct table_entry *entries;
    size_t count, capacity;
};

static inline uint64_t hash_number(uint64_t number)
{
    number *= 0x9e3779b97f4a7c15U;
    return number ^ number >> 32;
}

/* The entry that holds `key`, or the free one where it belongs. The table must have entries. */
static inline struct table_entry *table_probe(const struct table *table, uint64_t key)
{
    size_t mask = table->capacity - 1, index = hash_number(key) & mask;
    while (table->entries[index].key != key && table->entries[index].key != TABLE_NO_KEY)
        index = (index + 1) & mask;
    return &table->entries[index];
}

/* The address of the key's value, or NULL. */
static inline uint64_t *table_find(const struct table *table, uint64_t key)
{
    if (!table->count)
        return NULL;
    struct table_entry *entry = table_probe(table, key);
    return entry->key == TABLE_NO_KEY ? NULL : &entry->value;
}

void table_grow(struct table *table);

/* The address of the key's value, which is 0 if the key is new. */
static inline uint64_t *table_insert(struct table *table, uint64_t key)
{
    if (table->count * 2 >= table->capacity)
        table_grow(table);
    struct table_entry *entry = table_probe(table, key);
    if (entry->key == TABLE_NO_KEY) {
        *entry = (struct table_entry){.key = key};
        table->count++;
    }
    return &entry->value;
}

/* Returns whether the key was there. `value` may be NULL. */
bool table_remove(struct table *table, uint64_t key, uint64_t *value);
void table_deinit(struct table *table);

#define TABLE_FOREACH(entry, table)                                                                \
    for (struct table_entry *entry = (table)->entries;                                             \
         entry && entry < (table)->entries + (table)->capacity; entry++)                           \
        if (entry->key == TABLE_NO_KEY) {                                                          \
        } else
