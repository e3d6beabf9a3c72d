/* Walks tuples, lists, sets and dictionaries. */
#include "debugger/python/python_objects.h"

enum {
    WORD = 8,
    LONGEST_GAP = 1 << 22, /* empty entries in a row, after which a table counts as damaged */
};

#define MOST_ITEMS (UINT64_C(1) << 40)

/* Finds the entries, each of which ends with a key and a value, behind the table of indexes. */
static void open_keys(struct python_heap *heap, uint64_t keys, struct python_items *items)
{
    enum { OLD_SIZE = 8, OLD_COUNT = 32, OLD_INDEXES = 40 };
    enum { LOG2_INDEX_BYTES = 9, KIND = 10, COUNT = 24, INDEXES = 32 };
    items->kind = PYTHON_DICT;
    items->entry_size = 3 * WORD;
    if (heap->interpreter->minor == 10) {
        uint64_t size = python_heap_word(heap, keys + OLD_SIZE);
        uint64_t width = size <= UINT8_MAX    ? 1
                         : size <= UINT16_MAX ? 2
                         : size <= UINT32_MAX ? 4
                                              : 8;
        items->entries = keys + OLD_INDEXES + size * width;
        items->entry_count = python_heap_word(heap, keys + OLD_COUNT);
        return;
    }
    items->entries =
        keys + INDEXES + (UINT64_C(1) << python_heap_number(heap, keys + LOG2_INDEX_BYTES, 1) % 64);
    items->entry_count = python_heap_word(heap, keys + COUNT);
    if (python_heap_number(heap, keys + KIND, 1) != 0) /* all keys are strings, which hold hashes */
        items->entry_size = 2 * WORD;
}

/* From 3.11 an array of bytes gives the order of the values. It lies before them, in reverse, up to
 * 3.12, and then behind them. */
bool python_items_open_shared(struct python_heap *heap, uint64_t keys, uint64_t values,
                              struct python_items *items)
{
    *items = (struct python_items){.values = values};
    open_keys(heap, keys, items);
    if (heap->interpreter->minor >= 13) {
        items->values = values + WORD;
        items->order = items->values + WORD * python_heap_number(heap, values, 1);
        items->order_step = 1;
        items->count = python_heap_number(heap, values + 1, 1);
    } else if (heap->interpreter->minor >= 11) {
        items->order = values - 3;
        items->order_step = -1;
        items->count = python_heap_number(heap, values - 2, 1);
    }
    return keys && items->count <= items->entry_count;
}

bool python_items_open(struct python_heap *heap, const struct python_object *object,
                       struct python_items *items)
{
    const struct python_offsets *offsets = &heap->offsets;
    uint64_t address = object->address, count = python_heap_word(heap, address + offsets->body);
    *items = (struct python_items){.kind = object->kind, .entry_count = count, .entry_size = WORD};
    if (object->kind == PYTHON_TUPLE) {
        items->entries = address + offsets->tuple_items;
    } else if (object->kind == PYTHON_LIST) {
        items->entries = python_heap_word(heap, address + offsets->list_items);
        if (count > python_heap_word(heap, address + offsets->list_items + WORD)) /* its capacity */
            return false;
    } else if (object->kind == PYTHON_SET) {
        count = python_heap_word(heap, address + offsets->set_count);
        items->entries = python_heap_word(heap, address + offsets->set_table);
        items->entry_count = python_heap_word(heap, address + offsets->set_mask) + 1;
        items->entry_size = 2 * WORD;
    } else if (object->kind == PYTHON_DICT) {
        uint64_t keys = python_heap_word(heap, address + offsets->dictionary_keys);
        uint64_t values = python_heap_word(heap, address + offsets->dictionary_values);
        if (!values)
            open_keys(heap, keys, items);
        else if (!python_items_open_shared(heap, keys, values, items))
            return false;
    } else {
        return false;
    }
    items->count = count;
    return count <= items->entry_count && items->entry_count < MOST_ITEMS;
}

bool python_items_open_at(struct python_heap *heap, uint64_t address, enum python_kind kind,
                          struct python_items *items)
{
    struct python_object object;
    return python_object_read(heap, address, &object) && object.kind == kind &&
           python_items_open(heap, &object, items);
}

/* `*value` is 0 for an entry that is empty. */
static bool read_entry(struct python_heap *heap, const struct python_items *items, uint64_t index,
                       uint64_t *key, uint64_t *value)
{
    uint64_t words[2] = {0};
    size_t size = MIN(items->entry_size, sizeof words);
    if (items->order)
        index = python_heap_number(heap, items->order + index * (uint64_t)items->order_step, 1);
    if (index >= items->entry_count ||
        !python_read(&heap->memory.reader, items->entries + (index + 1) * items->entry_size - size,
                     words, size))
        return false;
    *key = items->kind == PYTHON_DICT ? words[0] : 0;
    if (items->kind == PYTHON_DICT)
        *value = items->values ? python_heap_word(heap, items->values + index * WORD) : words[1];
    else /* a hash of -1 marks a set's deleted entry */
        *value = items->kind == PYTHON_SET && words[1] == UINT64_MAX ? 0 : words[0];
    return true;
}

static bool has_gaps(const struct python_items *items)
{
    return items->kind == PYTHON_DICT || items->kind == PYTHON_SET;
}

bool python_items_next(struct python_heap *heap, struct python_items *items, uint64_t *key,
                       uint64_t *value)
{
    for (unsigned gap = 0; items->taken < items->count && gap < LONGEST_GAP; gap++) {
        if (!read_entry(heap, items, items->next_entry++, key, value))
            return false;
        if (*value || !has_gaps(items)) {
            items->taken++;
            return true;
        }
    }
    return false;
}

bool python_items_skip_to(struct python_heap *heap, struct python_items *items, uint64_t index)
{
    uint64_t key, value;
    if (index < items->taken)
        items->taken = items->next_entry = 0;
    if (!has_gaps(items) || items->count == items->entry_count)
        items->taken = items->next_entry = index;
    while (items->taken < index)
        if (!python_items_next(heap, items, &key, &value))
            return false;
    return true;
}
