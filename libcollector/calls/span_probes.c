/* The probes that time calls. Nothing of the program's is changed, its return addresses included:
 * each exit has a probe, which finds its span by the stack pointer. */
#include "libcollector/calls/span_label.h"
#include "libcollector/core/own_stack.h"
#include "libcollector/stacks/stack_capture.h"

enum { BRIEF_NS = 8000, SPAN_STACK_BYTES = 2048 };

/* One passage of a probe. */
struct span_visit {
    struct library_thread *thread;
    struct span_lane *lane;
    const struct probe_frame *frame;
    const struct span_site *site;
};

typedef void span_action(const struct span_visit *visit);

LIBRARY_EXPORT __attribute__((noipa)) void
cdbx_collector_hand_over_span(UNUSED const struct open_span *span)
{
    __asm__ volatile("" ::: "memory");
}

static inline uint64_t frame_of(const struct span_visit *visit)
{
    return visit->frame->registers[visit->site->frame_register] +
           (uint64_t)(int64_t)visit->site->frame_offset;
}

static inline bool is_of_site(const struct open_span *span, const struct span_site *site)
{
    return span->slot == site->slot && span->serial == site->serial &&
           !(span->flags & SPAN_IS_CLOSED);
}

/* Copies whole words. */
static inline void copy_text(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t word;
        __builtin_memcpy(&word, (const char *)from + i, sizeof word);
        __asm__("" : "+r"(word)); /* The loop must not become a call of memcpy. */
        __builtin_memcpy((char *)to + i, &word, sizeof word);
    }
}

struct span_record {
    struct stream *stream;
    const struct open_span *span;
    bool is_unfinished;
};

static void write_slowly(void *context)
{
    const struct span_record *record = context;
    calls_write_span(record->stream, record->span, record->is_unfinished);
}

static inline uint8_t *put_small(uint8_t *out, uint64_t number)
{
    *out = (uint8_t)number;
    return number < 0x80 ? out + 1 : coding_put_number(out, number);
}

/* Codes the first fields of a RECORD_PROBED_SPAN as stream_write would. */
static inline __attribute__((always_inline)) void
write_span(struct stream *stream, const struct open_span *span, bool is_unfinished)
{
    enum { NUMBERS_LIMIT = 4 * VARINT_LIMIT + 2 };
    if (UNLIKELY(events_halted(stream->events))) {
        stream->events->events_dropped++;
        return;
    }
    if (UNLIKELY(stream->end - stream->next < STREAM_SHORT_RECORD + span->text_size ||
                 span->end.stopped_ns != span->start.stopped_ns)) {
        probe_run_slowly(write_slowly, &(struct span_record){stream, span, is_unfinished});
        return;
    }
    uint64_t time_ns = MAX(span->end.time_ns, stream->time_ns);
    bool is_unusual = is_unfinished || time_ns != span->end.time_ns;
    bool is_long = NUMBERS_LIMIT + VARINT_LIMIT + 3 + span->text_size >= 0x80;
    uint8_t *start = stream->next, *body = start + 2 + is_long;
    uint8_t *out = coding_put_difference(body, &stream->time_ns, time_ns);
    out = put_small(out, span_form(span));
    out = put_small(out, span->end.time_ns - span->start.time_ns);
    out = put_small(out, span_off_cpu_ns(span));
    out = coding_put_signed(out, span->number);
    copy_text(out, span->text, span->text_size);
    out += span->text_size;
    if (UNLIKELY(is_unusual)) {
        if (!span->text_size)
            *out++ = '\0';
        *out++ = is_unfinished;
        *out++ = 0;
        out = coding_put_number(out, time_ns - span->end.time_ns);
    }
    size_t length = (size_t)(out - body);
    start[0] = RECORD_PROBED_SPAN;
    start[1] = (uint8_t)(is_long ? length | 0x80 : length);
    if (is_long)
        start[2] = (uint8_t)(length >> 7);
    stream_publish(stream, out);
}

static inline void drop_closed(struct call_block *block)
{
    for (struct open_span *span; (span = span_at(block, block->newest)) && !span_is_live(span);) {
        atomic_store_explicit(&block->used, block->newest, memory_order_relaxed);
        block->newest = span->older;
    }
}

/* The span keeps an end that it has. */
static inline __attribute__((always_inline)) void finish(const struct span_visit *visit,
                                                         struct open_span *span, bool has_returned)
{
    bool is_finished = has_returned || (span->flags & SPAN_HAS_END);
    if (!(span->flags & SPAN_HAS_END))
        span->end = probe_clock_read(&visit->lane->clock);
    visit->lane->was_brief = span->end.time_ns - span->start.time_ns < BRIEF_NS;
    if (LIKELY(!(span->flags & SPAN_IS_WATCHED))) {
        write_span(visit->lane->stream, span, !is_finished);
    } else if (has_returned &&
               span->end.time_ns - span->start.time_ns >
                   visit->site->slow_ns + span->end.stopped_ns - span->start.stopped_ns) {
        span->flags |= SPAN_HAS_END;
        cdbx_collector_hand_over_span(span);
    }
    span->flags |= SPAN_IS_CLOSED;
}

static __attribute__((noinline)) void abandon(const struct span_visit *visit,
                                              struct open_span *span)
{
    finish(visit, span, false);
}

/* A span in the frame of a new call was left without a return, unless it led to the call. Returns
 * false if the call is only the next round of an inlined loop. */
static __attribute__((noinline)) bool clear_frame(const struct span_visit *visit, uint64_t frame)
{
    const struct span_site *site = visit->site;
    struct call_block *block = visit->lane->block;
    SPANS_FOREACH(span, block)
    {
        if (!is_of_site(span, site))
            continue;
        if (site->flags & SPAN_HAS_UNTIL) {
            if (!(span->flags & SPAN_HAS_END) || span->frame > frame)
                break;
            abandon(visit, span);
        } else if (span->frame > frame) {
            break;
        } else if (span->frame == frame && span->copy == site->copy) {
            if (span->flags & SPAN_LOOPS)
                return false;
            if ((span->flags & SPAN_HAS_TAILS) &&
                span->return_address == machine_probe_return_address(visit->frame))
                break;
            abandon(visit, span);
        }
    }
    drop_closed(block);
    return true;
}

static inline bool has_room(const struct call_block *block)
{
    return block && atomic_load_explicit(&block->used, memory_order_relaxed) +
                            sizeof(struct open_span) + SPAN_LABEL_LIMIT + 8 <=
                        block->capacity;
}

/* Returns the lane's block, or NULL if the span is lost. */
static __attribute__((noinline)) struct call_block *make_room(const struct span_visit *visit)
{
    struct events_header *events = visit->lane->stream->events;
    const struct call_block *block = visit->lane->block;
    /* At its largest, a block is not packed again for each call of a deep recursion. */
    bool is_full = block && block->capacity > CHUNK_SIZE_LIMIT / 2 &&
                   library.control.calls.spans_lost % 1024 != 0;
    if (!is_full && !events_halted(events))
        probe_run_slowly(calls_grow_lane, visit->lane);
    if (has_room(visit->lane->block))
        return visit->lane->block;
    if (events_halted(events))
        events->events_dropped++;
    else
        library.control.calls.spans_lost++;
    return NULL;
}

/* Gives the newest span its label, and publishes the span. */
static inline void put_label(const struct span_visit *visit, struct open_span *span)
{
    struct call_block *block = visit->lane->block;
    if (visit->site->count)
        span_label_make(calls_of(visit->thread), visit->frame, visit->site, span);
    atomic_store_explicit(&block->used,
                          block->newest + (uint32_t)sizeof *span + ((span->text_size + 7U) & ~7U),
                          memory_order_release);
}

static inline __attribute__((always_inline)) void begin(const struct span_visit *visit)
{
    const struct span_site *site = visit->site;
    struct call_block *block = visit->lane->block;
    uint64_t frame = frame_of(visit);
    const struct open_span *outer = block ? span_at(block, block->newest) : NULL;
    if (UNLIKELY(outer && (outer->frame <= frame || (outer->flags & SPAN_HAS_UNTIL))) &&
        !clear_frame(visit, frame))
        return;
    if (UNLIKELY(!(atomic_load_explicit(&library.control.calls.spans_seen, memory_order_relaxed) >>
                       site->slot &
                   1)))
        library.control.calls.spans_seen |= UINT64_C(1) << site->slot;
    uint32_t state = atomic_load_explicit(&library.control.state, memory_order_relaxed);
    if (UNLIKELY(state && (state != CONTROL_PAUSED || !(site->flags & SPAN_IS_WATCHED))) ||
        UNLIKELY(!has_room(block) && !(block = make_room(visit))))
        return;
    uint32_t offset = atomic_load_explicit(&block->used, memory_order_relaxed);
    struct open_span *span = (struct open_span *)((char *)block + offset);
    span->frame = frame;
    span->return_address = machine_probe_return_address(visit->frame);
    span->older = block->newest;
    span->copy = site->copy;
    span->slot = site->slot;
    span->serial = site->serial;
    span->flags = site->flags;
    span->start.time_ns = 0;
    span->form = SPAN_LABEL_TEXT;
    span->number = span->text_size = 0;
    block->newest = offset;
    put_label(visit, span);
    span->start = probe_clock_take(&visit->lane->clock, visit->lane->was_brief && !span->older);
}

/* Tail calls can put several spans in one frame. A span in a frame further out ends the search,
 * unless none has been found: it may be another coroutine's. */
static inline __attribute__((always_inline)) void end(const struct span_visit *visit)
{
    const struct span_site *site = visit->site;
    struct call_block *block = visit->lane->block;
    uint64_t frame = frame_of(visit);
    bool has_found = false;
    SPANS_FOREACH(span, block)
    {
        if (has_found && span->frame != frame)
            break;
        if (span->frame == frame && is_of_site(span, site) &&
            (!site->copy || span->copy == site->copy)) {
            has_found = true;
            finish(visit, span, true);
        }
    }
    if (has_found)
        drop_closed(block);
}

static struct open_span *next_of_site(const struct span_visit *visit, const struct open_span *inner)
{
    struct call_block *block = visit->lane->block;
    struct open_span *span = span_at(block, inner ? inner->older : block->newest);
    while (span && !is_of_site(span, visit->site))
        span = span_at(block, span->older);
    return span;
}

/* A signal handler's span may have come and gone since the entry, but none is left above. */
static void add_label(const struct span_visit *visit)
{
    struct call_block *block = visit->lane->block;
    struct open_span *span = next_of_site(visit, NULL);
    if (!span || !(span->flags & SPAN_AWAITS_LABEL))
        return;
    span->flags &= (uint8_t)~SPAN_AWAITS_LABEL;
    if (span != span_at(block, block->newest)) { /* Another request has begun a span here too. */
        struct open_span *moved = span_at(block, block->used);
        if (!has_room(block))
            return;
        copy_text(moved, span, sizeof *span);
        span->flags |= SPAN_IS_CLOSED;
        moved->older = block->newest;
        block->newest = block->used;
        span = moved;
    }
    put_label(visit, span);
}

/* Libraries call their own closing functions, so an entry from deeper in the stack than the span's
 * start ends the span only for now. collector/live/call_follower.c pairs them in the same way. */
static void end_at_until(const struct span_visit *visit)
{
    uint64_t frame = frame_of(visit);
    struct open_span *span;
    while ((span = next_of_site(visit, NULL)) && (span->flags & SPAN_HAS_END)) {
        const struct open_span *outer = next_of_site(visit, span);
        bool outer_waits = outer && !(outer->flags & SPAN_HAS_END);
        bool caller_waits = outer_waits && outer->frame > span->frame;
        bool is_further_out = frame > span->end_frame;
        if (!is_further_out && !outer_waits)
            return;
        if (is_further_out && (!outer || (frame <= span->frame && !caller_waits)))
            break;
        abandon(visit, span);
    }
    if (!span)
        return;
    span->end = probe_clock_read(&visit->lane->clock);
    span->end_frame = frame;
    span->flags |= SPAN_HAS_END;
    if (frame >= span->frame)
        abandon(visit, span);
}

static bool has_probe_at_return(const struct span_visit *visit)
{
    const int64_t *distances = span_site_extra(visit->site);
    uint64_t address = machine_probe_return_address(visit->frame);
    for (size_t i = 0; i < visit->site->count; i++)
        if (visit->frame->registers[UNWIND_PC] + (uint64_t)distances[i] == address)
            return true;
    return false;
}

static void leave_by_tail_call(const struct span_visit *visit)
{
    struct call_block *block = visit->lane->block;
    uint64_t frame = frame_of(visit);
    SPANS_FOREACH(span, block)
    {
        if (span->frame != frame || !is_of_site(span, visit->site) || (span->flags & SPAN_IS_AWAY))
            continue;
        span->return_address = machine_probe_return_address(visit->frame);
        if (has_probe_at_return(visit)) {
            span->flags |= SPAN_IS_AWAY;
            probe_expect_returns();
        } else if (library_is_debugged()) {
            cdbx_collector_hand_over_span(span);
            span->flags |= SPAN_IS_CLOSED;
        } else {
            library.control.calls.spans_cut_short += !(span->flags & SPAN_IS_WATCHED);
            finish(visit, span, true);
        }
    }
}

static void end_at_return(const struct span_visit *visit)
{
    struct call_block *block = visit->lane->block;
    SPANS_FOREACH(span, block)
    if ((span->flags & SPAN_IS_AWAY) && span->frame == frame_of(visit) &&
        is_of_site(span, visit->site))
        finish(visit, span, true);
}

/* On another stack than the thread's own, only the callee of the frame that goes on is known to be
 * gone. The others are found when their frames are used again. */
static void abandon_skipped(void *context)
{
    const struct span_visit *visit = context;
    struct call_block *block = visit->lane->block;
    struct stack_bounds *bounds = &stacks_of(visit->thread)->bounds;
    uint64_t landing = visit->site->event == SPAN_EVENT_LONGJMP
                           ? machine_probe_longjmp_sp(visit->frame)
                           : machine_probe_caller_sp(visit->frame);
    bool is_on_own_stack = stack_bounds_reach(bounds, landing);
    SPANS_FOREACH(span, block)
    if (span_is_live(span) && !(span->flags & SPAN_HAS_UNTIL) &&
        (span->frame == landing ||
         (is_on_own_stack && span->frame < landing && stack_bounds_reach(bounds, span->frame))))
        abandon(visit, span);
}

static void follow_event(const struct span_visit *visit)
{
    switch (visit->site->event) {
    case SPAN_EVENT_LABEL:
        add_label(visit);
        break;
    case SPAN_EVENT_UNTIL:
        end_at_until(visit);
        break;
    case SPAN_EVENT_TAIL_CALL:
        leave_by_tail_call(visit);
        break;
    case SPAN_EVENT_RETURNED:
        end_at_return(visit);
        break;
    default:
        probe_run_slowly(abandon_skipped, (void *)visit);
    }
    drop_closed(visit->lane->block);
}

static inline bool is_wanted(const struct span_site *site)
{
    return atomic_load_explicit(&library.control.calls.span_serials[site->slot],
                                memory_order_relaxed) == site->serial &&
           (!site->needs_debugger || library_is_debugged());
}

static void begin_out_of_line(const struct span_visit *visit)
{
    if (is_wanted(visit->site))
        begin(visit);
}

static void end_out_of_line(const struct span_visit *visit)
{
    end(visit);
}

struct nested_visit {
    const struct probe_frame *frame;
    span_action *action;
};

/* With signals blocked, the handler's stream is free even though the thread is in the library. */
static void act_nested(void *context)
{
    const struct nested_visit *nested = context;
    struct library_thread *thread = library_thread;
    if (!thread_hold(thread, &thread->in_handler))
        return;
    nested->action(&(struct span_visit){thread, &calls_of(thread)->lanes[1], nested->frame,
                                        probe_frame_data(nested->frame)});
    thread->in_handler = false;
}

static inline bool has_spans(const struct span_lane *lane)
{
    return lane->block && lane->block->newest;
}

static __attribute__((noinline)) void act_unusually(const struct probe_frame *frame,
                                                    span_action *action)
{
    bool begins = action == begin_out_of_line;
    if (library_depth || (library_thread && library_thread->in_handler))
        return;
    if (!calls_is_attached(library_thread) && calls_needs_attaching(library_thread) &&
        !(library_thread && library_thread->busy))
        probe_run_slowly(calls_attach, NULL);
    struct library_thread *thread = library_thread;
    if (!calls_is_attached(thread))
        return;
    struct span_lane *lanes = calls_of(thread)->lanes;
    if (thread->busy) {
        if (begins ? !calls_is_own(thread, frame) : lanes[1].block && has_spans(&lanes[1]))
            probe_run_slowly(act_nested, &(struct nested_visit){frame, action});
    } else if (thread_hold(thread, &thread->busy)) {
        if (begins || has_spans(lanes))
            action(&(struct span_visit){thread, lanes, frame, probe_frame_data(frame)});
        thread_leave(thread);
    }
}

/* The thread, which is then busy; or NULL if anything is unusual. */
static inline struct library_thread *enter(void)
{
    struct library_thread *thread = library_thread;
    return LIKELY(thread && !library_depth &&
                  !atomic_load_explicit(&thread->busy, memory_order_relaxed) &&
                  !atomic_load_explicit(&thread->in_handler, memory_order_relaxed) &&
                  thread_hold(thread, &thread->busy))
               ? thread
               : NULL;
}

static __attribute__((noinline)) void serve_begin(void *context)
{
    const struct probe_frame *frame = context;
    const struct span_site *site = probe_frame_data(frame);
    struct library_thread *thread = enter();
    if (LIKELY(thread)) {
        if (LIKELY(is_wanted(site)))
            begin(&(struct span_visit){thread, calls_of(thread)->lanes, frame, site});
        thread_leave(thread);
    } else if (is_wanted(site) || !calls_is_attached(library_thread)) {
        act_unusually(frame, begin_out_of_line);
    }
}

static __attribute__((noinline)) void serve_end(void *context)
{
    const struct probe_frame *frame = context;
    struct library_thread *thread = enter();
    if (UNLIKELY(!thread)) {
        act_unusually(frame, end_out_of_line);
        return;
    }
    end(&(struct span_visit){thread, calls_of(thread)->lanes, frame, probe_frame_data(frame)});
    thread_leave(thread);
}

static __attribute__((noinline)) void serve_event(void *context)
{
    const struct probe_frame *frame = context;
    struct library_thread *thread = enter();
    if (UNLIKELY(!thread)) {
        act_unusually(frame, follow_event);
        return;
    }
    struct span_lane *lane = calls_of(thread)->lanes;
    if (has_spans(lane))
        follow_event(&(struct span_visit){thread, lane, frame, probe_frame_data(frame)});
    thread_leave(thread);
}

/* Chooses the stack as stack_capture_slowly does. */
static __attribute__((noinline)) void serve_with_care(void (*serve)(void *),
                                                      struct probe_frame *frame)
{
    struct stack_bounds *bounds = &stacks_of(library_thread)->bounds;
    if (calls_is_stranger(library_thread))
        library.control.calls.spans_lost += serve == serve_begin && library_is_recording();
    else if (library_depth)
        return;
    else if (!stack_bounds_reach(bounds, (uintptr_t)frame))
        own_stack_run_from_coroutine(serve, frame);
    else if (library.has_small_stacks ||
             !stack_bounds_reach(bounds, (uintptr_t)frame - SPAN_STACK_BYTES))
        own_stack_run(serve, frame);
    else
        serve(frame);
}

static inline __attribute__((always_inline)) void serve_with_room(void (*serve)(void *),
                                                                  struct probe_frame *frame)
{
    struct library_thread *thread = library_thread;
    if (LIKELY(!thread || (!library.has_small_stacks && !library.has_raw_threads &&
                           (uintptr_t)frame < stacks_of(thread)->bounds.top &&
                           (uintptr_t)frame - SPAN_STACK_BYTES >= stacks_of(thread)->bounds.low)))
        serve(frame);
    else
        serve_with_care(serve, frame);
}

void spans_on_begin(struct probe_frame *frame)
{
    serve_with_room(serve_begin, frame);
}

void spans_on_end(struct probe_frame *frame)
{
    serve_with_room(serve_end, frame);
}

void spans_on_event(struct probe_frame *frame)
{
    serve_with_room(serve_event, frame);
}

void spans_on_return(struct probe_frame *frame)
{
    serve_with_room(serve_event, frame);
}
