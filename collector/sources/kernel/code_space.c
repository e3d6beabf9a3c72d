#include "collector/sources/kernel/code_space.h"

#include "common/file.h"
#include "common/os/mapped_file.h"
#include "common/os/namespaces.h"
#include "common/python/python_reader.h"
#include "common/symbols/loaded_image.h"

#include <sys/stat.h>

static struct error *open_mapped_file(struct code_file *file, pid_t pid,
                                      const struct process_mapping *mapping)
{
    AUTO_FREE char *path = mapped_file_find(pid, mapping);
    struct stat status;
    file->may_vanish = namespace_has_other_files(pid) ||
                       !path_is_among_system_libraries(file->path) ||
                       stat(file->path, &status) != 0 || status.st_ino != file->inode;
    if (!path || stat(path, &status) != 0)
        return symbols_open_loaded(pid, mapping, file->path, &file->symbols);
    file->size = (uint64_t)status.st_size;
    file->modified_ns = file_modified_ns(&status);
    return symbols_open_as(path, file->path, &file->symbols);
}

/* A file that is removed and built again often gets the same inode. */
static bool is_unchanged(const struct code_file *file, uint64_t generation)
{
    struct stat status;
    if (file->generation && generation && file->generation != generation)
        return false;
    return stat(file->path, &status) != 0 || status.st_ino != file->inode ||
           file_modified_ns(&status) == file->modified_ns;
}

static struct code_file *find_file(code_files *files, pid_t pid,
                                   const struct ring_mapping *reported)
{
    AUTO_FREE char *path = string_copy(reported->path);
    struct process_mapping *mapping =
        &(struct process_mapping){.start = reported->start,
                                  .end = reported->start + reported->size,
                                  .inode = reported->inode};
    process_mapping_take_path(mapping, path);
    bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
    if (!is_vdso && (mapping->path[0] != '/' || mapping->path[1] == '/'))
        return NULL;
    ARRAY_FOREACH(known, files)
        if ((*known)->inode == mapping->inode && strcmp((*known)->path, mapping->path) == 0 &&
            is_unchanged(*known, reported->generation))
            return *known;
    struct code_file *file = memory_allocate(sizeof *file);
    file->path = string_copy(mapping->path);
    file->inode = mapping->inode;
    file->generation = reported->generation;
    /* Its code is then shown by address. */
    error_destroy(is_vdso ? symbols_open_vdso(file->path, &file->symbols)
                          : open_mapped_file(file, pid, mapping));
    return *ARRAY_PUSH(files, file);
}

bool code_file_is_python(struct code_file *file)
{
    struct symbols_symbol symbol;
    if (file->contents == CODE_FILE_UNEXAMINED)
        file->contents = symbols_find_export(file->symbols, PYTHON_INTERPRETER_SYMBOL, &symbol)
                             ? CODE_FILE_PYTHON
                             : CODE_FILE_OTHER;
    return file->contents == CODE_FILE_PYTHON;
}

void code_files_deinit(code_files *files)
{
    ARRAY_FOREACH(file, files) {
        symbols_close((*file)->symbols);
        free((*file)->path);
        free(*file);
    }
    ARRAY_DEINIT(files);
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct code_mapping *mapping = item;
    return address < mapping->start ? -1 : address >= mapping->end;
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct code_mapping *)a)->start,
                   ((const struct code_mapping *)b)->start);
}

static const struct code_mapping *find_mapping(const struct code_space *code, uint64_t address)
{
    return ARRAY_SEARCH(&code->mappings, &address, compare_address);
}

/* The kernel reports no unmapping: old code is known to be gone only when new code covers it. */
static bool remove_overlapping(struct code_space *code, uint64_t start, uint64_t end)
{
    size_t count = code->mappings.count;
    ARRAY_REMOVE_IF(mapping, &code->mappings, mapping->start < end && start < mapping->end);
    if (count != code->mappings.count && code->space.cache)
        unwind_cache_forget(code->space.cache);
    return count != code->mappings.count;
}

struct code_space_change code_space_add(struct code_space *code, code_files *files, pid_t pid,
                                        const struct ring_mapping *mapping)
{
    struct code_mapping added = {
        .start = mapping->start, .end = mapping->start + mapping->size, .offset = mapping->offset};
    added.file = find_file(files, pid, mapping);
    bool is_object =
        added.file && added.file->symbols &&
        symbols_load_bias(added.file->symbols, added.start, mapping->offset, true, &added.bias);
    const struct code_mapping *known = find_mapping(code, added.start);
    /* A change of protection reports part of a mapping again. */
    if (known && known->file == added.file && added.end <= known->end &&
        (!is_object || known->bias == added.bias))
        return (struct code_space_change){0};
    struct code_space_change change = {.replaced_code =
                                           remove_overlapping(code, added.start, added.end)};
    if (!is_object)
        return change;
    size_t size;
    const char *image = elf_rawfile(symbols_elf(added.file->symbols), &size);
    added.has_tables = image && unwind_object_from_file(&added.tables, image, size, added.bias);
    ARRAY_PUSH(&code->mappings, added);
    ARRAY_SORT(&code->mappings, compare_starts);
    change.added = find_mapping(code, added.start);
    return change;
}

void code_space_inherit(struct code_space *code, const struct code_space *parent)
{
    ARRAY_FOREACH(mapping, &parent->mappings)
        ARRAY_PUSH(&code->mappings, *mapping);
}

void code_space_deinit(struct code_space *code)
{
    ARRAY_DEINIT(&code->mappings);
    free(code->space.cache);
    code->space = (struct unwind_space){0};
}

static bool find_tables(void *context, uint64_t address, struct unwind_object *object)
{
    const struct code_mapping *mapping = find_mapping(context, address);
    if (!mapping || !mapping->has_tables)
        return false;
    *object = mapping->tables;
    return true;
}

static const struct probe_row *find_probe(void *context, uint64_t address, uint64_t *base)
{
    const struct code_space *code = context;
    return find_mapping(code, address) ? NULL
                                       : probe_places_find(code->probes, code->pid, address, base);
}

const struct unwind_space *code_space_unwinder(struct code_space *code)
{
    if (!code->space.cache)
        code->space = (struct unwind_space){.cache = memory_allocate(sizeof *code->space.cache),
                                            .find_object = find_tables,
                                            .context = code,
                                            .find_probe = find_probe};
    return &code->space;
}

const uint8_t *code_space_bytes(const struct code_space *code, uint64_t address, size_t size)
{
    const struct code_mapping *mapping = find_mapping(code, address);
    size_t available = 0;
    const uint8_t *bytes =
        mapping ? symbols_bytes(mapping->file->symbols, address - mapping->bias, &available) : NULL;
    return available >= size ? bytes : NULL;
}
