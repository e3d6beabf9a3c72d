#include "common/format/events.h"

#include "common/clock.h"
#include "common/format/system.h"
#include "common/macros.h"

#include <string.h>

/* The most address space that reaching a window takes, for targets under RLIMIT_AS. */
enum { HOP_LIMIT = 32 << 20 };

int events_map(int descriptor, struct events_header **result)
{
    struct format_header format;
    long size = system_call(SYS_pread64, descriptor, (uintptr_t)&format, sizeof format, 0, 0);
    if (size < 0)
        return (int)-size;
    if (size != sizeof format || memcmp(format.magic, EVENTS_MAGIC, sizeof format.magic) != 0 ||
        format.major != FORMAT_MAJOR)
        return EPROTO;
    *result = system_map(EVENTS_PAGE, MAP_SHARED, descriptor);
    return *result ? 0 : ENOMEM;
}

/* Maps the part of the file that starts `distance` bytes after what `page` maps. mremap with an
 * old size of 0 maps the same file again, so no descriptor and no permission is needed. */
static char *map_beyond(void *page, uint64_t distance, size_t size)
{
    /* A copy of a page that mlockall has locked would be locked too, and read in whole. */
    system_call(SYS_munlock, (uintptr_t)page, EVENTS_PAGE, 0, 0, 0);
    long copy = system_call(SYS_mremap, (uintptr_t)page, 0, distance + size, MREMAP_MAYMOVE, 0);
    if (copy < 0)
        return NULL;
    system_unmap((void *)copy, distance);
    return (char *)copy + distance;
}

static void *map_in_hops(void *page, uint64_t distance, size_t size)
{
    void *stone = NULL;
    for (; page && distance > HOP_LIMIT; distance -= HOP_LIMIT) {
        page = map_beyond(page, HOP_LIMIT, EVENTS_PAGE);
        events_unmap(stone, EVENTS_PAGE);
        stone = page;
    }
    void *window = page ? map_beyond(page, distance, size) : NULL;
    events_unmap(stone, EVENTS_PAGE);
    return window;
}

void *events_window(struct events_header *events, uint64_t offset, size_t size)
{
    return map_in_hops(events, offset, size);
}

int events_reserve(void *bytes, size_t size)
{
    uintptr_t skip = (uintptr_t)bytes % EVENTS_PAGE;
    long result;
    do
        result = system_call(SYS_madvise, (uintptr_t)bytes - skip, skip + size, MADV_POPULATE_WRITE,
                             0, 0);
    while (result == -EINTR);
    return result == -EFAULT ? ENOSPC : (int)-result;
}

void events_unmap(void *window, size_t size)
{
    if (window)
        system_unmap(window, size);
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
    uint64_t offset;
    do
        offset = claim(events, end, roundup(least, EVENTS_PAGE), &wanted);
    while (offset && is_being_cleared(events, offset, wanted));
    if (!offset) {
        events_halt(events, HALT_LIMIT);
        return NULL;
    }
    struct chunk_header *chunk =
        previous ? map_in_hops(previous, offset - (previous->mark - CHUNK_MAGIC), wanted)
                 : events_window(events, offset, wanted);
    int failure = chunk ? events_reserve(chunk, wanted) : ENOMEM;
    if (failure) {
        events_unmap(chunk, wanted);
        events_halt(events, failure == ENOMEM ? HALT_NO_MEMORY : HALT_DISK_FULL);
        return NULL;
    }
    chunk->size = (uint32_t)wanted;
    chunk->stream = stream;
    chunk->used = sizeof *chunk;
    atomic_store(&chunk->mark, CHUNK_MAGIC + offset);
    return chunk;
}
