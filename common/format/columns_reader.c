/* Reads the `records` file, one block at a time. */
#include "common/array.h"
#include "common/format/columns.h"
#include "common/format/file_reader.h"

#include <pthread.h>
#include <unistd.h>
#include <zstd.h>

enum {
    UNCHECKED_RECORDS = 256,
    PADDING = UNCHECKED_RECORDS * VARINT_LIMIT, /* after the last column */
    LEAST_THREADED_BYTES = 64 << 10,
};

typedef ARRAY(uint8_t) byte_array;

/* Decompresses the next block, on a thread of its own if it is large, while this one is read. */
struct unpacker {
    ZSTD_DCtx *decompressor;
    byte_array packed, unpacked;
    struct cursor columns[COLUMN_COUNT];
    pthread_t thread;
    bool has_block, is_running, is_valid;
};

struct columns_reader {
    struct file_reader file;
    byte_array unpacked;
    bool is_at_end;
    struct columns_state state;
    struct record record;
    struct cursor columns[COLUMN_COUNT];
    struct unpacker unpacker;
};

struct packed_column {
    uint64_t number, size;
    struct cursor bytes;
};

static struct packed_column next_column(struct cursor *block)
{
    struct packed_column column = {.number = cursor_varint(block)};
    column.size = cursor_varint(block);
    column.bytes = cursor_part(block, cursor_varint(block));
    return column;
}

static bool unpack_block(struct unpacker *unpacker, struct cursor block)
{
    uint64_t total = 0;
    for (struct cursor in = block; cursor_left(&in);) {
        uint64_t size = next_column(&in).size;
        total += MIN(size, BLOCK_SIZE_LIMIT + 1);
        if (in.failed || total > BLOCK_SIZE_LIMIT)
            return false;
    }
    uint8_t *out = ARRAY_RESERVE(&unpacker->unpacked, total + PADDING);
    memset(out + total, 0, PADDING);
    while (cursor_left(&block)) {
        struct packed_column column = next_column(&block);
        if (ZSTD_decompressDCtx(unpacker->decompressor, out, column.size, column.bytes.next,
                                cursor_left(&column.bytes)) != column.size)
            return false;
        if (column.number < COLUMN_COUNT)
            unpacker->columns[column.number] = cursor_over(out, column.size);
        out += column.size;
    }
    return true;
}

static void *unpack(void *context)
{
    struct unpacker *unpacker = context;
    memset(unpacker->columns, 0, sizeof unpacker->columns);
    unpacker->is_valid =
        unpack_block(unpacker, cursor_over(unpacker->packed.items, unpacker->packed.count));
    return NULL;
}

static void await_unpacker(struct unpacker *unpacker)
{
    if (unpacker->is_running)
        pthread_join(unpacker->thread, NULL);
    unpacker->is_running = false;
}

static bool read_on(struct file_reader *file, void *bytes, size_t size)
{
    size_t count = file_reader_read(file, bytes, size, file->status.read_bytes);
    file->status.read_bytes += count;
    return count == size;
}

static void fetch_block(struct columns_reader *columns)
{
    struct unpacker *unpacker = &columns->unpacker;
    uint32_t size;
    unpacker->has_block = false;
    if (!read_on(&columns->file, &size, sizeof size) || size == 0)
        return;
    if (size > BLOCK_SIZE_LIMIT) {
        columns->file.status.damage = DAMAGE_INVALID;
        return;
    }
    if (!read_on(&columns->file, ARRAY_RESERVE(&unpacker->packed, size), size))
        return;
    unpacker->packed.count = size;
    unpacker->has_block = true;
    unpacker->is_running = size >= LEAST_THREADED_BYTES &&
                           pthread_create(&unpacker->thread, NULL, unpack, unpacker) == 0;
    if (!unpacker->is_running)
        unpack(unpacker);
}

static bool load_block(struct columns_reader *columns)
{
    struct unpacker *unpacker = &columns->unpacker;
    if (!columns->unpacked.items)
        fetch_block(columns); /* the first */
    await_unpacker(unpacker);
    if (!unpacker->has_block)
        return false;
    if (!unpacker->is_valid) {
        columns->file.status.damage = DAMAGE_INVALID;
        return false;
    }
    byte_array emptied = columns->unpacked;
    columns->unpacked = unpacker->unpacked;
    unpacker->unpacked = emptied;
    memcpy(columns->columns, unpacker->columns, sizeof columns->columns);
    fetch_block(columns);
    return true;
}

/* Returns false on invalid data. An unknown kind has only its time read. */
static inline bool decode(struct columns_reader *columns, uint8_t kind, bool *is_record)
{
    struct columns_state *state = &columns->state;
    struct record *record = &columns->record;
    if (kind != RECORD_CONTEXT)
        state->time_ns += coding_get_signed(&columns->columns[COLUMN_TIMES]);
    if (UNLIKELY(kind >= RECORD_KIND_LIMIT || !record_layouts[kind].codings[0]))
        return true;
    record->kind = kind;
    record->time_ns = state->time_ns;
    record->process = state->process;
    record->tid = state->tid;
    if (!CODING_CALL(file_reader_decode, kind, record, &columns->columns[kind * RECORD_FIELD_LIMIT],
                     1, &state->current))
        return false;
    if (kind == RECORD_CONTEXT)
        columns_switch_context(state, record->context.process, record->context.tid);
    else if (kind == RECORD_FRAME)
        record->frame.node = state->current.next_node++;
    *is_record = kind != RECORD_CONTEXT;
    return !columns->columns[COLUMN_TIMES].failed;
}

static struct record *next(struct file_reader *file)
{
    struct columns_reader *columns = CONTAINER_OF(file, struct columns_reader, file);
    struct cursor *kinds = &columns->columns[COLUMN_KINDS];
    while (!columns->is_at_end) {
        bool is_record = false;
        if (UNLIKELY(kinds->next == kinds->end)) {
            columns->is_at_end = !load_block(columns);
        } else if (UNLIKELY(!decode(columns, *kinds->next++, &is_record))) {
            file->status.damage = DAMAGE_INVALID;
            columns->is_at_end = true;
        } else if (is_record) {
            return &columns->record;
        }
    }
    return NULL;
}

/* Where each column of the heap records has been read to. They are read with no check for their
 * ends, which the padding allows, and checked together afterwards. */
struct heap_places {
    const uint8_t *times, *allocation[3], *release[2];
};

static const uint8_t *place_of(const struct columns_reader *columns, size_t column)
{
    return columns->columns[column].next ?: columns->unpacked.items;
}

static bool is_within(const struct columns_reader *columns, size_t column, const uint8_t *place)
{
    return (size_t)(place - place_of(columns, column)) <= cursor_left(&columns->columns[column]);
}

/* Moves the cursors to `places`, unless one is past its end. */
static bool move_to(struct columns_reader *columns, struct heap_places places)
{
    const size_t numbers[] = {COLUMN_TIMES,           ALLOCATION_COLUMNS, ALLOCATION_COLUMNS + 1,
                              ALLOCATION_COLUMNS + 2, RELEASE_COLUMNS,    RELEASE_COLUMNS + 1};
    const uint8_t *ends[] = {places.times,         places.allocation[0], places.allocation[1],
                             places.allocation[2], places.release[0],    places.release[1]};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (!is_within(columns, numbers[i], ends[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (columns->columns[numbers[i]].next)
            columns->columns[numbers[i]].next = ends[i];
    return true;
}

/* Returns 0 on damage, or if an older writer left out a column; next() handles those cases. */
static size_t next_heap_records(struct file_reader *file, struct heap_record *records, size_t limit)
{
    struct columns_reader *columns = CONTAINER_OF(file, struct columns_reader, file);
    struct columns_state *state = &columns->state;
    struct cursor *kinds = &columns->columns[COLUMN_KINDS];
    const uint8_t *kind = kinds->next;
    const uint8_t *last = kind + MIN(MIN(limit, UNCHECKED_RECORDS), cursor_left(kinds));
    if (kind == last || (*kind != RECORD_ALLOCATION && *kind != RECORD_RELEASE))
        return 0;
    struct heap_places at = {
        place_of(columns, COLUMN_TIMES),
        {place_of(columns, ALLOCATION_COLUMNS), place_of(columns, ALLOCATION_COLUMNS + 1),
         place_of(columns, ALLOCATION_COLUMNS + 2)},
        {place_of(columns, RELEASE_COLUMNS), place_of(columns, RELEASE_COLUMNS + 1)}};
    uint64_t time_ns = state->time_ns, address = state->current.address, highest_stack = 0;
    uint32_t process = state->process, tid = state->tid;
    struct heap_record *record = records;
    for (; kind < last; kind++, record++) {
        uint64_t stack, size = 0;
        bool is_release = *kind == RECORD_RELEASE;
        if (is_release) {
            stack = coding_take_small(&at.release[0]);
            address += coding_address_step(coding_take_number(&at.release[1]));
        } else if (*kind == RECORD_ALLOCATION) {
            stack = coding_take_number(&at.allocation[0]);
            address += coding_address_step(coding_take_number(&at.allocation[1]));
            size = coding_take_small(&at.allocation[2]);
        } else {
            break;
        }
        time_ns += coding_unzigzag(coding_take_small(&at.times));
        highest_stack = MAX(highest_stack, stack);
        *record = (struct heap_record){time_ns, address, size, stack, process, tid, is_release};
    }
    if (highest_stack >= state->current.next_node || !move_to(columns, at))
        return 0;
    kinds->next = kind;
    state->time_ns = time_ns;
    state->current.address = address;
    return (size_t)(record - records);
}

static struct file_reader *replay(struct file_reader *file)
{
    return columns_reader_create(file->descriptor);
}

static void destroy(struct file_reader *file)
{
    struct columns_reader *columns = CONTAINER_OF(file, struct columns_reader, file);
    await_unpacker(&columns->unpacker);
    ZSTD_freeDCtx(columns->unpacker.decompressor);
    ARRAY_DEINIT(&columns->unpacker.packed);
    ARRAY_DEINIT(&columns->unpacker.unpacked);
    ARRAY_DEINIT(&columns->unpacked);
    free(columns);
}

struct file_reader *columns_reader_create(int descriptor)
{
    struct columns_reader *columns = memory_allocate(sizeof *columns);
    struct file_reader *file = &columns->file;
    *file = (struct file_reader){next, NULL, replay, destroy, descriptor, {0}, next_heap_records};
    columns->unpacker.decompressor = ZSTD_createDCtx();
    columns->state.current.next_node = NODE_FIRST;

    struct columns_header header = {0};
    columns->is_at_end = !read_on(file, &header, sizeof header);
    file->status.halt = header.format.halt;
    file->status.halt_ns = header.format.halt_ns;
    file->status.events_dropped = header.events_dropped;
    file->status.size_bytes = (uint64_t)lseek(descriptor, 0, SEEK_END);
    return file;
}
