#include "analyzer/model/numbering.h"

#include "common/table.h"

static uint32_t *find_slot(const struct numbering *numbering, struct key key)
{
    size_t mask = numbering->slot_count - 1;
    size_t index = hash_number(key.first + hash_number(key.second + hash_number(key.third))) & mask;
    while (numbering->slots[index] &&
           memcmp(&numbering->keys.items[numbering->slots[index] - 1], &key, sizeof key) != 0)
        index = (index + 1) & mask;
    return &numbering->slots[index];
}

static void grow(struct numbering *numbering)
{
    free(numbering->slots);
    numbering->slot_count = MAX(numbering->slot_count * 2, 16);
    numbering->slots = memory_allocate_array(numbering->slot_count, sizeof *numbering->slots);
    for (size_t i = 0; i < numbering->keys.count; i++)
        *find_slot(numbering, numbering->keys.items[i]) = i + 1;
}

uint32_t numbering_get(struct numbering *numbering, struct key key)
{
    if (numbering->keys.count * 2 >= numbering->slot_count)
        grow(numbering);
    uint32_t *slot = find_slot(numbering, key);
    if (!*slot) {
        ARRAY_PUSH(&numbering->keys, key);
        *slot = numbering->keys.count;
    }
    return *slot - 1;
}

void numbering_deinit(struct numbering *numbering)
{
    free(numbering->keys.items);
    free(numbering->slots);
    *numbering = (struct numbering){0};
}
