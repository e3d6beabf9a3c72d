/*
 * Telling source files of one name apart.
 */
#include "common/symbols/internal.h"

const char *symbols_distinct_tail(const char *path, const char *tail, const char *other)
{
    while (tail > path && strcmp(path, other) != 0 && symbols_path_matches(other, tail))
        for (tail--; tail > path && tail[-1] != '/';)
            tail--;
    return tail;
}

static int compare_base_names(const void *a, const void *b)
{
    return strcmp(basename(*(const char *const *)a), basename(*(const char *const *)b));
}

const char *symbols_file_label(struct symbols *symbols, const char *path)
{
    struct units *units = units_load(symbols);
    const char *name = basename(path), *tail = name;
    if (!units->paths.count) {
        ARRAY_FOREACH(unit, &units->list) {
            const char *own = dwarf_diename(&unit->skeleton);
            ARRAY_PUSH(&units->paths, own ? lines_path(symbols, &unit->skeleton, own) : "");
        }
        ARRAY_SORT(&units->paths, compare_base_names);
    }
    const char *const *paths = units->paths.items;
    for (size_t i = PARTITION_POINT(at, units->paths.count, strcmp(basename(paths[at]), name) < 0);
         i < units->paths.count && strcmp(basename(paths[i]), name) == 0; i++)
        tail = symbols_distinct_tail(path, tail, paths[i]);
    return tail;
}
