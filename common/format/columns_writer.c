#include "common/file.h"
#include "common/format/columns.h"
#include "common/log.h"

#include <pthread.h>
#include <unistd.h>
#include <zstd.h>

/* A block is an eighth of all before it, within these bounds, so that a file cut short loses
 * little before the cut while a long one still compresses well. */
enum { FEWEST_BLOCK_RECORDS = 64, MOST_BLOCK_RECORDS = 1 << 17, USUAL_BLOCK_BYTES = 8 << 20 };

enum { COMPRESSION_LEVEL = 1 };

struct written_column {
    uint8_t *start, *next, *end;
};

/* Compresses and writes one block, perhaps on a thread of its own while the next is being filled.
 */
struct packer {
    int descriptor;
    const char *path;
    struct error *error;
    ZSTD_CCtx *compressor;
    pthread_t thread;
    bool is_running;
    struct written_column columns[COLUMN_COUNT];
};

struct columns_writer {
    struct columns_state state;
    uint64_t record_count, block_end;
    size_t text_bytes; /* in this block */
    bool uses_thread;
    struct written_column columns[COLUMN_COUNT];
    struct packer packer;
};

static void write_bytes(struct packer *packer, const void *bytes, size_t size)
{
    if (!packer->error)
        packer->error = file_write_all(packer->descriptor, bytes, size, packer->path);
}

static inline uint8_t *reserve(struct written_column *column, size_t size)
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
    struct written_column *column = &packer->columns[number];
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
        struct written_column emptied = packer->columns[number];
        packer->columns[number] = writer->columns[number];
        writer->columns[number] = emptied;
    }
    packer->is_running = writer->uses_thread && writer->record_count >= MOST_BLOCK_RECORDS &&
                         pthread_create(&packer->thread, NULL, pack_block, packer) == 0;
    if (!packer->is_running)
        pack_block(packer);
    writer->text_bytes = 0;
    writer->block_end =
        writer->record_count +
        MIN(MAX(writer->record_count / 8, FEWEST_BLOCK_RECORDS), MOST_BLOCK_RECORDS);
}

static void add_fields(struct columns_writer *writer, enum record_kind kind,
                       const union record_field *field)
{
    struct written_column *kinds = &writer->columns[COLUMN_KINDS];
    *reserve(kinds, 1) = (uint8_t)kind;
    kinds->next++;
    struct written_column *column = &writer->columns[kind * RECORD_FIELD_LIMIT];
    for (const char *coding = record_layouts[kind].codings; *coding; coding++, field++, column++) {
        size_t limit = coding_field_limit(*coding, field);
        if (limit > VARINT_LIMIT)
            writer->text_bytes += limit;
        column->next = coding_put_field(reserve(column, limit), *coding, field,
                                        writer->state.time_ns, &writer->state.current);
    }
}

static void end_block_if_full(struct columns_writer *writer)
{
    if (writer->record_count >= writer->block_end || writer->text_bytes >= USUAL_BLOCK_BYTES)
        write_block(writer);
}

void columns_writer_add(struct columns_writer *writer, const struct record *record)
{
    struct columns_state *state = &writer->state;
    end_block_if_full(writer);
    if (record->process != state->process || record->tid != state->tid) {
        add_fields(writer, RECORD_CONTEXT,
                   (union record_field[]){{record->process}, {record->tid}});
        columns_switch_context(state, record->process, record->tid);
    }
    struct written_column *times = &writer->columns[COLUMN_TIMES];
    times->next =
        coding_put_difference(reserve(times, VARINT_LIMIT), &state->time_ns, record->time_ns);
    add_fields(writer, record->kind, record->fields);
    state->current.next_node += record->kind == RECORD_FRAME;
    writer->record_count++;
}

CODING_INLINE void put_number(struct written_column *column, uint64_t number)
{
    column->next = coding_put_number(column->next, number);
}

/* Writes what columns_writer_add would, into one block, and checks for room only once. */
static void add_heap_records(struct columns_writer *writer, const struct heap_record *records,
                             size_t count)
{
    struct columns_state *state = &writer->state;
    struct written_column *columns = writer->columns, *allocation = &columns[ALLOCATION_COLUMNS],
                          *release = &columns[RELEASE_COLUMNS],
                          *context = &columns[RECORD_CONTEXT * RECORD_FIELD_LIMIT];
    struct written_column *used[] = {&allocation[0], &allocation[1], &allocation[2], &release[0],
                                     &release[1],    &context[0],    &context[1]};
    for (size_t i = 0; i < COUNT_OF(used); i++)
        reserve(used[i], count * VARINT_LIMIT);
    uint8_t *kinds = reserve(&columns[COLUMN_KINDS], 2 * count);
    uint8_t *times = reserve(&columns[COLUMN_TIMES], count * VARINT_LIMIT);
    for (const struct heap_record *next = records; next < records + count; next++) {
        struct heap_record record = *next;
        if (record.process != state->process || record.tid != state->tid) {
            *kinds++ = RECORD_CONTEXT;
            put_number(&context[0], record.process);
            put_number(&context[1], record.tid);
            columns_switch_context(state, record.process, record.tid);
        }
        struct written_column *fields = record.is_release ? release : allocation;
        *kinds++ = record.is_release ? RECORD_RELEASE : RECORD_ALLOCATION;
        times = coding_put_difference(times, &state->time_ns, record.time_ns);
        put_number(&fields[0], record.stack);
        fields[1].next =
            coding_put_address(fields[1].next, &state->current.address, record.address);
        if (!record.is_release)
            put_number(&fields[2], record.size);
    }
    columns[COLUMN_KINDS].next = kinds;
    columns[COLUMN_TIMES].next = times;
    writer->record_count += count;
}

void columns_writer_add_heap_records(struct columns_writer *writer,
                                     const struct heap_record *records, size_t count)
{
    for (size_t part; count > 0; records += part, count -= part) {
        end_block_if_full(writer);
        part = MIN(count, writer->block_end - writer->record_count);
        add_heap_records(writer, records, part);
    }
}

struct columns_writer *columns_writer_create(int descriptor, const char *path)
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
    lseek(descriptor, sizeof(struct columns_header), SEEK_SET);
    return writer;
}

void columns_writer_use_thread(struct columns_writer *writer)
{
    writer->uses_thread = true;
}

struct error *columns_writer_finish(struct columns_writer *writer,
                                    const struct reader_status *status)
{
    struct packer *packer = &writer->packer;
    if (writer->record_count)
        write_block(writer);
    await_packer(packer);
    pack_block(packer);
    struct columns_header header = {
        {COLUMNS_MAGIC, FORMAT_MAJOR, FORMAT_MINOR, status->halt, status->halt_ns},
        status->events_dropped};
    lseek(packer->descriptor, 0, SEEK_SET);
    write_bytes(packer, &header, sizeof header);
    return TAKE(packer->error);
}

void columns_writer_destroy(struct columns_writer *writer)
{
    if (!writer)
        return;
    struct packer *packer = &writer->packer;
    await_packer(packer);
    for (size_t number = 0; number < COLUMN_COUNT; number++) {
        free(writer->columns[number].start);
        free(packer->columns[number].start);
    }
    error_destroy(packer->error);
    ZSTD_freeCCtx(packer->compressor);
    free(writer);
}
