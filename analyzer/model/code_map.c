#include "analyzer/model/code_map.h"

#include "common/file.h"
#include "common/format/records.h"

#include <sys/stat.h>

void code_map_deinit(struct code_map *map)
{
    range_map_deinit(&map->functions);
    range_map_deinit(&map->lines);
}

void code_map_add_all(struct code_map *map, const struct code_map *from)
{
    range_map_add_all(&map->functions, &from->functions);
    range_map_add_all(&map->lines, &from->lines);
}

void code_map_load(struct code_map *map, uint64_t start, uint64_t size, const char *name,
                   const char *file)
{
    range_map_remove(&map->lines, start, start + size, NULL, NULL);
    range_map_add(&map->functions,
                  (struct mapped_range){start, start + size, {(uintptr_t)name, (uintptr_t)file}});
}

void code_map_set_line(struct code_map *map, uint64_t address, uint32_t line)
{
    const struct mapped_range *enclosing =
        range_map_find(&map->lines, address) ?: range_map_find(&map->functions, address);
    if (!enclosing)
        return;
    /* Rows may come in any order, so a new row must end where a later one starts. */
    struct mapped_range row = {address, enclosing->end, {line}};
    const struct mapped_range *later;
    while (row.end > address && (later = range_map_find(&map->lines, row.end - 1)) &&
           later->start > address)
        row.end = later->start;
    range_map_add(&map->lines, row);
}

void code_map_unload(struct code_map *map, uint64_t start)
{
    const struct mapped_range *function = range_map_find(&map->functions, start);
    if (!function)
        return;
    range_map_remove(&map->lines, function->start, function->end, NULL, NULL);
    range_map_remove(&map->functions, function->start, function->end, NULL, NULL);
}

bool code_map_find(const struct code_map *map, uint64_t address, struct code_place *place)
{
    const struct mapped_range *function = range_map_find(&map->functions, address);
    if (!function)
        return false;
    const struct mapped_range *row = range_map_find(&map->lines, address);
    *place = (struct code_place){.name = (const char *)function->data[0],
                                 .file = (const char *)function->data[1],
                                 .line = row ? row->data[0] : 0};
    return true;
}

static void load_perf_line(struct code_map *map, struct name_pool *names, char *line)
{
    char *size_text, *name;
    uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
    name += strspn(name, " \t");
    name[MIN(strcspn(name, "\r\n"), RECORD_TEXT_LIMIT)] = '\0';
    if (*name)
        code_map_load(map, start, size, name_pool_add(names, name), NULL);
}

bool code_map_read_perf_map(struct code_map *map, struct name_pool *names, const char *path,
                            int64_t written_after_s)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_mtime < written_after_s)
        return false;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file || fseeko(file, map->perf_map_bytes, SEEK_SET))
        return false;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    while ((length = getline(&line, &capacity, file)) > 0) {
        /* A line that is still being written is read again next time. */
        if (line[length - 1] == '\n')
            map->perf_map_bytes += length;
        load_perf_line(map, names, line);
    }
    return true;
}
