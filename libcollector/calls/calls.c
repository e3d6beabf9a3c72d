/* Each thread's blocks, and all that the probes seldom do. */
#include "libcollector/calls/calls.h"

#include "libcollector/core/global_lock.h"
#include "libcollector/stacks/loaded_objects.h"

#include <dlfcn.h>
#include <string.h>

enum {
    BLOCK_HEADERS = PROBE_BLOCK_OFFSET + sizeof(struct call_block),
    LARGEST_SPAN = sizeof(struct open_span) + SPAN_LABEL_LIMIT,
    FIRST_LANE_BYTES = 2 * EVENTS_PAGE,
};

_Static_assert(BLOCK_HEADERS + CALL_BLOCK_COUNTERS * sizeof(struct call_counter) <= EVENTS_PAGE,
               "a block of counters is one page");

static struct chunk_header *chunk_of(struct call_block *block)
{
    return (struct chunk_header *)((char *)block - PROBE_BLOCK_OFFSET);
}

static struct call_block *block_of(struct call_counter *counters)
{
    return (struct call_block *)counters - 1;
}

/* NULL if the experiment has no room. */
static struct call_block *new_block(const struct library_thread *thread, enum call_block_kind kind,
                                    size_t size)
{
    struct connection *connection = thread->connection;
    struct chunk_header *chunk =
        events_halted(connection->events)
            ? NULL
            : events_new_chunk(connection->events, NULL, library.control.probes.stream, size, size,
                               false);
    if (!chunk)
        return NULL;
    struct call_block *block = (struct call_block *)((char *)chunk + PROBE_BLOCK_OFFSET);
    *block = (struct call_block){.older = library.control.calls.newest_block,
                                 .kind = kind,
                                 .process = connection->process,
                                 .tid = (uint32_t)thread->recorded_tid,
                                 .pid = library.identity.pid,
                                 .capacity = (uint32_t)(size - PROBE_BLOCK_OFFSET),
                                 .used = sizeof *block};
    while (!atomic_compare_exchange_weak(&library.control.calls.newest_block, &block->older,
                                         chunk->mark - CHUNK_MAGIC))
        continue;
    return block;
}

static void release_lane(struct span_lane *lane)
{
    if (lane->block)
        events_unmap(chunk_of(lane->block), lane->block->capacity + PROBE_BLOCK_OFFSET);
    lane->block = NULL;
}

void calls_attach(UNUSED void *unused)
{
    thread_attach();
}

static void record_calls(struct stream *stream, struct call_counter *counter)
{
    uint64_t count = counter->address ? call_counter_claim(counter) : 0;
    if (!count)
        return;
    uint64_t now_ns = clock_now_ns();
    uint32_t stack = stream_write_frame(stream, now_ns, NODE_ROOT, counter->address);
    STREAM_WRITE(stream, calls, now_ns, .stack = stack, .count = count);
}

/* With signals blocked, the handler's stream is free even if the thread is in a wrapper. */
void calls_count_slowly(void *context)
{
    const struct probe_frame *frame = context;
    const struct count_site *site = probe_frame_data(frame);
    struct library_thread *thread =
        calls_is_attached(library_thread) ? library_thread : thread_attach();
    if (!thread || !thread_hold(thread, &thread->in_handler))
        return;
    struct call_counter **counters = &calls_of(thread)->counters[site->block];
    struct call_block *block =
        *counters ? NULL : new_block(thread, CALL_BLOCK_OF_COUNTERS, EVENTS_PAGE);
    if (block)
        *counters = (struct call_counter *)(block + 1);
    if (*counters && library_is_recording()) {
        struct call_counter *counter = *counters + site->counter;
        record_calls(&thread->handler_stream, counter);
        objects_announce(&thread->handler_stream, &frame->registers[UNWIND_PC], 1);
        counter->address = frame->registers[UNWIND_PC];
        counter->calls++;
    }
    thread->in_handler = false;
}

/* Copies the live spans, oldest first. `to` may be `from`. */
static void pack_spans(struct call_block *to, struct call_block *from)
{
    uint32_t used = sizeof *to, newest = 0;
    for (uint32_t offset = sizeof *from, size; offset < from->used; offset += size) {
        struct open_span *span = span_at(from, offset);
        size = sizeof *span + roundup(span->text_size, 8);
        if (!span_is_live(span))
            continue;
        span->older = newest;
        memmove(span_at(to, used), span, size);
        newest = used;
        used += size;
    }
    from->newest = 0;
    from->used = sizeof *from;
    to->newest = newest;
    to->used = used;
}

void calls_grow_lane(void *context)
{
    struct span_lane *lane = context;
    struct call_block *old = lane->block;
    size_t size = old ? 2 * ((size_t)old->capacity + PROBE_BLOCK_OFFSET) : FIRST_LANE_BYTES;
    if (old)
        pack_spans(old, old);
    if (old && (old->used + 2 * LARGEST_SPAN < old->capacity || size > CHUNK_SIZE_LIMIT))
        return;
    struct call_block *block = new_block(library_thread, CALL_BLOCK_OF_SPANS, size);
    if (!block)
        return;
    if (old)
        pack_spans(block, old);
    release_lane(lane);
    lane->block = block;
}

void calls_write_span(struct stream *stream, const struct open_span *span, bool is_unfinished)
{
    uint64_t time_ns = MAX(span->end.time_ns, stream->time_ns);
    STREAM_WRITE(stream, probed_span, time_ns, .form = span_form(span),
                 .elapsed_ns = span->end.time_ns - span->start.time_ns,
                 .off_cpu_ns = span_off_cpu_ns(span), .number = (int64_t)span->number,
                 .label = span->text_size ? span->text : NULL, .is_unfinished = is_unfinished,
                 .stopped_ns = span->end.stopped_ns - span->start.stopped_ns,
                 .age_ns = time_ns - span->end.time_ns);
}

static void record_thread_calls(struct stream *stream, struct library_thread *thread)
{
    for (size_t i = 0; i < CALL_COUNTER_BLOCKS; i++) {
        struct call_counter *counters = calls_of(thread)->counters[i];
        for (size_t k = 0; counters && k < CALL_BLOCK_COUNTERS; k++)
            record_calls(stream, &counters[k]);
    }
}

static void record_all_calls(struct library_thread *writer)
{
    if (!library.control.calls.newest_block)
        return;
    GLOBAL_LOCK_SCOPE();
    struct stream *stream = &writer->stream;
    for (struct library_thread *each = library.threads; each; each = each->next) {
        if (each->serial != writer->serial)
            continue;
        stream_set_context(stream, stream->process, (uint32_t)each->recorded_tid);
        record_thread_calls(stream, each);
    }
    stream_set_context(stream, stream->process, (uint32_t)writer->recorded_tid);
}

/* A function that is loaded again, even at the same address, must have its object recorded anew. */
static void forget_unloaded(struct library_thread *writer)
{
    record_all_calls(writer);
    if (!library.control.calls.newest_block)
        return;
    GLOBAL_LOCK_SCOPE();
    for (struct library_thread *each = library.threads; each; each = each->next) {
        for (size_t i = 0; each->serial == writer->serial && i < CALL_COUNTER_BLOCKS; i++) {
            struct call_counter *counters = calls_of(each)->counters[i];
            struct dl_find_object found;
            for (size_t k = 0; counters && k < CALL_BLOCK_COUNTERS; k++)
                if (counters[k].address &&
                    _dl_find_object((void *)counters[k].address, &found) != 0)
                    counters[k].address = 0;
        }
    }
}

static void flush(struct library_thread *writer)
{
    if (!library.control.calls.newest_block)
        return;
    record_all_calls(writer);
    struct call_block *block = calls_of(writer)->lanes[0].block;
    if (block) {
        block->exit_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        block->exit_ns = clock_now_ns();
    }
}

static void end_thread(struct library_thread *thread)
{
    struct calls_thread *calls = calls_of(thread);
    if (!library.control.calls.newest_block)
        return;
    record_thread_calls(&thread->stream, thread);
    struct span_moment now = {clock_now_ns(), clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
                              library.control.stopped_ns};
    for (size_t i = 0; i < COUNT_OF(calls->lanes); i++) {
        struct call_block *block = calls->lanes[i].block;
        SPANS_FOREACH(span, block)
        {
            if (!span_is_live(span) || (span->flags & SPAN_IS_WATCHED))
                continue;
            if (!(span->flags & SPAN_HAS_END))
                span->end = now;
            calls_write_span(&thread->stream, span, !(span->flags & SPAN_HAS_END));
        }
        if (block)
            block->used = (block->newest = 0, sizeof *block);
    }
}

/* The state, with its blocks, has passed to another thread. */
static void enrol(struct library_thread *thread)
{
    struct calls_thread *calls = calls_of(thread);
    if (thread->serial != library.process.serial || !library.control.calls.newest_block)
        return;
    for (size_t i = 0; i < CALL_COUNTER_BLOCKS; i++)
        if (calls->counters[i])
            block_of(calls->counters[i])->tid = (uint32_t)thread->recorded_tid;
    for (size_t i = 0; i < COUNT_OF(calls->lanes); i++) {
        calls->lanes[i].clock.last_ticks = calls->lanes[i].clock.base_ticks = 0;
        if (calls->lanes[i].block)
            calls->lanes[i].block->tid = (uint32_t)thread->recorded_tid;
    }
}

static void attach(struct library_thread *thread)
{
    calls_of(thread)->pages.generation = 0;
    calls_of(thread)->lanes[0] = (struct span_lane){.stream = &thread->stream};
    calls_of(thread)->lanes[1] = (struct span_lane){.stream = &thread->handler_stream};
}

/* Counting does not mark a thread as busy, so the thread may be about to store to a counter.
 * Private memory therefore takes the place of each block. */
static void detach(struct library_thread *thread)
{
    struct calls_thread *calls = calls_of(thread);
    for (size_t i = 0; i < CALL_COUNTER_BLOCKS; i++)
        if (calls->counters[i])
            events_make_private(chunk_of(block_of(TAKE(calls->counters[i]))), EVENTS_PAGE);
    for (size_t i = 0; i < COUNT_OF(calls->lanes); i++)
        release_lane(&calls->lanes[i]);
}

const struct library_hooks calls_hooks = {
    .enrol = enrol,
    .attach = attach,
    .detach = detach,
    .thread_end = end_thread,
    .flush = flush,
    .unload = forget_unloaded,
};
