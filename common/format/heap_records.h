/* A quicker way to read allocations and releases, which are nearly all of a large experiment. */
#pragma once

#include "common/format/reader.h"

#include <stddef.h>

/* An ALLOCATION or a RELEASE. */
struct heap_record {
    uint64_t time_ns, address, size;
    uint32_t stack, process, tid;
    bool is_release; /* then the size is 0 */
};

/* Reads the heap records that come next, up to `limit`, and returns how many. If that is fewer,
 * `*other` is the record that follows them, as from reader_next(); otherwise it is NULL. */
size_t reader_next_heap_records(struct reader *reader, struct heap_record *records, size_t limit,
                                const struct record **other);
