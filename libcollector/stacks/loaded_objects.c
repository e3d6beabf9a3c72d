#include "libcollector/stacks/loaded_objects.h"

#include "common/clock.h"
#include "common/format/system.h"
#include "common/unwind/elf_headers.h"
#include "libcollector/core/global_lock.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/core/own_stack.h"
#include "libcollector/core/proc_self.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#define ONE_DLCLOSE (UINT64_C(1) << 32)

enum { BUILD_ID_LIMIT = 64 };

struct loaded_objects objects;

struct known_object {
    uint64_t identity;
    uintptr_t start, end;
    void *inside; /* an address by which the loader finds it */
};

struct object_description {
    struct known_object object;
    char build_id[2 * BUILD_ID_LIMIT + 1];
    uint64_t fingerprint;
    char path[2 * PATH_MAX];
};

/* The loader reuses both the addresses and the link map of an unloaded object, so the name is
 * hashed too. */
static uint64_t identity_of(const struct link_map *map)
{
    uint64_t hash = (uintptr_t)map->l_ld;
    for (const char *letter = map->l_name; letter && *letter; letter++)
        hash = hash * 131 + (unsigned char)*letter;
    return hash * UINT64_C(0x9e3779b97f4a7c15) | 1;
}

static _Atomic uint64_t *recent_entry(uint64_t identity)
{
    return &objects.recent[(identity >> 40) % OBJECTS_CACHE_SIZE];
}

static void end_epoch(void)
{
    unwind_cache_forget(&objects.rules);
    objects.epoch++;
}

static void find_build_id(const Elf64_Phdr *segment, uintptr_t bias, char *text)
{
    const uint8_t *notes = (const uint8_t *)(bias + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t offset = 0; offset + sizeof(Elf64_Nhdr) <= segment->p_filesz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + offset);
        size_t value = roundup(offset + sizeof *note + note->n_namesz, alignment);
        offset = roundup(value + note->n_descsz, alignment);
        if (value + note->n_descsz > segment->p_filesz || note->n_type != NT_GNU_BUILD_ID ||
            note->n_namesz != sizeof "GNU" || memcmp(note + 1, "GNU", sizeof "GNU") != 0 ||
            note->n_descsz > BUILD_ID_LIMIT)
            continue;
        for (size_t i = 0; i < note->n_descsz; i++) {
            text[2 * i] = "0123456789abcdef"[notes[value + i] >> 4];
            text[2 * i + 1] = "0123456789abcdef"[notes[value + i] & 15];
        }
        return;
    }
}

/* objcopy can leave a segment of notes that lies in no loaded one. */
static bool is_loaded(const struct elf_headers *headers, const Elf64_Phdr *part)
{
    for (size_t i = 0; i < headers->segment_count; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        if (segment->p_type == PT_LOAD && part->p_vaddr >= segment->p_vaddr &&
            part->p_vaddr + part->p_filesz <= segment->p_vaddr + segment->p_memsz)
            return true;
    }
    return false;
}

static void describe(struct object_description *description, const struct dl_find_object *found)
{
    const struct link_map *map = found->dlfo_link_map;
    struct known_object *object = &description->object;
    *object = (struct known_object){identity_of(map), (uintptr_t)found->dlfo_map_start,
                                    (uintptr_t)found->dlfo_map_end, found->dlfo_map_start};
    struct elf_headers headers;
    elf_headers_of_loaded(&headers, found);
    for (size_t i = 0; i < headers.segment_count; i++) {
        const Elf64_Phdr *segment = &headers.segments[i];
        if (segment->p_type == PT_NOTE && !description->build_id[0] && is_loaded(&headers, segment))
            find_build_id(segment, map->l_addr, description->build_id);
        if (segment->p_type == PT_LOAD) {
            object->start = MIN(object->start, map->l_addr + segment->p_vaddr);
            object->end = MAX(object->end, map->l_addr + segment->p_vaddr + segment->p_memsz);
        }
    }
    if (!description->build_id[0])
        description->fingerprint = elf_headers_fingerprint(&headers, NULL, 0);
    const char *name = map == _r_debug.r_map ? (const char *)getauxval(AT_EXECFN) : map->l_name;
    /* A library that was never a file is opened as /proc/self/fd/N or /dev/fd/N. */
    if (map->l_name[0] != '/' || strstr(map->l_name, "/fd/"))
        proc_self_read_mapped_file((uintptr_t)object->inside, description->path,
                                   sizeof description->path);
    if (!description->path[0] && name)
        strncpy(description->path, name, sizeof description->path - 1);
}

/* `stream` may be NULL. */
static void remove_known(struct stream *stream, size_t index)
{
    struct known_object *known = objects.known.base;
    if (stream)
        STREAM_WRITE(stream, object_unload, clock_now_ns(), .start = known[index].start);
    *recent_entry(known[index].identity) = 0;
    python_presence_remove(&objects.python, known[index].start);
    known[index] = known[--objects.count];
    end_epoch();
}

static bool remove_overlapped(struct stream *stream, const struct known_object *object)
{
    const struct known_object *known = objects.known.base;
    size_t count_before = objects.count;
    for (size_t i = count_before; i-- > 0;)
        if (known[i].start < object->end && object->start < known[i].end)
            remove_known(stream, i);
    return objects.count != count_before;
}

static void write_load(struct stream *stream, const struct object_description *description,
                       uintptr_t bias)
{
    struct stat status = {0};
    sandbox_call(SYS_newfstatat, AT_FDCWD, (long)description->path, (long)&status, 0);
    objects.last_load_ns = clock_now_ns();
    STREAM_WRITE(stream, object_load, objects.last_load_ns, .start = description->object.start,
                 .end = description->object.end, .bias = bias,
                 .file_size = (uint64_t)status.st_size,
                 .file_modified_ns = clock_timespec_ns(status.st_mtim), .path = description->path,
                 .build_id = description->build_id, .fingerprint = description->fingerprint);
}

void objects_announce_copy(struct stream *stream, const struct dl_find_object *found,
                           uintptr_t original, struct binding_range copy)
{
    struct object_description *description = system_map(sizeof *description);
    if (!description)
        return;
    describe(description, found);
    description->object.start = copy.start;
    description->object.end = copy.end;
    GLOBAL_LOCK_SCOPE();
    write_load(stream, description, found->dlfo_link_map->l_addr + (copy.start - original));
    system_unmap(description, sizeof *description);
}

/* Returns whether the stacks that were taken before are stale. */
static bool record_object(struct stream *stream, const struct dl_find_object *found)
{
    struct object_description *description = NULL;
    if (region_reserve(&objects.known, (objects.count + 1) * sizeof(struct known_object)))
        description = system_map(sizeof *description);
    if (!description) {
        library.control.losses.events++;
        return false;
    }
    describe(description, found);
    bool has_replaced = remove_overlapped(stream, &description->object);
    write_load(stream, description, found->dlfo_link_map->l_addr);
    ((struct known_object *)objects.known.base)[objects.count++] = description->object;
    bool is_python = python_presence_add(
        &objects.python, found->dlfo_link_map,
        (struct binding_range){description->object.start, description->object.end});
    if (is_python)
        end_epoch();
    system_unmap(description, sizeof *description);
    if (library_thread && library_thread->slot)
        library_thread->slot->flags |= CONTROL_THREAD_NEW_OBJECT;
    return has_replaced || is_python;
}

static __attribute__((noinline)) bool
announce(struct stream *stream, const struct dl_find_object *found, uint64_t identity)
{
    GLOBAL_LOCK_SCOPE();
    if (!library.connection || library.connection->events != stream->events)
        return true;
    const struct known_object *known = objects.known.base;
    size_t index = 0;
    while (index < objects.count && known[index].identity != identity)
        index++;
    bool are_stacks_stale = index == objects.count && record_object(stream, found);
    *recent_entry(identity) = identity;
    return !are_stacks_stale;
}

struct announcement {
    struct stream *stream;
    const struct dl_find_object *found;
    uint64_t identity;
    bool is_sound;
};

static void make_announcement(void *context)
{
    struct announcement *request = context;
    request->is_sound = announce(request->stream, request->found, request->identity);
}

bool objects_announce(struct stream *stream, const uint64_t *addresses, size_t count)
{
    uintptr_t start = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        struct dl_find_object found;
        if (addresses[i] - start < size || _dl_find_object((void *)addresses[i], &found) != 0)
            continue;
        start = (uintptr_t)found.dlfo_map_start;
        size = (uintptr_t)found.dlfo_map_end - start;
        uint64_t identity = identity_of(found.dlfo_link_map);
        if (*recent_entry(identity) == identity)
            continue;
        struct announcement request = {stream, &found, identity, false};
        own_stack_run(make_announcement, &request);
        if (!request.is_sound)
            return false;
    }
    return true;
}

static int announce_listed(struct dl_phdr_info *info, UNUSED size_t size, void *stream)
{
    struct elf_headers headers = {info->dlpi_phdr, info->dlpi_phnum, .bias = info->dlpi_addr};
    objects_announce(stream, &(uint64_t){elf_headers_address_of(&headers, PT_LOAD)}, 1);
    return 0;
}

void objects_announce_all(void)
{
    struct library_thread *thread = thread_enter();
    if (!thread)
        return;
    dl_iterate_phdr(announce_listed, &thread->stream);
    thread_leave(thread);
}

void objects_forget(void)
{
    objects.copy_searches = 0;
    while (objects.count > 0)
        remove_known(NULL, 0);
}

void objects_abandon_dlclose(void)
{
    objects.epoch %= ONE_DLCLOSE;
}

/* Runs once, under the loader's lock, which keeps other threads from freeing link maps. */
static int remove_unloaded(UNUSED struct dl_phdr_info *info, UNUSED size_t size, void *stream)
{
    GLOBAL_LOCK_SCOPE();
    const struct known_object *known = objects.known.base;
    for (size_t i = objects.count; i-- > 0;) {
        struct dl_find_object found;
        if (_dl_find_object(known[i].inside, &found) != 0 ||
            identity_of(found.dlfo_link_map) != known[i].identity)
            remove_known(stream, i);
    }
    return 1;
}

int wrap_dlclose(void *handle)
{
    library_mode();
    objects.epoch += ONE_DLCLOSE;
    int result = library.real.dlclose(handle);
    struct library_thread *thread = thread_enter();
    if (thread)
        HOOKS_CALL(unload, thread);
    if (library.connection)
        dl_iterate_phdr(remove_unloaded, thread ? &thread->stream : NULL);
    if (thread)
        thread_leave(thread);
    objects.epoch -= ONE_DLCLOSE;
    return result;
}

WRAPPED_EXPORT(dlclose)
