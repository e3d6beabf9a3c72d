/* Reads the events file: finds each stream's chunks and merges the streams by time. It reads
 * rather than maps, so that a file cut short cannot raise SIGBUS and memory stays small. */
#include "common/array.h"
#include "common/format/events.h"
#include "common/format/file_reader.h"
#include "common/format/packed.h"
#include "common/log.h"
#include "common/table.h"

#include <inttypes.h>
#include <unistd.h>

struct span_of_file {
    uint64_t start, end;
};

typedef ARRAY(struct span_of_file) span_array;

/* The chunks and stack nodes of one stream. A replay shares them with the original reader. */
struct chunk_chain {
    span_array chunks;
    uint32_t last_used;    /* of the last chunk, when the file was last scanned */
    ARRAY(uint32_t) nodes; /* the experiment's number for each of the stream's nodes */
};

/* How far a stream has been read. */
struct stream_position {
    uint64_t time_ns;      /* of the head: the next record */
    uint8_t kind;          /* likewise; a packed record's first byte */
    const uint8_t *fields; /* likewise; they end where `unread` begins */
    struct cursor unread;
    uint8_t *buffer;
    size_t chain, chunk;
    uint32_t loaded; /* bytes of that chunk */
    uint32_t process, tid;
    struct coding_state state;
    bool has_head, is_damaged;
};

struct chunk_index {
    ARRAY(struct chunk_chain) chains;
    struct table chain_of_stream; /* index plus one */
    span_array unwritten;         /* claimed by a writer, but with no header yet */
    uint64_t scanned_to;
    uint32_t next_node;
};

struct events_reader {
    struct file_reader file;
    struct chunk_index own_index, *index;
    ARRAY(struct stream_position) positions;
    ARRAY(struct stream_position *) heap; /* the streams that have a head, earliest first */
    bool is_top_taken;                    /* the caller still uses the top record; advance later */
    uint64_t horizon_ns;                  /* no later head is taken */
    uint64_t past_ns;                     /* every record that has been taken is from before this */
    struct record record;
};

/* Reads a chunk's `used` until two readings agree, since a writer may be storing it and read()
 * promises no atomic copy. */
static uint32_t read_used(struct file_reader *file, const struct span_of_file *chunk)
{
    uint32_t used = 0, again = 0;
    uint64_t offset = chunk->start + offsetof(struct chunk_header, used);
    do {
        used = again;
        file_reader_read(file, &again, sizeof again, offset);
    } while (used != again);
    if (used > chunk->end - chunk->start)
        file->status.damage = DAMAGE_INVALID;
    return (uint32_t)MIN(used, chunk->end - chunk->start);
}

static void add_chunk(struct chunk_index *index, uint32_t stream, struct span_of_file chunk)
{
    uint64_t *number = table_insert(&index->chain_of_stream, stream);
    if (!*number) {
        struct chunk_chain chain = {0};
        for (uint32_t node = 0; node < NODE_FIRST; node++)
            ARRAY_PUSH(&chain.nodes, node);
        ARRAY_PUSH(&index->chains, chain);
        *number = index->chains.count;
    }
    ARRAY_PUSH(&index->chains.items[*number - 1].chunks, chunk);
}

/* Joins neighbours, so that once a chunk has its header the next scan steps over all its pages. */
static void add_unwritten(struct chunk_index *index, struct span_of_file span)
{
    if (index->unwritten.count > 0 && ARRAY_LAST(&index->unwritten)->end == span.start)
        ARRAY_LAST(&index->unwritten)->end = span.end;
    else
        ARRAY_PUSH(&index->unwritten, span);
}

static void scan(struct events_reader *events, struct span_of_file span)
{
    struct chunk_index *index = events->index;
    while (span.start < span.end) {
        struct chunk_header header = {0};
        if (file_reader_read(&events->file, &header, sizeof header, span.start) < sizeof header)
            return;
        uint64_t next = span.start + header.size;
        if (header.mark == CHUNK_MAGIC + span.start && header.size && next % EVENTS_PAGE == 0 &&
            header.size <= CHUNK_SIZE_LIMIT) {
            add_chunk(index, header.stream, (struct span_of_file){span.start, next});
        } else {
            off_t data = lseek(events->file.descriptor, span.start + EVENTS_PAGE, SEEK_DATA);
            next = data < 0 ? span.end : MIN(roundup((uint64_t)data, EVENTS_PAGE), span.end);
            add_unwritten(index, (struct span_of_file){span.start, next});
        }
        span.start = next;
    }
}

static void update_index(struct events_reader *events)
{
    struct chunk_index *index = events->index;
    struct reader_status *status = &events->file.status;
    struct events_header header = {0};
    file_reader_read(&events->file, &header, sizeof header, 0);
    status->halt = header.format.halt;
    status->halt_ns = header.format.halt_ns;
    status->events_dropped = header.events_dropped;

    uint64_t end = MAX(MIN(header.next_chunk, INT64_MAX / 2), index->scanned_to);
    if (end > (uint64_t)lseek(events->file.descriptor, 0, SEEK_END))
        status->damage = DAMAGE_CUT;
    AUTO_ARRAY span_array spans = index->unwritten;
    index->unwritten = (span_array){0};
    ARRAY_PUSH(&spans, (struct span_of_file){index->scanned_to, end});
    ARRAY_FOREACH(span, &spans)
        scan(events, *span);
    index->scanned_to = end;
    status->size_bytes = end - EVENTS_FIRST_CHUNK;
    ARRAY_FOREACH(chain, &index->chains)
        chain->last_used = read_used(&events->file, ARRAY_LAST(&chain->chunks));
    log_message(LOG_ORDERED_EVENTS, 1, "merging %zu streams in %" PRIu64 " bytes",
                index->chains.count, status->size_bytes);
}

/* Loads the stream's next unread bytes; false if there are none. */
static bool load(struct events_reader *events, struct stream_position *position)
{
    const struct chunk_chain *chain = &events->index->chains.items[position->chain];
    for (;; position->chunk++, position->loaded = 0) {
        const struct span_of_file *chunk = &chain->chunks.items[position->chunk];
        bool is_last = position->chunk + 1 == chain->chunks.count;
        uint32_t from = MAX(position->loaded, sizeof(struct chunk_header));
        uint32_t used = is_last ? chain->last_used : read_used(&events->file, chunk);
        if (used > from) {
            position->buffer = memory_resize(position->buffer, used - from, 1);
            size_t size =
                file_reader_read(&events->file, position->buffer, used - from, chunk->start + from);
            position->unread = cursor_over(position->buffer, size);
            position->loaded = used;
            events->file.status.read_bytes += size;
            return size > 0;
        }
        if (is_last)
            return false;
    }
}

/* Skips everything after a damaged record of a stream, since differences and node numbers depend on
 * all earlier records. */
static void abandon(struct events_reader *events, struct stream_position *position)
{
    position->is_damaged = true;
    if (!events->file.status.damage)
        events->file.status.damage = DAMAGE_INVALID;
}

/* Makes the next record of a known kind the head; false if there is none. */
CODING_INLINE bool advance(struct events_reader *events, struct stream_position *position)
{
    struct cursor *unread = &position->unread;
    while (!position->is_damaged && (cursor_left(unread) || load(events, position))) {
        struct cursor in = {.next = unread->next + 1, .end = unread->end};
        uint8_t kind = *unread->next;
        uint64_t length = kind & PACKED_FLAG ? packed_size(kind) - 1 : cursor_varint(&in);
        if (UNLIKELY(length > cursor_left(&in))) {
            abandon(events, position);
            break;
        }
        position->kind = kind;
        position->fields = unread->next;
        unread->next = in.next + length;
        if (kind & PACKED_FLAG) {
            position->time_ns += packed_get(position->fields).time_step_ns;
            return true;
        }
        position->time_ns += coding_get_signed(&in);
        position->fields = in.next;
        if (UNLIKELY(in.failed || in.next > unread->next)) {
            abandon(events, position);
        } else if (kind == RECORD_CONTEXT) {
            in.end = unread->next;
            position->process = (uint32_t)cursor_varint(&in);
            position->tid = (uint32_t)cursor_varint(&in);
        } else if (record_layouts[kind].codings[0]) {
            return true;
        }
    }
    position->has_head = false;
    free(TAKE(position->buffer));
    *unread = (struct cursor){0};
    return false;
}

static bool is_earlier(const struct stream_position *a, const struct stream_position *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->chain < b->chain;
}

static inline void sift_down(struct events_reader *events, size_t index)
{
    struct stream_position **heap = events->heap.items;
    for (size_t child; (child = 2 * index + 1) < events->heap.count; index = child) {
        if (child + 1 < events->heap.count && is_earlier(heap[child + 1], heap[child]))
            child++;
        if (!is_earlier(heap[child], heap[index]))
            return;
        struct stream_position *parent = heap[index];
        heap[index] = heap[child];
        heap[child] = parent;
    }
}

static void start_merge(struct events_reader *events)
{
    events->heap.count = 0;
    while (events->positions.count < events->index->chains.count)
        ARRAY_PUSH(&events->positions, (struct stream_position){.chain = events->positions.count,
                                                                .state.next_node = NODE_FIRST});
    ARRAY_FOREACH(position, &events->positions) {
        position->has_head = position->has_head || advance(events, position);
        if (position->has_head)
            ARRAY_PUSH(&events->heap, position);
    }
    for (size_t index = events->heap.count / 2; index--;)
        sift_down(events, index);
}

/* From the stream's node numbers to the experiment's. */
CODING_INLINE void renumber_nodes(const char *codings, struct events_reader *events,
                                  struct stream_position *position)
{
    struct record *record = &events->record;
    struct chunk_chain *chain = &events->index->chains.items[position->chain];
    size_t count = strlen(codings);
#pragma GCC unroll 3
    for (size_t i = 0; i < count; i++) {
        uint64_t *node = &record->fields[i].number;
        if (codings[i] == FIELD_STACK || codings[i] == FIELD_PARENT)
            *node = chain->nodes.items[*node];
    }
    if (record->kind == RECORD_FRAME) {
        size_t defined = position->state.next_node++;
        if (defined == chain->nodes.count)
            ARRAY_PUSH(&chain->nodes, events->index->next_node++);
        record->frame.node = chain->nodes.items[defined];
    }
}

CODING_INLINE bool decode(const char *codings, struct events_reader *events,
                          struct stream_position *position)
{
    /* No writer leaves out a field of a heap event, and a cursor with room to spare is faster. */
    bool is_whole = position->kind == RECORD_ALLOCATION || position->kind == RECORD_RELEASE;
    const uint8_t *end = position->unread.next;
    struct cursor in = {.next = position->fields, .end = is_whole ? position->unread.end : end};
    if (!file_reader_decode(codings, &events->record, &in, 0, &position->state) || in.next > end)
        return false;
    renumber_nodes(codings, events, position);
    return true;
}

static bool decode_packed(struct events_reader *events, struct stream_position *position)
{
    struct packed_event event = packed_get(position->fields);
    struct record *record = &events->record;
    record->kind = event.is_release ? RECORD_RELEASE : RECORD_ALLOCATION;
    position->state.address += event.address_step;
    if (event.is_release)
        record->release = (struct record_release){NODE_ROOT, position->state.address};
    else
        record->allocation =
            (struct record_allocation){event.stack, position->state.address, event.size};
    if (event.stack >= position->state.next_node)
        return false;
    renumber_nodes("s", events, position);
    return true;
}

static struct record *next(struct file_reader *file)
{
    struct events_reader *events = CONTAINER_OF(file, struct events_reader, file);
    for (;;) {
        if (events->is_top_taken) {
            if (!advance(events, events->heap.items[0]))
                events->heap.items[0] = events->heap.items[--events->heap.count];
            sift_down(events, 0);
        }
        events->is_top_taken =
            events->heap.count > 0 && events->heap.items[0]->time_ns <= events->horizon_ns;
        if (!events->is_top_taken)
            return NULL;

        struct stream_position *position = events->heap.items[0];
        struct record *record = &events->record;
        events->past_ns = MAX(events->past_ns, position->time_ns + 1);
        record->kind = position->kind;
        record->time_ns = position->time_ns;
        record->process = position->process;
        record->tid = position->tid;
        if (position->kind & PACKED_FLAG ? decode_packed(events, position)
                                         : CODING_CALL(decode, position->kind, events, position))
            return record;
        abandon(events, position);
    }
}

/* The packed records that follow the last record in its stream, before any other stream's head. */
static size_t next_heap_records(struct file_reader *file, struct heap_record *records, size_t limit)
{
    struct events_reader *events = CONTAINER_OF(file, struct events_reader, file);
    struct stream_position *position = events->heap.items[0];
    uint64_t horizon_ns = events->horizon_ns;
    for (size_t child = 1; child < MIN(events->heap.count, 3); child++)
        horizon_ns = MIN(horizon_ns, events->heap.items[child]->time_ns);
    const uint32_t *nodes = events->index->chains.items[position->chain].nodes.items;
    uint64_t time_ns = position->time_ns, address = position->state.address;
    uint32_t process = events->record.process, tid = events->record.tid;
    struct cursor in = position->unread;
    size_t count = 0;
    while (count < limit && cursor_left(&in) >= 2 * PACKED_WORD && (*in.next & PACKED_FLAG)) {
        struct packed_event event = packed_get(in.next);
        if (time_ns + event.time_step_ns >= horizon_ns || event.stack >= position->state.next_node)
            break;
        in.next += packed_size(*in.next);
        time_ns += event.time_step_ns;
        address += event.address_step;
        records[count++] = (struct heap_record){
            time_ns, address, event.size, nodes[event.stack], process, tid, event.is_release};
    }
    events->past_ns = MAX(events->past_ns, time_ns + 1);
    position->unread = in;
    position->time_ns = time_ns;
    position->state.address = address;
    return count;
}

static bool refresh(struct file_reader *file, uint64_t horizon_ns)
{
    struct events_reader *events = CONTAINER_OF(file, struct events_reader, file);
    events->horizon_ns = horizon_ns;
    if (events->is_top_taken)
        return true;
    update_index(events);
    start_merge(events);
    return events->heap.count == 0 || events->heap.items[0]->time_ns >= events->past_ns;
}

static void destroy(struct file_reader *file)
{
    struct events_reader *events = CONTAINER_OF(file, struct events_reader, file);
    ARRAY_FOREACH(position, &events->positions)
        free(position->buffer);
    ARRAY_FOREACH(chain, &events->own_index.chains) {
        ARRAY_DEINIT(&chain->chunks);
        ARRAY_DEINIT(&chain->nodes);
    }
    ARRAY_DEINIT(&events->own_index.chains);
    ARRAY_DEINIT(&events->own_index.unwritten);
    table_deinit(&events->own_index.chain_of_stream);
    ARRAY_DEINIT(&events->positions);
    ARRAY_DEINIT(&events->heap);
    free(events);
}

static struct file_reader *replay(struct file_reader *file)
{
    struct events_reader *copy = memory_allocate(sizeof *copy);
    copy->file = *file;
    copy->file.status.read_bytes = 0;
    copy->index = CONTAINER_OF(file, struct events_reader, file)->index;
    copy->horizon_ns = UINT64_MAX;
    start_merge(copy);
    return &copy->file;
}

struct file_reader *events_reader_create(int descriptor)
{
    struct events_reader *events = memory_allocate(sizeof *events);
    events->file = (struct file_reader){next,       refresh,           replay,           destroy,
                                        descriptor, {.is_open = true}, next_heap_records};
    events->own_index =
        (struct chunk_index){.scanned_to = EVENTS_FIRST_CHUNK, .next_node = NODE_FIRST};
    events->index = &events->own_index;
    refresh(&events->file, UINT64_MAX);
    return &events->file;
}
