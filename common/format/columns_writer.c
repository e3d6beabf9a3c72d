#include "common/file.h"
#include "common/format/columns.h"
#include "common/log.h"

#include <pthread.h>
#include <zstd.h>

/* A block is an eighth of all before it, within these bounds, so that a file cut short loses
 * little before the cut while a long one still compresses well. */
enum { FEWEST_BLOCK_RECORDS = 64, MOST_BLOCK_RECORDS = 1 << 17, USUAL_BLOCK_BYTES = 8 << 20 };

enum { COMPRESSION_LEVEL = 1 };

struct column {
    uint8_t *start, *next, *end;
};

/* Compresses and writes one block on a thread of its own, while the next is being filled. */
struct packer {
    int descriptor;
    const char *path;
    struct error *error;
    ZSTD_CCtx *compressor;
    pthread_t thread;
    bool is_running;
    struct column columns[COLUMN_COUNT];
};

struct columns_writer {
    struct columns_state state;
    uint64_t record_count, block_end;
    size_t text_bytes; /* in this block */
    struct column columns[COLUMN_COUNT];
    struct packer packer;
};

static void write_bytes(struct packer *packer, const void *bytes, size_t size)
{
    if (!packer->error)
        packer->error = file_write_all(packer->descriptor, bytes, size, packer->path);
}

static inline uint8_t *reserve(struct column *column, size_t size)
{
    if (UNLIKELY((uintptr_t)column->end - (uintptr_t)column->next < size)) {
        size_t used = (uintptr_t)column->next - (uintptr_t)column->start;
        size_t capacity = 2 * (used + size);
        column->start = memory_resize(column->start, capacity, 1);
        column->next = column->start + used;
        column->end = column->start + capacity;
    }
    return column->next;
}

static void append_number(struct buffer *out, uint64_t number)
{
    uint8_t bytes[VARINT_LIMIT];
    buffer_append(out, bytes, (size_t)(coding_put_number(bytes, number) - bytes));
}

static void pack_column(struct packer *packer, size_t number, struct buffer *block)
{
    struct column *column = &packer->columns[number];
    size_t size = (size_t)(column->next - column->start), bound = ZSTD_compressBound(size);
    AUTO_FREE void *packed = memory_resize(NULL, bound, 1);
    size_t packed_size = ZSTD_compress2(packer->compressor, packed, bound, column->start, size);
    column->next = column->start;
    if (ZSTD_isError(packed_size)) {
        if (!packer->error)
            packer->error = error_format("cannot compress %s: %s", packer->path,
                                         ZSTD_getErrorName(packed_size));
        return;
    }
    log_message(LOG_DATA_CONVERT, 3, "kind %zu field %zu: %zu bytes packed into %zu",
                number / RECORD_FIELD_LIMIT, number % RECORD_FIELD_LIMIT, size, packed_size);
    append_number(block, number);
    append_number(block, size);
    append_number(block, packed_size);
    buffer_append(block, packed, packed_size);
}

/* With no records, this writes the empty block that ends the file. */
static void *pack_block(void *context)
{
    struct packer *packer = context;
    AUTO_BUFFER struct buffer block = {0};
    for (size_t number = 0; number < COLUMN_COUNT; number++)
        if (packer->columns[number].next != packer->columns[number].start)
            pack_column(packer, number, &block);
    uint32_t size = (uint32_t)block.size;
    write_bytes(packer, &size, sizeof size);
    write_bytes(packer, block.bytes, size);
    return NULL;
}

static void await_packer(struct packer *packer)
{
    if (packer->is_running)
        pthread_join(packer->thread, NULL);
    packer->is_running = false;
}

static void write_block(struct columns_writer *writer)
{
    struct packer *packer = &writer->packer;
    await_packer(packer);
    for (size_t number = 0; number < COLUMN_COUNT; number++) {
        struct column emptied = packer->columns[number];
        packer->columns[number] = writer->columns[number];
        writer->columns[number] = emptied;
    }
    packer->is_running = writer->record_count >= MOST_BLOCK_RECORDS &&
                         pthread_create(&packer->thread, NULL, pack_block, packer) == 0;
    if (!packer->is_running)
        pack_block(packer);
    writer->text_bytes = 0;
    writer->block_end =
        writer->record_count +
        MIN(MAX(writer->record_count / 8, FEWEST_BLOCK_RECORDS), MOST_BLOCK_RECORDS);
}

CODING_INLINE void add_fields(const char *codings, struct columns_writer *writer,
                              enum record_kind kind, const union record_field *field)
{
    struct column *kinds = &writer->columns[COLUMN_KINDS];
    *reserve(kinds, 1) = (uint8_t)kind;
    kinds->next++;
    struct column *column = &writer->columns[kind * RECORD_FIELD_LIMIT];
    size_t count = strlen(codings);
#pragma GCC unroll 3
    for (size_t i = 0; i < count; i++, field++, column++) {
        const char *coding = &codings[i];
        size_t limit = coding_field_limit(*coding, field);
        if (UNLIKELY(limit > VARINT_LIMIT))
            writer->text_bytes += limit;
        column->next = coding_put_field(reserve(column, limit), *coding, field,
                                        writer->state.time_ns, &writer->state.current);
    }
}

void columns_writer_add(struct columns_writer *writer, const struct record *record)
{
    struct columns_state *state = &writer->state;
    if (writer->record_count >= writer->block_end || writer->text_bytes >= USUAL_BLOCK_BYTES)
        write_block(writer);
    if (record->process != state->process || record->tid != state->tid) {
        add_fields(record_layouts[RECORD_CONTEXT].codings, writer, RECORD_CONTEXT,
                   (union record_field[]){{record->process}, {record->tid}});
        columns_switch_context(state, record->process, record->tid);
    }
    struct column *times = &writer->columns[COLUMN_TIMES];
    times->next =
        coding_put_difference(reserve(times, VARINT_LIMIT), &state->time_ns, record->time_ns);
    enum record_kind kind = record->kind;
    CODING_CALL(add_fields, kind, writer, kind, record->fields);
    state->current.next_node += record->kind == RECORD_FRAME;
    writer->record_count++;
}

struct columns_writer *columns_writer_create(int descriptor, const char *path,
                                             const struct reader_status *status)
{
    struct columns_writer *writer = memory_allocate(sizeof *writer);
    struct packer *packer = &writer->packer;
    packer->descriptor = descriptor;
    packer->path = path;
    writer->state.current.next_node = NODE_FIRST;
    writer->block_end = FEWEST_BLOCK_RECORDS;
    packer->compressor = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1);
    struct columns_header header = {
        {COLUMNS_MAGIC, FORMAT_MAJOR, FORMAT_MINOR, status->halt, status->halt_ns},
        status->events_dropped};
    write_bytes(packer, &header, sizeof header);
    return writer;
}

struct error *columns_writer_finish(struct columns_writer *writer)
{
    struct packer *packer = &writer->packer;
    if (writer->record_count)
        write_block(writer);
    await_packer(packer);
    pack_block(packer);
    struct error *error = packer->error;
    for (size_t number = 0; number < COLUMN_COUNT; number++) {
        free(writer->columns[number].start);
        free(packer->columns[number].start);
    }
    ZSTD_freeCCtx(packer->compressor);
    free(writer);
    return error;
}
