#include "analyzer/model/range_map.h"

#include "common/memory.h"

#include <search.h>

/* Ranges that overlap are equal, so a search finds any that overlaps its key. */
static int compare_ranges(const void *left_pointer, const void *right_pointer)
{
    const struct mapped_range *left = left_pointer, *right = right_pointer;
    return left->end <= right->start ? -1 : left->start >= right->end;
}

static struct mapped_range *find_overlap(const struct range_map *map, uint64_t start, uint64_t end)
{
    struct mapped_range key = {.start = start, .end = end};
    struct mapped_range **node = start < end ? tfind(&key, &map->tree, compare_ranges) : NULL;
    return node ? *node : NULL;
}

static void insert_part(struct range_map *map, struct mapped_range range, uint64_t start,
                        uint64_t end)
{
    range.start = start;
    range.end = end;
    if (start < end)
        tsearch(memory_copy(&range, sizeof range), &map->tree, compare_ranges);
}

void range_map_add(struct range_map *map, struct mapped_range range)
{
    range_map_remove(map, range.start, range.end, NULL, NULL);
    insert_part(map, range, range.start, range.end);
}

void range_map_remove(struct range_map *map, uint64_t start, uint64_t end, range_visitor *visit,
                      void *context)
{
    struct mapped_range *found;
    while ((found = find_overlap(map, start, end))) {
        struct mapped_range piece = *found;
        tdelete(found, &map->tree, compare_ranges);
        free(found);
        insert_part(map, piece, piece.start, start);
        insert_part(map, piece, end, piece.end);
        piece.start = MAX(piece.start, start);
        piece.end = MIN(piece.end, end);
        if (visit)
            visit(context, &piece);
    }
}

struct mapped_range *range_map_find(const struct range_map *map, uint64_t address)
{
    return find_overlap(map, address, address + 1);
}

struct range_walk {
    range_visitor *visit;
    void *context;
};

static void visit_node(const void *node, VISIT moment, void *walk_pointer)
{
    const struct range_walk *walk = walk_pointer;
    if (moment == postorder || moment == leaf)
        walk->visit(walk->context, *(const struct mapped_range *const *)node);
}

void range_map_each(const struct range_map *map, range_visitor *visit, void *context)
{
    twalk_r(map->tree, visit_node, &(struct range_walk){visit, context});
}

static void add_copy(void *map, const struct mapped_range *range)
{
    range_map_add(map, *range);
}

void range_map_add_all(struct range_map *map, const struct range_map *from)
{
    range_map_each(from, add_copy, map);
}

void range_map_deinit(struct range_map *map)
{
    tdestroy(map->tree, free);
    map->tree = NULL;
}
