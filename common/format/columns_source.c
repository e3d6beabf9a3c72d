/* Reads the `records` file, one block at a time. */
#include "common/array.h"
#include "common/format/columns.h"
#include "common/format/source.h"

#include <unistd.h>
#include <zstd.h>

struct columns_source {
    struct source source;
    ZSTD_DCtx *decompressor;
    ARRAY(uint8_t) packed, unpacked;
    bool is_at_end;
    struct columns_state state;
    struct record record;
    struct cursor columns[COLUMN_COUNT];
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

static bool unpack_block(struct columns_source *columns, struct cursor block)
{
    uint64_t total = 0;
    for (struct cursor in = block; cursor_left(&in);) {
        uint64_t size = next_column(&in).size;
        total += MIN(size, BLOCK_SIZE_LIMIT + 1);
        if (in.failed || total > BLOCK_SIZE_LIMIT)
            return false;
    }
    uint8_t *out = ARRAY_RESERVE(&columns->unpacked, total);
    while (cursor_left(&block)) {
        struct packed_column column = next_column(&block);
        if (ZSTD_decompressDCtx(columns->decompressor, out, column.size, column.bytes.next,
                                cursor_left(&column.bytes)) != column.size)
            return false;
        if (column.number < COLUMN_COUNT)
            columns->columns[column.number] = cursor_over(out, column.size);
        out += column.size;
    }
    return true;
}

static bool read_on(struct source *source, void *bytes, size_t size)
{
    size_t count = source_read(source, bytes, size, source->status.read_bytes);
    source->status.read_bytes += count;
    return count == size;
}

static bool load_block(struct columns_source *columns)
{
    struct source *source = &columns->source;
    uint32_t size;
    memset(columns->columns, 0, sizeof columns->columns);
    if (!read_on(source, &size, sizeof size) || size == 0)
        return false;
    if (size <= BLOCK_SIZE_LIMIT) {
        if (!read_on(source, ARRAY_RESERVE(&columns->packed, size), size))
            return false;
        if (unpack_block(columns, cursor_over(columns->packed.items, size)))
            return true;
    }
    source->status.damage = DAMAGE_INVALID;
    return false;
}

/* Returns false on invalid data. An unknown kind has only its time read. */
static inline bool decode(struct columns_source *columns, uint8_t kind, bool *is_record)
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
    if (!CODING_CALL(source_decode, kind, record, &columns->columns[kind * RECORD_FIELD_LIMIT], 1,
                     &state->current))
        return false;
    if (kind == RECORD_CONTEXT)
        columns_switch_context(state, record->context.process, record->context.tid);
    else if (kind == RECORD_FRAME)
        record->frame.node = state->current.next_node++;
    *is_record = kind != RECORD_CONTEXT;
    return !columns->columns[COLUMN_TIMES].failed;
}

static struct record *next(struct source *source)
{
    struct columns_source *columns = CONTAINER_OF(source, struct columns_source, source);
    struct cursor *kinds = &columns->columns[COLUMN_KINDS];
    while (!columns->is_at_end) {
        bool is_record = false;
        if (UNLIKELY(kinds->next == kinds->end)) {
            columns->is_at_end = !load_block(columns);
        } else if (UNLIKELY(!decode(columns, *kinds->next++, &is_record))) {
            source->status.damage = DAMAGE_INVALID;
            columns->is_at_end = true;
        } else if (is_record) {
            return &columns->record;
        }
    }
    return NULL;
}

/* A closed experiment does not grow. */
static void refresh(UNUSED struct source *source)
{
}

static struct source *replay(struct source *source)
{
    return columns_source_create(source->descriptor);
}

static void destroy(struct source *source)
{
    struct columns_source *columns = CONTAINER_OF(source, struct columns_source, source);
    ZSTD_freeDCtx(columns->decompressor);
    ARRAY_DEINIT(&columns->packed);
    ARRAY_DEINIT(&columns->unpacked);
    free(columns);
}

struct source *columns_source_create(int descriptor)
{
    struct columns_source *columns = memory_allocate(sizeof *columns);
    struct source *source = &columns->source;
    *source = (struct source){next, refresh, replay, destroy, descriptor, {0}};
    columns->decompressor = ZSTD_createDCtx();
    columns->state.current.next_node = NODE_FIRST;

    struct columns_header header = {0};
    columns->is_at_end = !read_on(source, &header, sizeof header);
    source->status.halt = header.format.halt;
    source->status.halt_ns = header.format.halt_ns;
    source->status.events_dropped = header.events_dropped;
    source->status.size_bytes = (uint64_t)lseek(descriptor, 0, SEEK_END);
    return source;
}
