#include "analyzer/model/object_finder.h"

#include "common/file.h"
#include "common/symbols/addresses.h"
#include "common/symbols/cache.h"
#include "common/symbols/loaded_image.h"
#include "common/text.h"

#include <sys/stat.h>

void object_finder_init(struct object_finder *finder, struct stack_builder *builder)
{
    *finder = (struct object_finder){.builder = builder};
    ARRAY_PUSH(&finder->stores, NULL);
    numbering_get(&finder->objects, (struct key){0}); /* NO_OBJECT */
    ARRAY_PUSH(&finder->origins, (struct object_origin){.was_sought = true});
}

void object_finder_deinit(struct object_finder *finder)
{
    for (size_t i = 0; i < finder->origins.count; i++)
        if (!finder->origins.items[i].is_borrowed)
            symbols_close(finder->builder->stacks.objects.items[i].symbols);
    string_array_deinit(&finder->stores);
    string_array_deinit(&finder->problems);
    numbering_deinit(&finder->objects);
    ARRAY_DEINIT(&finder->origins);
}

void object_finder_add_store(struct object_finder *finder, const char *folder)
{
    *ARRAY_LAST(&finder->stores) = string_copy(folder);
    ARRAY_PUSH(&finder->stores, NULL);
}

/* The vDSO is the one loaded object without a file. */
static bool is_vdso(const char *path)
{
    return !strcmp(path, "[vdso]");
}

static bool is_system_library(const char *path)
{
    return is_vdso(path) || (path_is_among_system_libraries(path) && strstr(basename(path), ".so"));
}

static uint32_t add_object(struct object_finder *finder, struct key key, struct load_object object,
                           struct object_origin origin)
{
    uint32_t number = numbering_get(&finder->objects, key);
    if (number == finder->origins.count) {
        ARRAY_PUSH(&finder->origins, origin);
        ARRAY_PUSH(&finder->builder->stacks.objects, object);
    }
    return number;
}

uint32_t object_finder_add(struct object_finder *finder, const struct record_object_load *load,
                           const char *identity)
{
    struct name_pool *names = &finder->builder->names;
    struct load_object object = {.name = name_pool_add(names, basename(load->path)),
                                 .path = name_pool_add(names, load->path),
                                 .build_id = name_pool_add(names, load->build_id),
                                 .is_external = is_system_library(load->path)};
    struct object_origin origin = {.identity = object.build_id,
                                   .file_size = load->file_size,
                                   .file_modified_ns = load->file_modified_ns,
                                   .fingerprint = load->fingerprint};
    if (!*origin.identity && identity)
        origin.identity = name_pool_add(names, identity);
    struct key key = {(uintptr_t)object.path, origin.file_size + origin.fingerprint,
                      origin.file_modified_ns};
    if (*origin.identity)
        key = (struct key){0, (uintptr_t)origin.identity, (uintptr_t)object.name};
    return add_object(finder, key, object, origin);
}

uint32_t object_finder_add_fileless(struct object_finder *finder, const char *name,
                                    bool is_external)
{
    name = name_pool_add(&finder->builder->names, name);
    struct load_object object = {
        .name = name, .path = name, .build_id = "", .is_external = is_external};
    return add_object(finder, (struct key){.third = (uintptr_t)name}, object,
                      (struct object_origin){.was_sought = true});
}

uint32_t object_finder_add_python(struct object_finder *finder, const char *path)
{
    struct name_pool *names = &finder->builder->names;
    struct load_object object = {
        .name = name_pool_add(names, path[0] == '<' ? path : basename(path)),
        .path = name_pool_add(names, path),
        .build_id = "",
        .is_external = source_is_from_system(path) || text_starts_with(path, "<frozen ")};
    return add_object(finder, (struct key){.first = 1, .third = (uintptr_t)object.path}, object,
                      (struct object_origin){.was_sought = true});
}

/* This process's own vDSO serves, if the kernel is the same. */
static struct error *open_vdso(const char *name, const struct symbols_build_id *id,
                               struct symbols **result)
{
    TRY(symbols_open_vdso(name, result));
    if (symbols_build_id_equal(symbols_build_id(*result), id))
        return NULL;
    symbols_close(TAKE(*result));
    return error_format("it belongs to another kernel");
}

static struct error *open_object(const struct object_finder *finder, struct load_object *object,
                                 struct object_origin *origin)
{
    struct symbols_build_id id;
    if (!symbols_build_id_parse(origin->identity, &id))
        return error_format("its build ID in the experiment is damaged");
    if (id.size && finder->lend)
        object->symbols = finder->lend(finder->lender_context, &id);
    origin->is_borrowed = object->symbols;
    if (origin->is_borrowed)
        return NULL;
    struct stat status;
    if (!id.size && !stat(object->path, &status) &&
        ((uint64_t)status.st_size != origin->file_size ||
         file_modified_ns(&status) != origin->file_modified_ns))
        return error_format("%s has changed since the experiment", object->path);
    struct error *error = symbols_cache_open((const char *const *)finder->stores.items,
                                             object->path, &id, &object->symbols);
    if (!error && !id.size && origin->fingerprint &&
        symbols_fingerprint(object->symbols) != origin->fingerprint) {
        symbols_close(TAKE(object->symbols));
        return error_format("%s is not the file that was loaded", object->path);
    }
    if (!error || !is_vdso(object->path))
        return error;
    error_destroy(error);
    return open_vdso(object->name, &id, &object->symbols);
}

struct symbols *object_finder_symbols(struct object_finder *finder, uint32_t number)
{
    struct load_object *object = &finder->builder->stacks.objects.items[number];
    struct object_origin *origin = &finder->origins.items[number];
    if (!origin->was_sought) {
        origin->was_sought = true;
        AUTO_ERROR struct error *error = open_object(finder, object, origin);
        if (error)
            ARRAY_PUSH(&finder->problems, string_format("the functions of %s have no names: %s",
                                                        object->name, error->message));
        else if (!origin->is_borrowed)
            symbols_skip_locations(object->symbols);
        if (!error && symbols_have_only_exports(object->symbols))
            ARRAY_PUSH(&finder->problems, string_format("%s: " SYMBOLS_ONLY_EXPORTS, object->name));
    }
    return object->symbols;
}
