#include "libcollector/binding.h"

#include "common/unwind/elf_headers.h"
#include "libcollector/api.h"
#include "libcollector/image.h"
#include "libcollector/library.h"

#include <string.h>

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
    void *function = image_function_address(libc, name);
    return function ? function : current;
}

static void bind_to_libc(struct image *libc)
{
    struct image own;
    image_init(&own, (uintptr_t)&__ehdr_start, _DYNAMIC);
    own.segments = (const Elf64_Phdr *)(own.bias + __ehdr_start.e_phoff);
    own.segment_count = __ehdr_start.e_phnum;
    image_rebind(&own, choose_libc, libc);
}

/* Takes from one object the definitions that no earlier one had. */
static void take_definitions(const struct image *image)
{
    bool is_allocator = !library.real.malloc && image_find_function(image, "malloc");
    for (const struct wrapper *each = wrappers; each < wrappers + COUNT_OF(wrappers); each++)
        if (!*each->real && (each->exported || is_allocator))
            *each->real = image_function_address(image, each->name);
    if (!library.real.sem_trywait)
        library.real.sem_trywait = image_function_address(image, "sem_trywait");
    if (is_allocator)
        library.real.malloc_usable_size = image_function_address(image, "malloc_usable_size");
}

static struct binding_range range_of(const struct dl_find_object *found)
{
    return (struct binding_range){(uintptr_t)found->dlfo_map_start, (uintptr_t)found->dlfo_map_end};
}

static void locate_objects(struct binding *binding)
{
    struct dl_find_object found;
    struct image image;
    if (_dl_find_object(&library, &found) == 0) {
        binding->path = found.dlfo_link_map->l_name;
        binding->own = range_of(&found);
    }
    if (_dl_find_object((void *)library.real.malloc, &found) != 0)
        return;
    image_init(&image, found.dlfo_link_map->l_addr, found.dlfo_link_map->l_ld);
    if (!image_is_libc(&image))
        binding->allocator = range_of(&found);
}

/* The objects up to libc were loaded at start-up, so their part of the list never changes. */
void binding_resolve(void)
{
    struct binding *binding = &library.binding;
    struct link_map *first = _r_debug.r_map, *map;
    struct image image;
    image_init(&image, first->l_addr, first->l_ld);
    binding->executable_has_malloc = image_find_function(&image, "malloc");
    for (const Elf64_Dyn *entry = first->l_ld; entry->d_tag != DT_NULL; entry++)
        binding->executable_has_libraries |= entry->d_tag == DT_NEEDED;
    for (map = first; !image_is_libc(&image); image_init(&image, map->l_addr, map->l_ld)) {
        map = map->l_next;
        if (map->l_ld == _DYNAMIC) {
            binding->preloaded = true;
            first = map;
        }
    }
    bind_to_libc(&image);
    while (first != map) {
        first = first->l_next;
        image_init(&image, first->l_addr, first->l_ld);
        take_definitions(&image);
    }
    locate_objects(binding);
}

static bool needs_rebinding(const struct wrapper *wrapper)
{
    return *wrapper->real && !(wrapper->exported && library.binding.preloaded);
}

/* A plug-in that is loaded with RTLD_DEEPBIND looks past a preloaded library, and would release
 * blocks unseen. */
static bool needs_redirecting(const struct wrapper *wrapper)
{
#define IS_WRAPPER_OF(name) || wrapper->real == (void **)&library.real.name
    return *wrapper->real && (needs_rebinding(wrapper) WRAPPED_HEAP(IS_WRAPPER_OF));
}

static void image_from_info(struct image *image, const struct dl_phdr_info *info)
{
    struct elf_headers headers = {info->dlpi_phdr, info->dlpi_phnum, .bias = info->dlpi_addr};
    image_init(image, headers.bias, (Elf64_Dyn *)elf_headers_address_of(&headers, PT_DYNAMIC));
    image->segments = info->dlpi_phdr;
    image->segment_count = info->dlpi_phnum;
}

/* Changing the definitions covers lazy binding, dlsym and every object loaded later, with no
 * wrapper around dlopen, which would make this library the caller whose RUNPATH counts. */
static int redirect_definitions(struct dl_phdr_info *info, UNUSED size_t size, UNUSED void *context)
{
    struct image image;
    image_from_info(&image, info);
    for (const struct wrapper *each = wrappers; each < wrappers + COUNT_OF(wrappers); each++) {
        Elf64_Sym *symbol =
            needs_redirecting(each) ? image_find_function(&image, each->name) : NULL;
        if (symbol && image.bias + symbol->st_value == (uintptr_t)*each->real) {
            int error = image_redirect(&image, symbol, each->function);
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
    struct image image;
    struct dl_find_object found;
    image_from_info(&image, info);
    /* An object cannot be found while another thread is still relocating it. */
    if (!image.symbols || _dl_find_object(image.symbols, &found) != 0 ||
        found.dlfo_link_map->l_ld == _DYNAMIC)
        return 0;
    return image_rebind(&image, choose_wrapper, NULL);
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
    struct binding *binding = &library.binding;
    if (binding->installed)
        return 0;
    int error = dl_iterate_phdr(redirect_definitions, NULL);
    if (anything_to_rebind()) {
        Dl_info unused;
        dladdr(&library, &unused); /* waits for any dlopen that has seen the old definitions */
        if (!error)
            error = dl_iterate_phdr(rebind_references, NULL);
    }
    binding->installed = !error;
    return binding->preloaded ? 0 : error; /* preloading alone does nearly everything */
}
