#include "libcollector/core/binding.h"

#include "libcollector/core/dynamic_tables.h"
#include "libcollector/core/library_hooks.h"
#include "libcollector/core/library_state.h"

#include <errno.h>
#include <string.h>
#include <sys/single_threaded.h>

extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

struct wrapper {
    const char *name;
    void *function;
    void **real;
    bool exported;
};

#define EXPORTED(name) {#name, (void *)wrap_##name, (void **)&library.real.name, true},
#define EXTRA(name) {#name, (void *)wrap_##name, (void **)&library.real.name, false},
static const struct wrapper wrappers[] = {WRAPPED_EXPORTS(EXPORTED) WRAPPED_EXTRAS(EXTRA)};

static void *choose_libc(void *libc, const char *name, void *current)
{
    void *function = dynamic_tables_function_address(libc, name);
    return function ? function : current;
}

void binding_rebind_own(dynamic_tables_rebinder *choose, void *context)
{
    struct dynamic_tables own;
    dynamic_tables_init(&own, (uintptr_t)&__ehdr_start, _DYNAMIC);
    /* elf_headers_read may call libc, which cannot be trusted yet. */
    own.headers.segments = (const Elf64_Phdr *)(own.bias + __ehdr_start.e_phoff);
    own.headers.segment_count = __ehdr_start.e_phnum;
    dynamic_tables_rebind(&own, choose, context);
}

/* Takes from one object the definitions that no earlier one had. */
static void take_definitions(const struct dynamic_tables *tables)
{
    bool is_allocator = !library.real.malloc && dynamic_tables_find_function(tables, "malloc");
    for (const struct wrapper *each = wrappers; each < wrappers + COUNT_OF(wrappers); each++)
        if (!*each->real && (each->exported || is_allocator))
            *each->real = dynamic_tables_function_address(tables, each->name);
    if (!library.real.sem_trywait)
        library.real.sem_trywait = dynamic_tables_function_address(tables, "sem_trywait");
    if (is_allocator)
        library.real.malloc_usable_size =
            dynamic_tables_function_address(tables, "malloc_usable_size");
}

static struct binding_range range_of(const struct dl_find_object *found)
{
    return (struct binding_range){(uintptr_t)found->dlfo_map_start, (uintptr_t)found->dlfo_map_end};
}

static void locate_objects(struct library_binding *binding)
{
    struct dl_find_object found;
    struct dynamic_tables tables;
    if (_dl_find_object(&library, &found) == 0) {
        binding->path = found.dlfo_link_map->l_name;
        binding->own = range_of(&found);
    }
    if (_dl_find_object((void *)library.real.malloc, &found) != 0)
        return;
    dynamic_tables_init(&tables, found.dlfo_link_map->l_addr, found.dlfo_link_map->l_ld);
    if (!dynamic_tables_is_libc(&tables))
        binding->allocator = range_of(&found);
}

/* The objects up to libc were loaded at start-up, so their part of the list never changes. */
void binding_resolve(void)
{
    struct library_binding *binding = &library.binding;
    struct link_map *first = _r_debug.r_map, *map;
    struct dynamic_tables tables;
    dynamic_tables_init(&tables, first->l_addr, first->l_ld);
    binding->executable_has_malloc = dynamic_tables_find_function(&tables, "malloc");
    for (const Elf64_Dyn *entry = first->l_ld; entry->d_tag != DT_NULL; entry++)
        binding->executable_has_libraries |= entry->d_tag == DT_NEEDED;
    for (map = first; !dynamic_tables_is_libc(&tables);
         dynamic_tables_init(&tables, map->l_addr, map->l_ld)) {
        map = map->l_next;
        if (map->l_ld == _DYNAMIC) {
            binding->preloaded = true;
            first = map;
        }
    }
    binding_rebind_own(choose_libc, &tables);
    while (first != map) {
        first = first->l_next;
        dynamic_tables_init(&tables, first->l_addr, first->l_ld);
        take_definitions(&tables);
    }
    locate_objects(binding);
}

static bool needs_rebinding(const struct wrapper *wrapper)
{
    return *wrapper->real && !(wrapper->exported && library.binding.preloaded);
}

/* A look-up that starts at libc passes over a preloaded library. A block that is released unseen
 * would look leaked, so the allocator is always redirected. */
static bool needs_redirecting(const struct wrapper *wrapper)
{
#define IS_WRAPPER_OF(name) || wrapper->real == (void **)&library.real.name
    return *wrapper->real && (library.binding.has_deep_binding || needs_rebinding(wrapper)
                                                                      WRAPPED_HEAP(IS_WRAPPER_OF));
}

/* Points the object's definitions of wrapped functions at the wrappers. That covers lazy binding,
 * dlsym and every object loaded later. */
static int redirect_definitions(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    struct dynamic_tables tables;
    dynamic_tables_from_info(&tables, info);
    for (const struct wrapper *each = wrappers; each < wrappers + COUNT_OF(wrappers); each++) {
        Elf64_Sym *symbol =
            needs_redirecting(each) ? dynamic_tables_find_function(&tables, each->name) : NULL;
        if (symbol && tables.bias + symbol->st_value == (uintptr_t)*each->real) {
            int error = dynamic_tables_redirect(&tables, symbol, each->function);
            if (error)
                return error;
        }
    }
    return 0;
}

/* Only a slot that holds the real function changes, so other versions of a symbol are left. */
static void *choose_wrapper(UNUSED void *context, const char *name, void *current)
{
    if (!current && strcmp(name, "cdbx_collector_api") == 0)
        return (void *)api_serve;
    for (const struct wrapper *each = wrappers; each < wrappers + COUNT_OF(wrappers); each++)
        if (*each->real == current && needs_rebinding(each) && strcmp(each->name, name) == 0)
            return each->function;
    return current;
}

static int rebind_references(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    struct dynamic_tables tables;
    if (!dynamic_tables_of_loaded(&tables, info))
        return 0;
    return dynamic_tables_rebind(&tables, choose_wrapper, NULL);
}

static bool anything_to_rebind(void)
{
    for (const struct wrapper *each = wrappers; each < wrappers + COUNT_OF(wrappers); each++)
        if (needs_rebinding(each))
            return true;
    return false;
}

int binding_install(void)
{
    struct library_binding *binding = &library.binding;
    if (binding->installed)
        return 0;
    int error = dl_iterate_phdr(redirect_definitions, NULL);
    if (anything_to_rebind()) {
        Dl_info unused;
        if (!__libc_single_threaded)
            dladdr(&library, &unused); /* waits for any dlopen that has seen the old definitions */
        if (!error)
            error = dl_iterate_phdr(rebind_references, NULL);
    }
    binding->installed = !error;
    return binding->preloaded ? 0 : error; /* the loader has bound the usual calls */
}

/* A plug-in that is opened with RTLD_DEEPBIND binds to libc's definitions, past a preloaded
 * library. Redirecting all of them copies libc's table of symbols, so it is done only for such a
 * plug-in. */
static __attribute__((noinline)) void prepare_to_load(Lmid_t namespace, int flags)
{
    struct library_binding *binding = &library.binding;
    int saved_errno = errno;
    library_mode();
    if (namespace != LM_ID_BASE && library.connection)
        library.control.losses.other_namespaces++;
    if ((flags & RTLD_DEEPBIND) && binding->preloaded) {
        binding->has_deep_binding = true;
        dl_iterate_phdr(redirect_definitions, NULL);
    }
    if (library.connection)
        HOOKS_CALL(load);
    errno = saved_errno;
}

/* These two must end in tail calls: the loader searches the RUNPATH of the object that it is to
 * return to. */
void *wrap_dlopen(const char *path, int flags)
{
    prepare_to_load(LM_ID_BASE, flags);
    return library.real.dlopen(path, flags);
}

void *wrap_dlmopen(Lmid_t namespace, const char *path, int flags)
{
    prepare_to_load(namespace, flags);
    return library.real.dlmopen(namespace, path, flags);
}

WRAPPED_EXPORT(dlopen)
WRAPPED_EXPORT(dlmopen)
