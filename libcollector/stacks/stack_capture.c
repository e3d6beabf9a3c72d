#include "libcollector/stacks/stack_capture.h"

#include "common/clock.h"
#include "libcollector/core/own_stack.h"
#include "libcollector/probes/probe_images.h"

#include <errno.h>

/* The stack that capturing may use, with room to spare. */
enum { CAPTURE_BYTES = 4096 };

static struct unwind_space space_of(struct library_thread *thread)
{
    return (struct unwind_space){&objects.rules, unwind_find_loaded_object, stack_bounds_find,
                                 &stacks_of(thread)->bounds, probes_find_row};
}

static bool is_wrapper(uint64_t address)
{
    return binding_range_holds(&library.binding.own, address);
}

static bool has_node(const struct last_stack_frame *frame)
{
    return !frame->is_link && !is_wrapper(frame->pc - 1);
}

static uint64_t time_for_frames(const struct stack_writer *writer)
{
    uint64_t last_load_ns = objects.last_load_ns;
    return writer->event_ns ? MAX(writer->event_ns, last_load_ns) : clock_now_ns();
}

static void clear_caches(struct stacks_thread *stacks)
{
    trie_clear(&stacks->trie);
    last_stack_clear(&stacks->last);
}

/* NULL if the process has no interpreter, or there is no memory. */
static struct python_chain *python_chain_of(struct stack_writer *writer)
{
    if (LIKELY(!objects.python.code.end))
        return NULL;
    if (UNLIKELY(!writer->python))
        writer->python = python_chain_create();
    return writer->python;
}

static void update_python_chain(struct stack_writer *writer, uint64_t low, uint64_t high,
                                bool is_at_call)
{
    struct python_request request = {.python = &objects.python,
                                     .stream = writer->stream,
                                     .event_ns = writer->event_ns ? time_for_frames(writer) : 0,
                                     .low = low,
                                     .high = high,
                                     .is_at_call = is_at_call};
    python_chain_update(writer->python, &request);
}

/* Forgets the stacks from before the last unloading of code. */
static void forget_stale_stacks(struct library_thread *thread, struct stack_writer *writer)
{
    uint32_t unloadings = (uint32_t)objects.epoch;
    if (writer->code_epoch == unloadings)
        return;
    writer->code_epoch = unloadings;
    stack_table_clear(&writer->table);
    if (writer == &stacks_of(thread)->for_wrappers)
        clear_caches(stacks_of(thread));
}

/* Starts at `frame` or, without one, at `context`. */
static void begin_walk(struct unwind_cursor *cursor, struct library_thread *thread,
                       const struct unwind_space *space, const ucontext_t *context,
                       const struct machine_frame *frame)
{
    struct unwind_registers registers;
    struct unwind_memory stack = {0};
    if (!frame)
        unwind_registers_from_context(&registers, context);
    uint64_t sp =
        frame ? machine_return_sp(machine_frame_return(frame)) : registers.values[UNWIND_SP];
    uint64_t page = (uintptr_t)frame & -(uint64_t)ARCH_SMALLEST_PAGE;
    if (!stack_bounds_reach(&stacks_of(thread)->bounds, sp - UNWIND_RED_ZONE) && frame)
        stack = (struct unwind_memory){page, ARCH_SMALLEST_PAGE, (const uint8_t *)page};
    else
        stack_bounds_find(&stacks_of(thread)->bounds, sp, &stack);
    if (frame)
        unwind_begin_at_return(cursor, space, &stack, frame->return_address, sp, frame->caller_fp);
    else
        unwind_begin(cursor, space, &stack, &registers);
}

/* Grows `frames`, and `sps` unless that is NULL, until the stack fits. Returns whether the walk
 * reached the outermost frame. */
static bool walk(struct unwind_cursor *cursor, struct region *frames, struct region *sps,
                 size_t *count)
{
    enum unwind_status status = UNWIND_TOO_DEEP;
    *count = 0;
    while (status == UNWIND_TOO_DEEP && *count < LAST_STACK_MAX_FRAMES &&
           region_reserve(frames, (*count + 1) * sizeof(uint64_t)) &&
           (!sps || region_reserve(sps, frames->size))) {
        size_t room = MIN(frames->size / sizeof(uint64_t), LAST_STACK_MAX_FRAMES) - *count, added;
        status = unwind_frames(cursor, (uint64_t *)frames->base + *count,
                               sps ? (uint64_t *)sps->base + *count : NULL, room, &added);
        *count += added;
    }
    return status == UNWIND_COMPLETE;
}

/* Adds Python's frames to the `count` native ones of a walk, and returns the new count. A stack
 * that was cut may have had the interpreter further out. */
static size_t add_python_frames(struct library_thread *thread, struct stack_writer *writer,
                                size_t count, bool *is_complete)
{
    const uint64_t *frames = writer->frames.base, *sps = writer->python->sps.base;
    struct stacks_thread *stacks = stacks_of(thread);
    size_t first = 0;
    while (first < count && !binding_range_holds(&objects.python.code, frames[first]))
        first++;
    if (count == 0 || (first == count && *is_complete))
        return count;
    update_python_chain(writer, first < count ? sps[first] : stacks->bounds.low,
                        *is_complete ? sps[count - 1] : stacks->bounds.top, false);
    if (writer == &stacks->for_wrappers)
        stacks->last.count = 0; /* its nodes were made with the chain as it was */
    *is_complete &= !writer->python->is_cut;
    return python_chain_splice(writer->python, &writer->frames, count);
}

/* Leaves out the wrappers that only passed a call on. Returns how many frames are left. */
static size_t drop_wrappers(uint64_t *frames, size_t count)
{
    size_t kept = MIN(count, 1);
    for (size_t i = kept; i < count; i++)
        if (!is_wrapper(frames[i]))
            frames[kept++] = frames[i];
    return kept;
}

/* Uses the unwinder, which works for any stack. */
static __attribute__((noinline)) uint32_t unwind_whole(struct library_thread *thread,
                                                       struct stack_writer *writer,
                                                       const ucontext_t *context,
                                                       const struct machine_frame *frame)
{
    const struct unwind_space space = space_of(thread);
    struct unwind_cursor cursor;
    struct python_chain *python;
    size_t count;
    bool is_complete;
    if (events_halted(writer->stream->events))
        return NODE_ROOT;
    /* A walk that meets an object in the place of an unloaded one may have used stale rules. */
    do {
        forget_stale_stacks(thread, writer);
        begin_walk(&cursor, thread, &space, context, frame);
        python = python_chain_of(writer);
        is_complete = walk(&cursor, &writer->frames, python ? &python->sps : NULL, &count);
    } while (!objects_announce(writer->stream, writer->frames.base, count) ||
             python != python_chain_of(writer));
    if (python)
        count = add_python_frames(thread, writer, count, &is_complete);
    /* A sample that interrupts the library's own work keeps the library's frames, to show its cost.
     */
    if (frame || !thread->busy)
        count = drop_wrappers(writer->frames.base, count);
    return stack_table_intern(&writer->table, writer->stream, time_for_frames(writer),
                              writer->frames.base, count, !is_complete);
}

/* Writes the frames of the last stack from `first` on, which are new to the stream. False if the
 * stream refuses them, or if a frame is in an object that has replaced another. */
static __attribute__((noinline)) bool
write_frames(struct stack_writer *writer, struct last_stack *last, size_t first, uint32_t node)
{
    struct last_stack_frame *frames = last->frames.base;
    int saved_errno = errno;
    bool is_sound = true;
    for (size_t i = first; is_sound && i < last->count; i++)
        is_sound = objects_announce(writer->stream, &(uint64_t){frames[i].pc - 1}, 1);
    errno = saved_errno;
    uint64_t time_ns = time_for_frames(writer);
    for (size_t i = first; is_sound && i < last->count; i++) {
        if (has_node(&frames[i])) {
            node = stack_table_intern_frame(&writer->table, writer->stream, time_ns, node,
                                            frames[i].pc - 1);
            is_sound = node != NODE_ROOT;
        }
        frames[i].node = node;
    }
    return is_sound;
}

/* Gives their nodes to the frames of the last stack from `first` on. */
static bool find_nodes(struct stack_writer *writer, struct last_stack *last, size_t first)
{
    struct last_stack_frame *frames = last->frames.base;
    uint32_t node = first > 0 ? frames[first - 1].node : NODE_ROOT;
    for (size_t i = first; i < last->count; i++) {
        if (has_node(&frames[i])) {
            uint32_t child = stack_table_find(&writer->table, node, frames[i].pc - 1);
            if (child == NODE_ROOT)
                return write_frames(writer, last, i, node);
            node = child;
        }
        frames[i].node = node;
    }
    return true;
}

/* Whether the last stack has a frame in the interpreter. Such a frame is seldom far in. */
static bool is_in_python(const struct last_stack *last)
{
    const struct last_stack_frame *frames = last->frames.base;
    for (size_t i = 0; i < last->count; i++)
        if (!frames[i].is_link && binding_range_holds(&objects.python.code, frames[i].pc))
            return true;
    return false;
}

static __attribute__((noinline)) uint32_t write_frame(struct stack_writer *writer, uint32_t parent,
                                                      uint64_t address)
{
    int saved_errno = errno;
    bool is_sound = objects_announce(writer->stream, &address, 1);
    errno = saved_errno;
    return is_sound ? stack_table_intern_frame(&writer->table, writer->stream,
                                               time_for_frames(writer), parent, address)
                    : NODE_ROOT;
}

/* Moves `node` to its child at `address`. False in the same cases as write_frames. */
static inline bool descend(struct stack_writer *writer, uint32_t *node, uint64_t address)
{
    *node = stack_table_find(&writer->table, *node, address) ?: write_frame(writer, *node, address);
    return *node != NODE_ROOT;
}

/* Like find_nodes, with the links of the Python chain as callers of the frames that run them. The
 * nodes stay valid up to the first change in either of the two. */
static bool find_mixed_nodes(struct stack_writer *writer, struct last_stack *last, size_t first)
{
    const struct python_chain *chain = writer->python;
    struct last_stack_frame *frames = last->frames.base;
    struct python_link *links = chain->links.base;
    size_t link = first > 0 ? chain->same : 0;
    while (first < last->count && link > 0 &&
           links[link - 1].frame.anchor < machine_return_sp(frames[first].from))
        link--;
    while (first > 0 && machine_return_sp(frames[first - 1].from) <= chain->changed_anchor)
        first--;
    bool follows_link = link > 0 && (first == 0 || links[link - 1].frame.anchor <
                                                       machine_return_sp(frames[first - 1].from));
    uint32_t node = follows_link ? links[link - 1].node
                    : first > 0  ? frames[first - 1].node
                                 : NODE_ROOT;
    for (size_t i = first; i < last->count; i++) {
        uint64_t sp = machine_return_sp(frames[i].from);
        for (; link < chain->count && links[link].frame.anchor >= sp; link++) {
            if (links[link].address && !descend(writer, &node, links[link].address))
                return false;
            links[link].node = node;
        }
        if (has_node(&frames[i]) && !descend(writer, &node, frames[i].pc - 1))
            return false;
        frames[i].node = node;
    }
    return link == chain->count;
}

/* Many Python stacks share one native stack, so these never enter the trie. */
static uint32_t capture_with_python(struct stacks_thread *stacks, const struct machine_frame *frame,
                                    size_t kept)
{
    struct stack_writer *writer = &stacks->for_wrappers;
    struct last_stack *last = &stacks->last;
    update_python_chain(writer, (uintptr_t)frame, stacks->bounds.top, true);
    if (!writer->python->is_cut && find_mixed_nodes(writer, last, kept))
        return ((struct last_stack_frame *)last->frames.base)[last->count - 1].node;
    last->count = 0;
    return NODE_ROOT;
}

/* Uses the last stack. `frame` is on the thread's own stack. NODE_ROOT unless all frames are
 * simple. */
static uint32_t capture_from_last_stack(struct library_thread *thread,
                                        const struct machine_frame *frame)
{
    const struct unwind_space space = space_of(thread);
    struct stacks_thread *stacks = stacks_of(thread);
    struct last_stack *last = &stacks->last;
    size_t kept, load_count;
    if (stacks->for_wrappers.code_epoch != objects.epoch ||
        !last_stack_update(last, &space, frame, stacks->bounds.top, &kept))
        return NODE_ROOT;
    struct python_chain *python = python_chain_of(&stacks->for_wrappers);
    if (python && is_in_python(last))
        return capture_with_python(stacks, frame, kept);
    if (python)
        python->count = 0;
    if (!find_nodes(&stacks->for_wrappers, last, kept)) {
        last->count = kept;
        return NODE_ROOT;
    }
    uint32_t stack = ((struct last_stack_frame *)last->frames.base)[last->count - 1].node;
    const struct trie_load *loads =
        trie_wants_stack(&stacks->trie) ? last_stack_loads(last, &load_count) : NULL;
    if (loads)
        trie_add(&stacks->trie, loads, load_count, stack);
    return stack;
}

size_t stack_capture_addresses(struct library_thread *thread, const struct machine_frame *frame,
                               uint64_t *addresses, size_t capacity)
{
    const struct unwind_space space = space_of(thread);
    struct unwind_cursor cursor;
    size_t count;
    begin_walk(&cursor, thread, &space, NULL, frame);
    unwind_stack(&cursor, addresses, capacity, &count);
    return count;
}

uint32_t stack_capture_interrupted(struct library_thread *thread, const ucontext_t *context)
{
    return unwind_whole(thread, &stacks_of(thread)->for_handler, context, NULL);
}

static __attribute__((noinline)) uint32_t
capture(struct library_thread *thread, const struct machine_frame *frame, bool is_on_threads_stack)
{
    uint32_t stack = is_on_threads_stack ? capture_from_last_stack(thread, frame) : NODE_ROOT;
    if (stack != NODE_ROOT)
        return stack;
    int saved_errno = errno;
    stack = unwind_whole(thread, &stacks_of(thread)->for_wrappers, NULL, frame);
    errno = saved_errno;
    return stack;
}

struct capture_request {
    const struct machine_frame *frame;
    bool is_on_threads_stack;
    uint32_t stack;
};

static void serve_capture(void *context)
{
    struct capture_request *request = context;
    request->stack = capture(library_thread, request->frame, request->is_on_threads_stack);
}

uint32_t stack_capture_slowly(struct library_thread *thread, const struct machine_frame *frame)
{
    struct stack_bounds *bounds = &stacks_of(thread)->bounds;
    if (events_halted(thread->stream.events))
        return NODE_ROOT;
    if (LIKELY(!library.has_small_stacks && (uintptr_t)frame < bounds->top &&
               stack_bounds_reach(bounds, (uintptr_t)frame - CAPTURE_BYTES)))
        return capture(thread, frame, true);
    struct capture_request request = {frame, stack_bounds_reach(bounds, (uintptr_t)frame),
                                      NODE_ROOT};
    if (request.is_on_threads_stack)
        own_stack_run(serve_capture, &request);
    else
        own_stack_run_from_coroutine(serve_capture, &request);
    return request.stack;
}

static void adopt(struct library_thread *thread)
{
    struct stacks_thread *stacks = stacks_of(thread);
    stacks->for_wrappers.stream = &thread->stream;
    stacks->for_handler.stream = &thread->handler_stream;
    stack_bounds_init(&stacks->bounds);
    clear_caches(stacks);
}

static void clear_writer(struct stack_writer *writer)
{
    stack_table_clear(&writer->table);
    region_release(&writer->frames);
    python_chain_destroy(TAKE(writer->python));
}

static void detach(struct library_thread *thread)
{
    clear_writer(&stacks_of(thread)->for_wrappers);
    clear_writer(&stacks_of(thread)->for_handler);
    clear_caches(stacks_of(thread));
}

static uint32_t open_experiment(void)
{
    objects_forget();
    return 0;
}

const struct library_hooks stacks_hooks = {
    .open = open_experiment,
    .fork = objects_abandon_dlclose,
    .adopt = adopt,
    .detach = detach,
};
