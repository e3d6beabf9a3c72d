#include "libcollector/probes/probe_images.h"

#include "common/format/system.h"
#include "common/table.h"
#include "common/unwind/elf_headers.h"
#include "libcollector/core/connection.h"
#include "libcollector/core/own_stack.h"
#include "libcollector/probes/probe_jumps.h"
#include "libcollector/probes/probe_questions.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

enum { MOST_HASHED_NOTE_BYTES = 256 };

struct library_probes library_probes;
extern LIBRARY_EXPORT struct library_probes cdbx_collector_probes
    __attribute__((alias("library_probes")));

struct seen_object {
    const struct link_map *map;
    uint64_t name_hash;
    struct probe_image *image; /* or NULL */
    bool is_loaded;
};

LIBRARY_EXPORT __attribute__((noipa)) void cdbx_collector_changing_probes(void)
{
    __asm__ volatile("" ::: "memory");
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = hash * 131 + ((const uint8_t *)bytes)[i];
    return hash;
}

static uint64_t hash_name(const struct link_map *map)
{
    return hash_bytes(0, map->l_name, map->l_name ? strlen(map->l_name) : 0);
}

/* The loader tells of a new object before _dl_find_object knows it. */
static bool find_headers(const struct link_map *map, struct elf_headers *headers)
{
    struct dl_find_object found;
    if (_dl_find_object(map->l_ld, &found) == 0 && found.dlfo_link_map == map)
        return elf_headers_of_loaded(headers, &found);
    return signals_can_read_page(map->l_addr) &&
           elf_headers_read(headers, (const void *)map->l_addr, ARCH_SMALLEST_PAGE, map->l_addr) &&
           elf_headers_address_of(headers, PT_DYNAMIC) == (uintptr_t)map->l_ld;
}

static bool describe(const struct link_map *map, struct probed_object *object)
{
    struct elf_headers headers;
    if (!map->l_ld || !find_headers(map, &headers))
        return false;
    uint64_t hash = hash_bytes(hash_name(map), headers.segments,
                               headers.segment_count * sizeof *headers.segments);
    *object = (struct probed_object){
        .path = map->l_name, .bias = map->l_addr, .inside = (uintptr_t)map->l_ld, .start = -1};
    for (size_t i = 0; i < headers.segment_count; i++) {
        const Elf64_Phdr *segment = &headers.segments[i];
        uintptr_t start = map->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_NOTE)
            hash = hash_bytes(hash, (const void *)start,
                              MIN(segment->p_filesz, MOST_HASHED_NOTE_BYTES));
        if (segment->p_type == PT_LOAD) {
            object->start = MIN(object->start, start);
            object->end = MAX(object->end, start + segment->p_memsz);
        }
    }
    object->key = hash_number(hash + library_probes.generation) | UINT64_C(1) << 63;
    return object->start != getauxval(AT_SYSINFO_EHDR) &&
           !binding_range_holds(&library.binding.own, object->inside);
}

static struct probe_image *take_free_image(void)
{
    PROBE_IMAGES_FOREACH(image)
    if (image->state == PROBE_IMAGE_FREE)
        return image;
    struct probe_image *images = system_map(ARCH_SMALLEST_PAGE);
    size_t count = ARCH_SMALLEST_PAGE / sizeof *images;
    if (!images)
        return NULL;
    for (size_t i = 0; i < count; i++)
        images[i].next = i + 1 < count ? (uintptr_t)&images[i + 1] : library_probes.images.first;
    library_probes.images.first = (uintptr_t)images;
    return images;
}

/* NULL if the object has no probes. */
static struct probe_image *prepare_image(struct probe_asker *asker, const struct link_map *map)
{
    struct probed_object object;
    struct probe_image *image = describe(map, &object) ? take_free_image() : NULL;
    if (!image || !probe_ask_for_image(asker, &object, image))
        return NULL;
    image->state = PROBE_IMAGE_PREPARED;
    return image;
}

static struct seen_object *find_seen(const struct link_map *map)
{
    struct seen_object *seen = library_probes.seen.base;
    for (size_t i = 0; i < library_probes.seen_count; i++)
        if (seen[i].map == map && seen[i].name_hash == hash_name(map))
            return &seen[i];
    return NULL;
}

static void forget_unloaded(void)
{
    struct seen_object *seen = library_probes.seen.base;
    for (size_t i = library_probes.seen_count; i-- > 0;) {
        struct probe_image *image = seen[i].image;
        if (seen[i].is_loaded) {
            seen[i].is_loaded = false;
            continue;
        }
        if (image) {
            image->state = PROBE_IMAGE_FREE;
            munmap((void *)image->base, image->capacity);
        }
        seen[i] = seen[--library_probes.seen_count];
    }
}

/* Prepares an image for each object that has not been seen. */
static void scan(void)
{
    CLEANUP(probe_asker_deinit) struct probe_asker asker = {0};
    library_probes.generation = library.control.probes.generation;
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        struct seen_object *seen = find_seen(map);
        if (!seen &&
            region_reserve(&library_probes.seen, (library_probes.seen_count + 1) * sizeof *seen)) {
            seen = (struct seen_object *)library_probes.seen.base + library_probes.seen_count++;
            *seen = (struct seen_object){map, hash_name(map), prepare_image(&asker, map), true};
        }
        if (seen)
            seen->is_loaded = true;
    }
    forget_unloaded();
}

static bool has_image_in(enum probe_image_state state)
{
    PROBE_IMAGES_FOREACH(image)
    if (image->state == state)
        return true;
    return false;
}

static void scan_and_plant(UNUSED void *unused)
{
    scan();
    if (has_image_in(PROBE_IMAGE_PREPARED))
        cdbx_collector_changing_probes();
    PROBE_IMAGES_FOREACH(image)
    if (image->state == PROBE_IMAGE_PREPARED)
        image->state = probe_jumps_write(image) ? PROBE_IMAGE_PLANTED : PROBE_IMAGE_RETIRED;
}

void probes_start(void)
{
    if (!library.control.probes.exchange)
        return;
    library_probes.has_extended_state = machine_has_extended_state();
    library_depth++;
    scan_and_plant(NULL);
    library_depth--;
}

void probes_follow_loader(UNUSED void *unused)
{
    library_mode();
    if (_r_debug.r_state != RT_CONSISTENT || !connection_is_open() ||
        atomic_exchange(&library_probes.is_scanning, true))
        return;
    own_stack_run(scan_and_plant, NULL);
    library_probes.is_scanning = false;
}

static void mark_all_leaving(void)
{
    PROBE_IMAGES_FOREACH(image)
    {
        if (image->state == PROBE_IMAGE_PLANTED)
            image->state = PROBE_IMAGE_LEAVING;
        else if (image->state == PROBE_IMAGE_PREPARED)
            image->state = PROBE_IMAGE_RETIRED;
    }
}

LIBRARY_EXPORT int cdbx_collector_prepare_probes(void)
{
    if (atomic_exchange(&library_probes.is_scanning, true))
        return EAGAIN;
    library_depth++;
    int saved_errno = errno;
    library_probes.has_extended_state = machine_has_extended_state();
    mark_all_leaving();
    library_probes.seen_count = 0;
    if (connection_is_open() && library.control.probes.exchange)
        scan();
    errno = saved_errno;
    library_depth--;
    library_probes.is_scanning = false;
    return 0;
}

/* If the debugger was the collector and has been killed, its breakpoint may still be there. */
void probes_remove(void)
{
    bool has_lost_debugger = library_is_debugged() && (library.control.owner & FUTEX_OWNER_DIED);
    mark_all_leaving();
    if (has_image_in(PROBE_IMAGE_LEAVING) && !has_lost_debugger)
        cdbx_collector_changing_probes();
    PROBE_IMAGES_FOREACH(image)
    if (image->state == PROBE_IMAGE_LEAVING && probe_jumps_remove(image))
        image->state = PROBE_IMAGE_RETIRED;
}

const struct probe_row *probes_find_row(UNUSED void *context, uint64_t address, uint64_t *base)
{
    PROBE_IMAGES_FOREACH(image)
    {
        if (image->state == PROBE_IMAGE_FREE || address - image->base >= image->layout.code_size)
            continue;
        *base = image->base;
        return probe_map_find((const struct probe_row *)(image->base + image->layout.rows_offset),
                              image->layout.row_count, address - image->base);
    }
    return NULL;
}

static void forget_scan(void)
{
    library_probes.is_scanning = false;
}

const struct library_hooks probes_hooks = {.fork = forget_scan, .close = probes_remove};
