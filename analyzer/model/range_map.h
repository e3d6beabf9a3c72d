/* Disjoint ranges of addresses, each with two words of data. Zeroed is empty. */
#pragma once

#include <stdint.h>

struct mapped_range {
    uint64_t start, end; /* `end` is not part of it */
    uint64_t data[2];
};

struct range_map {
    void *tree;
};

typedef void range_visitor(void *context, const struct mapped_range *range);

/* Replaces what it overlaps. Ignores an empty range. */
void range_map_add(struct range_map *map, struct mapped_range range);
/* Cuts [start, end) out. `visit`, unless NULL, sees each piece that goes. */
void range_map_remove(struct range_map *map, uint64_t start, uint64_t end, range_visitor *visit,
                      void *context);
/* The range that holds `address`, or NULL. Its data may be changed. */
struct mapped_range *range_map_find(const struct range_map *map, uint64_t address);
/* Visits the ranges in order of address. */
void range_map_each(const struct range_map *map, range_visitor *visit, void *context);
/* Adds each range of `from`. */
void range_map_add_all(struct range_map *map, const struct range_map *from);
void range_map_deinit(struct range_map *map);
