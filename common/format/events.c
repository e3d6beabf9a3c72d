#include "common/format/events.h"

#include "common/clock.h"
#include "common/format/system.h"
#include "common/macros.h"

#include <string.h>
#include <sys/auxv.h>

/* The address space that reaching a window takes for a moment, as far as there is room. */
enum { SHORTEST_HOP = 64 << 10, LONGEST_HOP = 32 << 20 };

/* Where address space is short, a chunk takes this part of what is left, or the least it can. */
enum { ROOM_PER_CHUNK = 8 };

int events_map(int descriptor, struct events_header **result)
{
    struct format_header format;
    long size = system_call(SYS_pread64, descriptor, (uintptr_t)&format, sizeof format, 0, 0);
    if (size < 0)
        return (int)-size;
    if (size != sizeof format || memcmp(format.magic, EVENTS_MAGIC, sizeof format.magic) != 0 ||
        format.major != FORMAT_MAJOR)
        return EPROTO;
    long address =
        system_call(SYS_mmap, 0, EVENTS_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
    if (address < 0)
        return (int)-address;
    *result = (void *)address;
    system_note_mapping(*result, EVENTS_PAGE);
    return 0;
}

/* The kernel's pages may be larger than EVENTS_PAGE, so a window may start inside one. */
static uintptr_t offset_in_page(uintptr_t address)
{
    return address & (getauxval(AT_PAGESZ) - 1);
}

/* Maps the part of the file that starts `distance` bytes after the start of `window`. Returns its
 * address, or an errno value negated. mremap with an old size of 0 maps the same file again, so no
 * descriptor and no permission is needed. */
static long map_beyond(uintptr_t window, uint64_t distance, size_t size)
{
    uintptr_t page = window - offset_in_page(window);
    distance += window - page;
    /* A copy of a page that mlockall has locked would be locked too, and read in whole. */
    system_call(SYS_munlock, page, EVENTS_PAGE, 0, 0, 0);
    long copy = system_call(SYS_mremap, page, 0, distance + size, MREMAP_MAYMOVE, 0);
    if (copy < 0)
        return copy;
    size_t skip = offset_in_page(distance);
    if (distance > skip)
        system_call(SYS_munmap, (uintptr_t)copy, distance - skip, 0, 0, 0);
    system_note_mapping((char *)copy + distance - skip, skip + size);
    return copy + (long)distance;
}

/* Covers a long distance through temporary windows, each unmapped once the next exists. */
static int map_window(void *window, uint64_t distance, size_t size, size_t room, void **result)
{
    size_t hop = MIN(MAX(room / SHORTEST_HOP, 1) * SHORTEST_HOP, LONGEST_HOP);
    *result = NULL;
    for (void *temporary = NULL;; distance -= hop) {
        bool is_last = distance <= hop;
        long address = map_beyond((uintptr_t)(temporary ?: window), MIN(distance, hop),
                                  is_last ? size : EVENTS_PAGE);
        events_unmap(temporary, EVENTS_PAGE);
        if (address < 0)
            return (int)-address;
        temporary = (void *)address;
        if (is_last) {
            *result = temporary;
            return 0;
        }
    }
}

int events_map_window(void *window, uint64_t distance, size_t size, void **result)
{
    return map_window(window, distance, size, distance > SHORTEST_HOP ? system_room() : 0, result);
}

int events_reserve(void *bytes, size_t size)
{
    uintptr_t skip = offset_in_page((uintptr_t)bytes);
    long result;
    do
        result = system_call(SYS_madvise, (uintptr_t)bytes - skip, skip + size, MADV_POPULATE_WRITE,
                             0, 0);
    while (result == -EINTR);
    return result == -EFAULT ? ENOSPC : (int)-result;
}

bool events_make_private(void *window, size_t size)
{
    long copy =
        system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (copy < 0)
        return false;
    memcpy((void *)copy, window, EVENTS_PAGE);
    return system_call(SYS_mremap, (uintptr_t)copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                       (uintptr_t)window) >= 0;
}

void events_unmap(void *window, size_t size)
{
    uintptr_t skip = offset_in_page((uintptr_t)window);
    if (window)
        system_unmap((char *)window - skip, skip + size);
}

void events_halt(struct events_header *events, enum record_halt reason)
{
    uint32_t none = HALT_NONE;
    if (atomic_compare_exchange_strong(&events->format.halt, &none, reason))
        atomic_store(&events->format.halt_ns, clock_now_ns());
}

/* Returns the offset of `*size` bytes, which it lowers towards `least` near the end; or 0. */
static uint64_t claim(struct events_header *events, uint64_t end, size_t least, size_t *size)
{
    uint64_t offset = atomic_load(&events->next_chunk);
    size_t wanted = *size;
    do {
        if (offset + least > end)
            return 0;
        /* A small limit is shared among the streams, not taken by the first. */
        *size = MAX(least, MIN(wanted, (end - offset) / 8 / EVENTS_PAGE * EVENTS_PAGE));
    } while (!atomic_compare_exchange_weak(&events->next_chunk, &offset, offset + *size));
    return offset;
}

static bool is_being_cleared(const struct events_header *events, uint64_t offset, size_t size)
{
    uint64_t start = atomic_load(&events->clearing_at);
    return start != 0 && start < offset + size && offset < start + EVENTS_CLEARING_SIZE;
}

struct chunk_header *events_new_chunk(struct events_header *events, struct chunk_header *previous,
                                      uint32_t stream, size_t least, size_t wanted,
                                      bool is_essential)
{
    uint64_t end = is_essential ? events->capacity : EVENTS_FIRST_CHUNK + events->limit_bytes;
    size_t room = system_room();
    wanted = MIN(wanted, room / ROOM_PER_CHUNK / EVENTS_PAGE * EVENTS_PAGE);
    uint64_t offset;
    do
        offset = claim(events, end, roundup(least, EVENTS_PAGE), &wanted);
    while (offset && is_being_cleared(events, offset, wanted));
    if (!offset) {
        events_halt(events, HALT_LIMIT);
        return NULL;
    }
    void *window;
    void *nearest = previous ? (void *)previous : events;
    uint64_t nearest_offset = previous ? previous->mark - CHUNK_MAGIC : 0;
    int failure = map_window(nearest, offset - nearest_offset, wanted, room, &window)
                      ?: events_reserve(window, wanted);
    if (failure) {
        events_unmap(window, wanted);
        events->map_failure = failure;
        events_halt(events, failure == ENOSPC ? HALT_DISK_FULL : HALT_NO_MEMORY);
        return NULL;
    }
    struct chunk_header *chunk = window;
    chunk->size = (uint32_t)wanted; /* NOLINT(*NullDereference): an errno value is never 0 */
    chunk->stream = stream;
    chunk->used = sizeof *chunk;
    atomic_store(&chunk->mark, CHUNK_MAGIC + offset);
    return chunk;
}
