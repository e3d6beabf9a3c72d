/* Exact counts of calls, and spans. common/format/call_blocks.h describes their data. */
#pragma once

#include "common/format/call_blocks.h"
#include "libcollector/calls/label_pages.h"
#include "libcollector/probes/probe_clock.h"

/* A thread has one lane for its ordinary spans. The other is for those of a signal handler that has
 * interrupted the library. */
struct span_lane {
    struct call_block *block; /* or NULL */
    struct stream *stream;
    struct probe_clock clock;
    /* The last span was too brief to read the CPU clock. The next is likely to be so too, and then
     * the CPU time at its start does not matter. */
    bool was_brief;
};

struct calls_thread {
    struct span_lane lanes[2];
    struct label_pages pages;
    struct call_counter *counters[CALL_COUNTER_BLOCKS];
};

HOOKS_DEFINE_STATE_OF(calls)

/* Whether the call that `frame` begins was made by the library for its own purposes. */
static inline bool calls_is_own(const struct library_thread *thread,
                                const struct probe_frame *frame)
{
    return thread->busy &&
           binding_range_holds(&library.binding.own, machine_probe_return_address(frame));
}

static inline bool calls_is_attached(const struct library_thread *thread)
{
    return thread &&
           thread->serial == atomic_load_explicit(&library.process.serial, memory_order_relaxed) &&
           !control_has_ended(&library.control);
}

/* A task that `clone` made with no thread-local storage sees its maker's state, and must not use
 * it. */
static inline bool calls_is_stranger(const struct library_thread *thread)
{
    return UNLIKELY(library.has_raw_threads) && calls_is_attached(thread) &&
           sandbox_call(SYS_gettid, 0, 0, 0, 0) != thread->tid;
}

/* Whether thread_attach has anything to do. */
static inline bool calls_needs_attaching(const struct library_thread *thread)
{
    return library.connection || (thread && thread->connection);
}

static inline bool span_is_live(const struct open_span *span)
{
    return !(span->flags & SPAN_IS_CLOSED) &&
           atomic_load_explicit(&library.control.calls.span_serials[span->slot],
                                memory_order_relaxed) == span->serial;
}

static inline uint64_t span_form(const struct open_span *span)
{
    return (uint64_t)span->slot * SPAN_LABEL_FORMS + span->form;
}

/* For a span that has its `end`. */
static inline uint64_t span_off_cpu_ns(const struct open_span *span)
{
    uint64_t elapsed_ns = span->end.time_ns - span->start.time_ns;
    uint64_t cpu_ns = span->end.cpu_ns - MIN(span->start.cpu_ns, span->end.cpu_ns);
    return elapsed_ns - MIN(cpu_ns, elapsed_ns);
}

/* NULL for the offset 0. */
static inline struct open_span *span_at(struct call_block *block, uint32_t offset)
{
    return offset ? (struct open_span *)((char *)block + offset) : NULL;
}

/* The newest first. `block` may be NULL. */
#define SPANS_FOREACH(span, block)                                                                 \
    for (struct open_span *span = (block) ? span_at(block, (block)->newest) : NULL; span;          \
         span = span_at(block, span->older))

/* The functions below need probe_run_slowly. */

void calls_attach(void *unused);

/* Counts a call whose counter is not ready. The context is its struct probe_frame. */
void calls_count_slowly(void *frame);

/* Makes room for the largest span in the struct span_lane, if it can. */
void calls_grow_lane(void *lane);

/* Records a span that has its `end`. */
void calls_write_span(struct stream *stream, const struct open_span *span, bool is_unfinished);
