/* Typed growing arrays. A zeroed one is empty; growing moves the items.
 *
 *     ARRAY(struct row) rows = {0};       or, to name the type:  typedef ARRAY(int) int_array;
 *     ARRAY_PUSH(&rows, (struct row){.name = name});
 *     ARRAY_FOREACH(row, &rows) use(row->name);
 *     ARRAY_DEINIT(&rows);
 */
#pragma once

#include "common/memory.h"

#include <string.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = MAX(wanted, MAX(*capacity * 2, 4));
    return memory_resize(items, *capacity, item_size);
}

/* Makes room for `wanted` items in all. */
#define ARRAY_RESERVE(array, wanted)                                                               \
    ((array)->items =                                                                              \
         array_reserve((array)->items, &(array)->capacity, (wanted), sizeof *(array)->items))

/* Appends an item and yields its address. */
#define ARRAY_PUSH(array, ...)                                                                     \
    ({                                                                                             \
        __auto_type push_array = (array);                                                          \
        __typeof__(*push_array->items) push_item = (__VA_ARGS__);                                  \
        ARRAY_RESERVE(push_array, push_array->count + 1);                                          \
        push_array->items[push_array->count] = push_item;                                          \
        &push_array->items[push_array->count++];                                                   \
    })

/* Sets the count; new items are zeroed. */
#define ARRAY_RESIZE(array, new_count)                                                             \
    do {                                                                                           \
        size_t resize_count = (new_count);                                                         \
        ARRAY_RESERVE(array, resize_count);                                                        \
        if (resize_count > (array)->count)                                                         \
            memset((array)->items + (array)->count, 0,                                             \
                   (resize_count - (array)->count) * sizeof *(array)->items);                      \
        (array)->count = resize_count;                                                             \
    } while (0)

/* Yields the address of an item, after adding zeroed items up to it if the array is too short. */
#define ARRAY_EXTEND_TO(array, index)                                                              \
    ({                                                                                             \
        size_t extend_index = (index);                                                             \
        if (extend_index >= (array)->count)                                                        \
            ARRAY_RESIZE(array, extend_index + 1);                                                 \
        &(array)->items[extend_index];                                                             \
    })

/* Removes one item and keeps the order of the rest. */
#define ARRAY_REMOVE(array, index)                                                                 \
    do {                                                                                           \
        size_t remove_index = (index);                                                             \
        memmove((array)->items + remove_index, (array)->items + remove_index + 1,                  \
                (--(array)->count - remove_index) * sizeof *(array)->items);                       \
    } while (0)

/* Removes each `item`, a pointer, for which `condition` holds, and keeps the order of the rest. */
#define ARRAY_REMOVE_IF(item, array, condition)                                                    \
    do {                                                                                           \
        for (size_t item##_index = (array)->count; item##_index-- > 0;) {                          \
            __auto_type item = &(array)->items[item##_index];                                      \
            if (condition)                                                                         \
                ARRAY_REMOVE(array, item##_index);                                                 \
        }                                                                                          \
    } while (0)

#define ARRAY_LAST(array) (&(array)->items[(array)->count - 1])

#define ARRAY_SORT(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)       \
                    : (void)0)

/* bsearch() in a sorted array. */
#define ARRAY_SEARCH(array, key, compare)                                                          \
    ((array)->count                                                                                \
         ? bsearch(key, (array)->items, (array)->count, sizeof *(array)->items, compare)           \
         : NULL)

/* The first `index` below `count` for which `is_before` is false, or else `count`, found by binary
 * search. `is_before` must be false for all later indexes too. */
#define PARTITION_POINT(index, count, is_before)                                                   \
    ({                                                                                             \
        size_t partition_low = 0, partition_high = (count);                                        \
        while (partition_low < partition_high) {                                                   \
            size_t index = partition_low + (partition_high - partition_low) / 2;                   \
            if (is_before)                                                                         \
                partition_low = (index) + 1;                                                       \
            else                                                                                   \
                partition_high = index;                                                            \
        }                                                                                          \
        partition_low;                                                                             \
    })

/* Declares `item` as a pointer to each item in turn. The array must not grow meanwhile. */
#define ARRAY_FOREACH(item, array)                                                                 \
    for (__typeof__(&*(array)->items) item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)

#define ARRAY_DEINIT(array) (free((array)->items), memset((array), 0, sizeof *(array)))

/* Releases the items at the end of the scope: `AUTO_ARRAY ARRAY(int) numbers = {0};` */
#define AUTO_ARRAY AUTO_FREE

/* An array that owns its strings. */
typedef ARRAY(char *) string_array;

static inline void string_array_deinit(string_array *strings)
{
    ARRAY_FOREACH(string, strings)
        free(*string);
    ARRAY_DEINIT(strings);
}

/* The result that qsort wants, for any two numbers. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
