/* The `events` file of an open experiment: one sparse file that every writer maps.
 *
 * This file, stream.c, stack_table.c and records.c also run inside the target. They use no
 * allocator, lock or descriptor, are safe in a signal handler, and preserve errno. */
#pragma once

#include "common/format/records.h"

#include <stdatomic.h>
#include <stddef.h>

#define EVENTS_FILE_NAME "events"
#define EVENTS_MAGIC "cdbxlive"
#define CHUNK_MAGIC UINT64_C(0x6b6e686378626463) /* "cdbxchnk" */

enum {
    /* The file is laid out in units of this size, whatever the size of the kernel's pages. */
    EVENTS_PAGE = 4096,
    /* What lies between the header and here is the control block and its thread table. */
    EVENTS_FIRST_CHUNK = 4 << 20,
    CHUNK_SIZE_LIMIT = 1 << 20,
    EVENTS_CLEARING_SIZE = 128 << 10,
};

/* How both forms of an experiment begin. */
struct format_header {
#if __has_attribute(nonstring)
    __attribute__((nonstring))
#endif
    char magic[8];
    uint16_t major, minor;
    _Atomic uint32_t halt; /* enum record_halt */
    _Atomic uint64_t halt_ns;
};

struct events_header {
    struct format_header format;
    uint64_t capacity;    /* the file's size */
    uint64_t limit_bytes; /* of chunks, past which events stop */
    _Alignas(64) _Atomic uint64_t next_chunk;
    _Atomic uint64_t events_dropped; /* after the halt */
    _Atomic uint32_t stream_count, process_count;
    _Atomic uint64_t clearing_at; /* zeros are being written there, so writers keep out; or 0 */
    _Atomic int32_t map_failure;  /* errno of the last failure to map or reserve a chunk */
    /* The file system may need new space for a page that it has stored before. */
    uint32_t stores_may_fail;
};

/* Starts at a multiple of EVENTS_PAGE. Only its stream writes to it. */
struct chunk_header {
    _Atomic uint64_t mark; /* CHUNK_MAGIC plus the chunk's offset; stored last */
    uint32_t size, stream;
    _Atomic uint32_t used; /* bytes of whole records, this header included */
    uint32_t reserved;
};

/* Maps the first page of the file. Returns 0 or an errno value; EPROTO means another format.
 * The descriptor is not needed afterwards: all further mappings are made from this one. */
int events_map(int descriptor, struct events_header **result);

/* Maps the `size` bytes that lie `distance` after `window`, which is the header or another mapped
 * part of the file. They have no disk space behind them yet. Returns 0, or an errno value and a
 * null `*result`. */
int events_map_window(void *window, uint64_t distance, size_t size, void **result);

/* Gives disk space to the pages of a window that hold these bytes, so that a store to them cannot
 * raise SIGBUS, unless `stores_may_fail`. Returns 0 or an errno value. */
int events_reserve(void *bytes, size_t size);

/* Puts private memory in the place of whole pages of a window, and copies the first of them. */
bool events_make_private(void *window, size_t size);

/* Unmaps a window or, with EVENTS_PAGE, the header. */
void events_unmap(void *window, size_t size);

/* Claims, maps and reserves a chunk of at least `least` bytes and preferably `wanted`. `previous`,
 * if not NULL, is the stream's last chunk. On failure it halts the experiment and returns NULL. */
struct chunk_header *events_new_chunk(struct events_header *events, struct chunk_header *previous,
                                      uint32_t stream, size_t least, size_t wanted,
                                      bool is_essential);

/* Stops the recording of events. If it has stopped already, the earlier reason is kept. */
void events_halt(struct events_header *events, enum record_halt reason);

static inline bool events_halted(const struct events_header *events)
{
    return atomic_load_explicit(&events->format.halt, memory_order_relaxed) != HALT_NONE;
}

/* The number for a process that the caller is about to announce. */
static inline uint32_t events_new_process(struct events_header *events)
{
    return atomic_fetch_add(&events->process_count, 1) + 1;
}

/* The disk space that chunks take. */
static inline uint64_t events_size(const struct events_header *events)
{
    return atomic_load(&events->next_chunk) - EVENTS_FIRST_CHUNK;
}
