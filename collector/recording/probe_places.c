#include "collector/recording/probe_places.h"

#include "common/arch/arch.h"
#include "common/array.h"
#include "common/table.h"

#include <pthread.h>

struct probe_rows {
    uint64_t base;
    size_t size, count;
    struct probe_row *items;
};

struct probe_place {
    pid_t pid;
    uint64_t start, bias;
    const struct probe_rows *rows;
    size_t older; /* the number, from 1, of the place before it on the same page; or 0 */
};

struct probe_places {
    pthread_mutex_t lock;
    ARRAY(struct probe_rows *) rows;
    ARRAY(struct probe_place) all; /* one for each page of the code */
    struct table newest;           /* by page: a number in `all` */
};

struct probe_places *probe_places_create(void)
{
    struct probe_places *places = memory_allocate(sizeof *places);
    pthread_mutex_init(&places->lock, NULL);
    return places;
}

void probe_places_destroy(struct probe_places *places)
{
    if (!places)
        return;
    ARRAY_FOREACH(rows, &places->rows) {
        free((*rows)->items);
        free(*rows);
    }
    ARRAY_DEINIT(&places->rows);
    ARRAY_DEINIT(&places->all);
    table_deinit(&places->newest);
    free(places);
}

const struct probe_rows *probe_places_keep_rows(struct probe_places *places, uint64_t base,
                                                size_t size, const struct probe_row *rows,
                                                size_t count)
{
    struct probe_rows *kept = memory_allocate(sizeof *kept);
    *kept = (struct probe_rows){base, size, count, memory_copy(rows, count * sizeof *rows)};
    pthread_mutex_lock(&places->lock);
    ARRAY_PUSH(&places->rows, kept);
    pthread_mutex_unlock(&places->lock);
    return kept;
}

void probe_places_add(struct probe_places *places, pid_t pid, uint64_t start, uint64_t bias,
                      const struct probe_rows *rows)
{
    pthread_mutex_lock(&places->lock);
    for (uint64_t page = start / ARCH_SMALLEST_PAGE; page * ARCH_SMALLEST_PAGE < start + rows->size;
         page++) {
        uint64_t *newest = table_insert(&places->newest, page);
        ARRAY_PUSH(&places->all, (struct probe_place){pid, start, bias, rows, *newest});
        *newest = places->all.count;
    }
    pthread_mutex_unlock(&places->lock);
}

const struct probe_row *probe_places_find(struct probe_places *places, pid_t pid, uint64_t address,
                                          uint64_t *base)
{
    if (!places)
        return NULL;
    struct probe_place found = {0};
    pthread_mutex_lock(&places->lock);
    const uint64_t *newest = table_find(&places->newest, address / ARCH_SMALLEST_PAGE);
    for (size_t number = newest ? *newest : 0; number && !(found.rows && found.pid == pid);) {
        const struct probe_place *place = &places->all.items[number - 1];
        if (address - place->start < place->rows->size && (!found.rows || place->pid == pid))
            found = *place;
        number = place->older;
    }
    pthread_mutex_unlock(&places->lock);
    if (!found.rows)
        return NULL;
    *base = found.rows->base + found.bias;
    return probe_map_find(found.rows->items, found.rows->count, address - found.start);
}
