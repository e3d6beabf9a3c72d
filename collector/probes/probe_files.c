#include "collector/probes/probe_files.h"

#include "collector/probes/probe_object.h"
#include "collector/recording/preload.h"
#include "common/file.h"
#include "common/os/mapped_file.h"
#include "common/os/procfs.h"
#include "common/symbols/loaded_image.h"
#include "common/text.h"

#include <gelf.h>
#include <sys/stat.h>

/* A trial of a position-independent file's image pretends that the file lies here. */
#define TRIAL_BIAS (UINT64_C(1) << 40)

enum { TRIAL_ALIGNMENT = 64 << 10 };

static void add_warning(struct probe_files *files, const char *text)
{
    ARRAY_FOREACH(known, &files->warnings)
        if (strcmp(*known, text) == 0)
            return;
    ARRAY_PUSH(&files->warnings, string_copy(text));
}

static void make_plan(struct probe_files *files, struct probe_file *file)
{
    struct symbols *symbols = file->object.symbols;
    GElf_Ehdr header;
    bool is_fixed = gelf_getehdr(symbols_elf(symbols), &header) && header.e_type == ET_EXEC;
    struct probe_request trial = {.bias = is_fixed ? 0 : TRIAL_BIAS};
    uint64_t linked_base = roundup(symbols_facts(symbols)->image.end, TRIAL_ALIGNMENT);
    trial.base = trial.bias + linked_base;

    file->generation = files->generation;
    file->emitted_for = (struct probe_request){0};
    buffer_deinit(&file->image);
    probe_object_plan(&file->object);
    if (!probe_object_emit(&file->object, &trial, &file->image, &file->layout)) {
        file->layout = (struct probe_layout){0};
        probe_object_warn(&file->object, "%s is too large for probes", symbols_name(symbols));
    }
    if (file->layout.size)
        file->rows = probe_places_keep_rows(
            files->recording->probe_places, linked_base, file->layout.code_size,
            (const struct probe_row *)(file->image.bytes + file->layout.rows_offset),
            file->layout.row_count);
    ARRAY_FOREACH(warning, &file->object.warnings)
        add_warning(files, *warning);
}

static void open_file(struct probe_files *files, struct probe_file *file, pid_t pid,
                      const struct process_mapping *mapping, const char *way)
{
    struct probe_object *object = &file->object;
    AUTO_ERROR struct error *error =
        way ? symbols_open_as(way, file->path, &object->symbols)
            : symbols_open_loaded(pid, mapping, file->path, &object->symbols);
    if (error) {
        AUTO_FREE char *text = string_format("%s has no probes: %s", file->path, error->message);
        add_warning(files, text);
        return;
    }
    const char *name = symbols_facts(object->symbols)->soname ?: "";
    object->recording = files->recording;
    object->planner = probe_planner_create(object->symbols);
    object->is_loader = text_starts_with(name, "ld-linux");
    object->is_libc = text_starts_with(name, "libc.so");
}

static struct probe_file *find_mapped(struct probe_files *files, pid_t pid,
                                      const struct process_mapping *mapping, const char *way)
{
    struct stat status = {.st_ino = mapping->inode};
    if (text_starts_with(basename(mapping->path), "libcollector") ||
        (way && stat(way, &status) != 0))
        return NULL;
    struct probe_file *file = NULL;
    ARRAY_FOREACH(known, &files->all)
        if ((*known)->inode == status.st_ino && (*known)->device == status.st_dev &&
            (*known)->modified_ns == file_modified_ns(&status) &&
            strcmp((*known)->path, mapping->path) == 0)
            file = *known;
    if (!file) {
        file = *ARRAY_PUSH(&files->all, memory_allocate(sizeof *file));
        *file = (struct probe_file){.path = string_copy(mapping->path),
                                    .device = status.st_dev,
                                    .inode = status.st_ino,
                                    .modified_ns = file_modified_ns(&status)};
        open_file(files, file, pid, mapping, way);
    }
    if (file->object.symbols && file->generation != files->generation)
        make_plan(files, file);
    return file->object.symbols ? file : NULL;
}

struct probe_file *probe_files_find(struct probe_files *files, pid_t pid, uint64_t address,
                                    const char *path)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    pid_t tid = procfs_live_thread(pid);
    error_destroy(process_mappings_read(tid, &mappings));
    const struct process_mapping *mapping = process_mappings_find(&mappings, address);
    AUTO_FREE char *way = mapping ? mapped_file_find(tid, mapping) : realpath(path, NULL);
    if (!mapping && !way)
        return NULL;
    return find_mapped(files, tid, mapping ?: &(struct process_mapping){.path = way}, way);
}

void probe_files_plan_process(struct probe_files *files, pid_t pid)
{
    CLEANUP(process_mappings_deinit) struct process_mappings mappings = {0};
    pid_t tid = procfs_live_thread(pid);
    error_destroy(process_mappings_read(tid, &mappings));
    ARRAY_FOREACH(mapping, &mappings) {
        AUTO_FREE char *way =
            mapping->executable && *mapping->path == '/' ? mapped_file_find(tid, mapping) : NULL;
        if (way)
            find_mapped(files, tid, mapping, way);
    }
}

const char *probe_file_image(struct probe_file *file, const struct probe_request *request)
{
    const struct probe_request *last = &file->emitted_for;
    if (last->base == request->base && last->bias == request->bias &&
        memcmp(last->entries, request->entries, sizeof last->entries) == 0)
        return file->image.bytes;
    struct probe_layout layout;
    buffer_deinit(&file->image);
    file->emitted_for = (struct probe_request){0};
    if (!probe_object_emit(&file->object, request, &file->image, &layout) ||
        memcmp(&layout, &file->layout, sizeof layout) != 0)
        return NULL;
    file->emitted_for = *request;
    return file->image.bytes;
}

void probe_files_deinit(struct probe_files *files)
{
    ARRAY_FOREACH(each, &files->all) {
        struct probe_file *file = *each;
        probe_object_forget_plan(&file->object);
        probe_planner_destroy(file->object.planner);
        symbols_close(file->object.symbols);
        buffer_deinit(&file->image);
        free(file->path);
        free(file);
    }
    ARRAY_DEINIT(&files->all);
    string_array_deinit(&files->warnings);
}
