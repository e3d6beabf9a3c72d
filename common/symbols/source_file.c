#include "common/symbols/source_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/symbols/cache.h"
#include "common/text.h"
#include "common/units.h"

#define LARGEST_SOURCE_BYTES (256 * MEGABYTE)

struct loaded_source {
    struct source_file file;
    char *path;
    uint64_t modified_ns;
    string_array lines;
};

struct source_files {
    ARRAY(struct source_path_map) maps;
    string_array stores, folders;
    ARRAY(struct loaded_source *) loaded;
};

struct source_files *source_files_create(void)
{
    return memory_allocate(sizeof(struct source_files));
}

static void loaded_source_destroy(struct loaded_source *source)
{
    string_array_deinit(&source->lines);
    free(source->path);
    free(source);
}

void source_files_destroy(struct source_files *files)
{
    if (!files)
        return;
    ARRAY_FOREACH(map, &files->maps) {
        free(map->from);
        free(map->to);
    }
    ARRAY_FOREACH(source, &files->loaded)
        loaded_source_destroy(*source);
    ARRAY_DEINIT(&files->maps);
    ARRAY_DEINIT(&files->loaded);
    string_array_deinit(&files->stores);
    string_array_deinit(&files->folders);
    free(files);
}

static char *without_final_slashes(const char *folder)
{
    size_t length = strlen(folder);
    while (length > 1 && folder[length - 1] == '/')
        length--;
    return string_copy_part(folder, length);
}

bool source_files_unmap(struct source_files *files, const char *from)
{
    AUTO_FREE char *folder = without_final_slashes(from);
    for (size_t i = 0; i < files->maps.count; i++) {
        if (strcmp(files->maps.items[i].from, folder) != 0)
            continue;
        free(files->maps.items[i].from);
        free(files->maps.items[i].to);
        ARRAY_REMOVE(&files->maps, i);
        return true;
    }
    return false;
}

void source_files_map(struct source_files *files, const char *from, const char *to)
{
    source_files_unmap(files, from);
    ARRAY_PUSH(&files->maps,
               (struct source_path_map){without_final_slashes(from), without_final_slashes(to)});
}

size_t source_files_maps(const struct source_files *files, const struct source_path_map **maps)
{
    *maps = files->maps.items;
    return files->maps.count;
}

void source_files_add_folder(struct source_files *files, const char *folder)
{
    ARRAY_PUSH(&files->folders, string_copy(folder));
}

void source_files_forget_folders(struct source_files *files)
{
    string_array_deinit(&files->folders);
}

const char *source_files_folder(const struct source_files *files, size_t index)
{
    return index < files->folders.count ? ARRAY_LAST(&files->folders)[-(ptrdiff_t)index] : NULL;
}

void source_files_add_store(struct source_files *files, const char *store)
{
    ARRAY_PUSH(&files->stores, string_copy(store));
}

/* Where `map` sends `path`, or NULL. Relative paths are kept without "./", so "." covers them. */
static char *mapped_path(const struct source_path_map *map, const char *path)
{
    const char *from = map->from + (text_starts_with(map->from, "./") ? strlen("./") : 0);
    if (strcmp(from, ".") == 0 || strcmp(from, "/") == 0)
        return (path[0] == '/') == (from[0] == '/') ? path_join(map->to, path + (path[0] == '/'))
                                                    : NULL;
    if (!text_starts_with(path, from) || path[strlen(from)] != '/')
        return NULL;
    return path_join(map->to, path + strlen(from) + 1);
}

static char *search_folders(const struct source_files *files, const char *path)
{
    for (const char *tail = path; tail; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        for (size_t i = 0; i < files->folders.count; i++) {
            AUTO_FREE char *candidate = path_join(source_files_folder(files, i), tail);
            if (access(candidate, F_OK) == 0)
                return TAKE(candidate);
        }
    }
    return NULL;
}

char *source_files_locate(const struct source_files *files, const char *path)
{
    for (size_t i = files->maps.count; i > 0; i--) {
        AUTO_FREE char *candidate = mapped_path(&files->maps.items[i - 1], path);
        if (candidate && access(candidate, F_OK) == 0)
            return TAKE(candidate);
    }
    ARRAY_FOREACH(store, &files->stores) {
        AUTO_FREE char *candidate = symbols_cache_source_path(*store, path);
        if (candidate && access(candidate, F_OK) == 0)
            return TAKE(candidate);
    }
    char *found =
        files->folders.count && access(path, F_OK) != 0 ? search_folders(files, path) : NULL;
    return found ?: string_copy(path);
}

static struct error *load(struct source_files *files, const char *path, const struct stat *status,
                          const struct source_file **result)
{
    struct loaded_source *source = memory_allocate(sizeof *source);
    struct error *error = file_read_lines(path, LARGEST_SOURCE_BYTES, &source->lines);
    if (error) {
        loaded_source_destroy(source);
        return error;
    }
    source->path = string_copy(path);
    source->modified_ns = file_modified_ns(status);
    source->file = (struct source_file){
        .path = source->path,
        .lines = (const char *const *)source->lines.items,
        .line_count = (int)source->lines.count,
        .modified_s = status->st_mtime,
    };
    ARRAY_PUSH(&files->loaded, source);
    *result = &source->file;
    return NULL;
}

struct error *source_files_open(struct source_files *files, const char *path,
                                const struct source_file **result)
{
    AUTO_FREE char *found = source_files_locate(files, path);
    struct stat status;
    if (stat(found, &status) != 0)
        return error_format(
            "cannot read the source file %s: %s; if it has moved, use `pathmap FROM TO`", found,
            strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_format("cannot read the source file %s: it is not a regular file", found);
    ARRAY_FOREACH(source, &files->loaded) {
        if (strcmp((*source)->path, found) == 0 &&
            (*source)->modified_ns == file_modified_ns(&status)) {
            *result = &(*source)->file;
            return NULL;
        }
    }
    return load(files, found, &status, result);
}
