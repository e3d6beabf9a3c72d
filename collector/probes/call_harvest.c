#include "collector/probes/call_harvest.h"

#include "collector/probes/call_requests.h"
#include "collector/recording/library_control.h"
#include "common/clock.h"
#include "common/format/call_blocks.h"
#include "common/os/procfs.h"

#include <inttypes.h>

static const uint64_t look_period_ns = 40 * NS_PER_MS;

struct harvested_block {
    struct chunk_header *chunk;
    size_t size;
};

static struct call_block *block_of(const struct harvested_block *harvested)
{
    return (struct call_block *)((char *)harvested->chunk + PROBE_BLOCK_OFFSET);
}

static bool map_block(struct events_header *events, uint64_t offset, struct harvested_block *result)
{
    void *window;
    uint64_t end = MIN(events->next_chunk, events->capacity);
    if (offset % EVENTS_PAGE || offset < EVENTS_FIRST_CHUNK || offset >= end ||
        events_map_window(events, offset, EVENTS_PAGE, &window) != 0)
        return false;
    *result = (struct harvested_block){window, ((struct chunk_header *)window)->size};
    if (result->size == EVENTS_PAGE)
        return true;
    bool is_mapped = result->size > EVENTS_PAGE &&
                     result->size <= MIN(CHUNK_SIZE_LIMIT, end - offset) &&
                     events_map_window(window, 0, result->size, (void **)&result->chunk) == 0;
    events_unmap(window, EVENTS_PAGE);
    return is_mapped;
}

static void find_new_blocks(struct call_harvest *harvest)
{
    struct harvested_block block;
    for (uint64_t offset = harvest->recording->control->calls.newest_block;
         !table_find(&harvest->seen, offset) &&
         map_block(harvest->recording->events, offset, &block);
         offset = block_of(&block)->older) {
        table_insert(&harvest->seen, offset);
        ARRAY_PUSH(&harvest->blocks, block);
    }
}

static struct stream *stream_for(struct recording *recording, const struct call_block *block)
{
    struct stream *stream = recording_stream(recording);
    stream_set_context(stream, block->process, block->tid);
    return stream;
}

static void write_counts(struct recording *recording, struct call_block *block)
{
    struct call_counter *counters = (struct call_counter *)(block + 1);
    for (size_t i = 0; block->kind == CALL_BLOCK_OF_COUNTERS && i < CALL_BLOCK_COUNTERS; i++) {
        uint64_t address = counters[i].address;
        uint64_t count = address ? call_counter_claim(&counters[i]) : 0;
        if (!count)
            continue;
        struct stream *stream = stream_for(recording, block);
        uint64_t now_ns = clock_now_ns();
        uint32_t stack = stream_write_frame(stream, now_ns, NODE_ROOT, address);
        STREAM_WRITE(stream, calls, now_ns, .stack = stack, .count = count);
    }
}

void call_harvest_write_counts(struct call_harvest *harvest)
{
    find_new_blocks(harvest);
    ARRAY_FOREACH(block, &harvest->blocks)
        write_counts(harvest->recording, block_of(block));
}

/* The CPU time of a thread that was killed is not known. */
static struct span_moment read_clocks(const struct recording *recording,
                                      const struct call_block *block, bool has_ended)
{
    struct span_moment now = {recording->stopped_since_ns ?: clock_now_ns(),
                              .stopped_ns = recording->control->stopped_ns};
    struct procfs_schedule used;
    if (!has_ended && procfs_read_schedule(block->pid, (pid_t)block->tid, &used))
        now.cpu_ns = used.cpu_ns;
    else if (block->exit_ns)
        now = (struct span_moment){block->exit_ns, block->exit_cpu_ns, now.stopped_ns};
    return now;
}

char *call_harvest_label(const struct open_span *span)
{
    if (span->form == SPAN_LABEL_TEXT)
        return string_copy_part(span->text, strnlen(span->text, span->text_size));
    return span->form == SPAN_LABEL_SIGNED ? string_format("%" PRId64, (int64_t)span->number)
                                           : string_format("%" PRIu64, span->number);
}

static void write_span(struct recording *recording, const struct call_block *block,
                       const struct open_span *span, const struct span_moment *now)
{
    const struct span_moment *end = span->flags & SPAN_HAS_END ? &span->end : now;
    const char *name = call_requests_of(recording)->spans[span->slot].request.function;
    if (!name || !span->start.time_ns)
        return;
    AUTO_FREE char *label = call_harvest_label(span);
    STREAM_WRITE(stream_for(recording, block), span_so_far, clock_now_ns(),
                 .start_ns = span->start.time_ns, .end_ns = end->time_ns,
                 .cpu_ns = end->cpu_ns - MIN(span->start.cpu_ns, end->cpu_ns),
                 .stopped_ns = end->stopped_ns - span->start.stopped_ns,
                 .is_unfinished = end == now, .name = name, .label = label);
}

static void write_open(struct recording *recording, const struct harvested_block *harvested,
                       uint64_t slots, bool has_ended)
{
    const struct call_block *shared = block_of(harvested);
    size_t used = shared->used;
    if (shared->kind != CALL_BLOCK_OF_SPANS || used <= sizeof *shared ||
        used > harvested->size - PROBE_BLOCK_OFFSET)
        return;
    AUTO_FREE struct call_block *block = memory_copy(shared, used);
    struct span_moment now = read_clocks(recording, block, has_ended);
    for (size_t offset = sizeof *block; offset + sizeof(struct open_span) <= used;) {
        const struct open_span *span = (const void *)((const char *)block + offset);
        offset += sizeof *span + roundup((size_t)span->text_size, 8);
        if (offset <= used && span->slot < SPAN_SLOTS && (slots >> span->slot & 1) &&
            !(span->flags & (SPAN_IS_CLOSED | SPAN_IS_WATCHED)) &&
            recording->control->calls.span_serials[span->slot] == span->serial)
            write_span(recording, block, span, &now);
    }
}

static void take_ended(struct call_harvest *harvest)
{
    CLEANUP(table_deinit) struct table living = {0};
    find_new_blocks(harvest);
    if (harvest->blocks.count == 0)
        return;
    LIBRARY_FOREACH_SLOT(slot, harvest->recording->control)
        if (slot->tid != 0)
            table_insert(&living, slot->process);
    size_t kept = 0;
    ARRAY_FOREACH(block, &harvest->blocks) {
        if (table_find(&living, block_of(block)->process)) {
            harvest->blocks.items[kept++] = *block;
            continue;
        }
        write_counts(harvest->recording, block_of(block));
        write_open(harvest->recording, block, UINT64_MAX, true);
        events_unmap(block->chunk, block->size);
    }
    harvest->blocks.count = kept;
}

void call_harvest_write_open(struct call_harvest *harvest, uint64_t slots)
{
    take_ended(harvest);
    ARRAY_FOREACH(block, &harvest->blocks)
        write_open(harvest->recording, block, slots, false);
}

void call_harvest_look_for_ends(struct call_harvest *harvest)
{
    if (!harvest->recording->control->calls.newest_block || clock_now_ns() < harvest->next_look_ns)
        return;
    take_ended(harvest);
    harvest->next_look_ns = clock_now_ns() + look_period_ns;
}

void call_harvest_deinit(struct call_harvest *harvest)
{
    ARRAY_FOREACH(block, &harvest->blocks)
        events_unmap(block->chunk, block->size);
    ARRAY_DEINIT(&harvest->blocks);
    table_deinit(&harvest->seen);
}
