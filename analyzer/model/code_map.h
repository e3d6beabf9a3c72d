/* Functions that are in no file: generated code, and the kernel's. Zeroed is empty. */
#pragma once

#include "analyzer/model/range_map.h"
#include "common/name_pool.h"

#include <stdbool.h>

struct code_map {
    struct range_map functions; /* data: name and file */
    struct range_map lines;     /* data: line */
    uint64_t perf_map_bytes;    /* how much of the perf map has been read */
};

struct code_place {
    const char *name;
    const char *file; /* or NULL */
    uint32_t line;    /* or 0 */
};

void code_map_deinit(struct code_map *map);
void code_map_add_all(struct code_map *map, const struct code_map *from);

/* The strings must outlive the map. */
void code_map_load(struct code_map *map, uint64_t start, uint64_t size, const char *name,
                   const char *file);
/* The code from `address` to the end of its function, or to the next such call, is at `line`. */
void code_map_set_line(struct code_map *map, uint64_t address, uint32_t line);
void code_map_unload(struct code_map *map, uint64_t start);
bool code_map_find(const struct code_map *map, uint64_t address, struct code_place *place);

/* Loads the lines that the perf map at `path` has gained: "START SIZE NAME", in hexadecimal.
 * Returns false if there is no such file, or if it dates from before `written_after_s`. */
bool code_map_read_perf_map(struct code_map *map, struct name_pool *names, const char *path,
                            int64_t written_after_s);
