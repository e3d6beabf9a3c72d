/* The `records` file of a closed experiment: the merged records in blocks, each split into one
 * compressed column for each field of each kind. Private to this folder; see docs/format.md. */
#pragma once

#include "common/format/coding.h"
#include "common/format/events.h"
#include "common/format/heap_records.h"

#define COLUMNS_FILE_NAME "records"
#define COLUMNS_MAGIC "cdbxdone"

enum {
    /* A column's number is its kind times RECORD_FIELD_LIMIT, plus its field. Kind 0 has these. */
    COLUMN_KINDS = 0,
    COLUMN_TIMES = 1,
    COLUMN_COUNT = RECORD_KIND_LIMIT * RECORD_FIELD_LIMIT,
    ALLOCATION_COLUMNS = RECORD_ALLOCATION * RECORD_FIELD_LIMIT,
    RELEASE_COLUMNS = RECORD_RELEASE * RECORD_FIELD_LIMIT,
    BLOCK_SIZE_LIMIT = 64 << 20, /* packed or not */
    COLUMNS_THREAD_STATES = 64,
};

struct columns_header {
    struct format_header format;
    uint64_t events_dropped;
};

/* What the writer and the reader both remember from record to record. */
struct columns_state {
    uint64_t time_ns;
    uint32_t process, tid;
    struct coding_state current;
    /* Addresses are near the same thread's last, not the last record's. */
    struct coding_state threads[COLUMNS_THREAD_STATES];
};

static inline void columns_switch_context(struct columns_state *state, uint32_t process,
                                          uint32_t tid)
{
    uint64_t next_node = state->current.next_node;
    state->threads[state->tid % COLUMNS_THREAD_STATES] = state->current;
    state->current = state->threads[tid % COLUMNS_THREAD_STATES];
    state->current.next_node = next_node;
    state->process = process;
    state->tid = tid;
}

struct columns_writer;

/* Writes to `descriptor`, which stays the caller's. `path` is for messages. */
struct columns_writer *columns_writer_create(int descriptor, const char *path);
void columns_writer_destroy(struct columns_writer *writer);

/* From now on, large blocks are compressed beside the caller's work. */
void columns_writer_use_thread(struct columns_writer *writer);

void columns_writer_add(struct columns_writer *writer, const struct record *record);
void columns_writer_add_heap_records(struct columns_writer *writer,
                                     const struct heap_record *records, size_t count);

/* Ends the file, and returns the writer's first failure. */
MUST_USE struct error *columns_writer_finish(struct columns_writer *writer,
                                             const struct reader_status *status);
