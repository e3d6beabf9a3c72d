#include "debugger/natvis/natvis_tree.h"

static void destroy_file(struct natvis_file *file)
{
    arena_deinit(&file->memory);
    ARRAY_DEINIT(&file->patterns);
    string_array_deinit(&file->names);
    string_array_deinit(&file->problems);
    free(file->path);
    free(file->real_path);
    free(file);
}

void natvis_library_deinit(struct natvis_library *library)
{
    ARRAY_FOREACH(file, &library->files)
        destroy_file(*file);
    ARRAY_FOREACH(file, &library->retired)
        destroy_file(*file);
    ARRAY_DEINIT(&library->files);
    ARRAY_DEINIT(&library->retired);
    table_deinit(&library->warned);
}

static bool retire(struct natvis_library *library, const char *path, bool is_real)
{
    for (size_t i = 0; i < library->files.count; i++) {
        struct natvis_file *file = library->files.items[i];
        if (strcmp(is_real ? file->real_path : file->path, path) == 0) {
            ARRAY_PUSH(&library->retired, file);
            ARRAY_REMOVE(&library->files, i);
            library->version++;
            return true;
        }
    }
    return false;
}

struct error *natvis_load(struct natvis_library *library, const char *path,
                          struct natvis_summary *summary)
{
    struct natvis_file *file = memory_allocate(sizeof *file);
    file->path = string_copy(path);
    file->real_path = realpath(path, NULL) ?: string_copy(path);
    struct error *error = natvis_read(file);
    if (error) {
        destroy_file(file);
        return error;
    }
    natvis_check(file);
    retire(library, file->real_path, true);
    ARRAY_PUSH(&library->files, file);
    library->version++;
    *summary = natvis_summarize(file);
    return NULL;
}

struct error *natvis_unload(struct natvis_library *library, const char *path)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    if ((real_path && retire(library, real_path, true)) || retire(library, path, false))
        return NULL;
    return error_of_kind(ERROR_NOT_FOUND, "%s is not loaded; `natvis` lists the files", path);
}

struct natvis_summary natvis_summarize(const struct natvis_file *file)
{
    return (struct natvis_summary){file->path, &file->names, &file->problems};
}
