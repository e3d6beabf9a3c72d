#include "debugger/process/module.h"

#include "common/file.h"
#include "common/os/mapped_file.h"
#include "common/symbols/loaded_image.h"
#include "common/symbols/symbols.h"
#include "common/text.h"
#include "debugger/process/core.h"
#include "debugger/process/process.h"

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           file_modified_ns(a) == file_modified_ns(b);
}

struct error *module_pool_open(struct module_pool *pool, const char *path,
                               const char *original_path, struct symbols **result)
{
    struct pooled_file opened = {0};
    if (stat(path, &opened.status) == 0) {
        ARRAY_FOREACH(file, &pool->files) {
            if (is_same_file(&file->status, &opened.status)) {
                *result = file->symbols;
                return NULL;
            }
        }
    }
    TRY(symbols_open_as(path, original_path, &opened.symbols));
    *result = ARRAY_PUSH(&pool->files, opened)->symbols;
    return NULL;
}

void module_pool_deinit(struct module_pool *pool)
{
    ARRAY_FOREACH(file, &pool->files)
        symbols_close(file->symbols);
    ARRAY_FOREACH(image, &pool->images)
        symbols_close(*image);
    ARRAY_DEINIT(&pool->files);
    ARRAY_DEINIT(&pool->images);
}

struct module *module_create(struct process *process, const char *path)
{
    struct module *module = memory_allocate(sizeof *module);
    module->process = process;
    module->path = string_copy(path);
    module->name = basename(module->path);
    return module;
}

struct module *module_copy(struct process *process, const struct module *original)
{
    struct module *module = memory_copy(original, sizeof *original);
    module->next = NULL;
    module->call_sites = (struct table){0};
    module->process = process;
    module->path = string_copy(original->path);
    module->name = basename(module->path);
    return module;
}

void module_destroy(struct module *module)
{
    TABLE_FOREACH(entry, &module->call_sites)
        free((void *)(uintptr_t)entry->value);
    table_deinit(&module->call_sites);
    free(module->path);
    free(module);
}

static struct error *open_from_memory(struct module *module, struct symbols **result)
{
    size_t size = module->header_end - module->start;
    AUTO_FREE void *image = memory_allocate(size);
    TRY(process_read(module->process, module->start, image, size));
    TRY(symbols_open_memory(module->path, image, size, result));
    ARRAY_PUSH(&module->process->host->pool.images, *result);
    return NULL;
}

static struct error *open_mapped_file(struct module *module, struct symbols **result)
{
    struct module_pool *pool = &module->process->host->pool;
    pid_t tid = process_live_tid(module->process);
    struct process_mapping mapping = {.start = module->start,
                                      .end = module->header_end,
                                      .inode = module->inode,
                                      .deleted = module->deleted,
                                      .path = module->path};
    AUTO_FREE char *path = module == module->process->modules ? string_format("/proc/%d/exe", tid)
                                                              : mapped_file_find(tid, &mapping);
    if (path)
        return module_pool_open(pool, path, module->path, result);
    TRY(symbols_open_loaded(tid, &mapping, module->path, result));
    ARRAY_PUSH(&pool->images, *result);
    if (symbols_have_only_exports(*result))
        process_warn(module->process, error_format("%s: " SYMBOLS_ONLY_EXPORTS, module->name));
    return NULL;
}

static struct error *open_symbols(struct module *module, struct symbols **result)
{
    struct process *process = module->process;
    if (module->path[0] == '[')
        return open_from_memory(module, result);
    if (process->kind == PROCESS_CORE)
        return core_open_module(module, result);
    return open_mapped_file(module, result);
}

struct symbols *module_symbols(struct module *module)
{
    if (!module)
        return NULL;
    if (module->opened)
        return module->symbols;
    module->opened = true;
    struct symbols *symbols;
    struct error *error = open_symbols(module, &symbols);
    module->symbols = error ? NULL : symbols;
    process_warn(module->process, error_prefix(error, "no names for %s", module->name));
    return module->symbols;
}

struct symbols *module_searchable_symbols(struct module *module)
{
    return module->is_hidden ? NULL : module_symbols(module);
}

bool module_is_system(const struct module *module)
{
    return module != module->process->modules && path_is_among_system_libraries(module->path);
}

bool module_is_c_library(const struct module *module)
{
    return module &&
           (text_starts_with(module->name, "libc.so") || text_starts_with(module->name, "libc-2."));
}
