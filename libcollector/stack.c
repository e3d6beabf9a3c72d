#include "libcollector/stack.h"

#include "common/clock.h"

#include <errno.h>

static struct unwind_space space_of(struct thread *thread)
{
    return (struct unwind_space){&library.rules, unwind_find_loaded_object, bounds_find,
                                 &thread->bounds};
}

static bool is_wrapper(uint64_t address)
{
    return binding_range_holds(&library.binding.own, address);
}

static bool has_node(const struct trail_frame *frame)
{
    return !frame->is_link && !is_wrapper(frame->pc - 1);
}

static uint64_t time_for_frames(const struct recorder *recorder)
{
    uint64_t last_load_ns = library.objects.last_load_ns;
    return recorder->event_ns ? MAX(recorder->event_ns, last_load_ns) : clock_now_ns();
}

/* Forgets the stacks from before the last unloading of code. */
static void catch_up(struct thread *thread, struct recorder *recorder)
{
    uint32_t unloadings = (uint32_t)library.objects.epoch;
    if (recorder->code_epoch == unloadings)
        return;
    recorder->code_epoch = unloadings;
    stack_table_clear(&recorder->stacks);
    if (recorder == &thread->events)
        thread_forget_stacks(thread);
}

/* Starts at `frame` or, without one, at `context`. */
static void begin_walk(struct unwind_cursor *cursor, struct thread *thread,
                       const struct unwind_space *space, const ucontext_t *context,
                       const struct machine_frame *frame)
{
    struct unwind_registers registers;
    struct unwind_memory stack = {0};
    if (!frame)
        unwind_registers_from_context(&registers, context);
    uint64_t sp = frame ? (uintptr_t)(frame + 1) : registers.values[UNWIND_SP];
    bounds_reach(&thread->bounds, sp - UNWIND_RED_ZONE);
    bounds_find(&thread->bounds, sp, &stack);
    if (frame)
        unwind_begin_at_return(cursor, space, &stack, frame->return_address, sp, frame->caller_fp);
    else
        unwind_begin(cursor, space, &stack, &registers);
}

/* Returns whether it reached the outermost frame. */
static bool walk(struct unwind_cursor *cursor, struct region *frames, size_t *count)
{
    enum unwind_status status = UNWIND_STEPPED;
    for (*count = 0; status == UNWIND_STEPPED && *count < TRAIL_MAX_FRAMES &&
                     region_reserve(frames, (*count + 1) * sizeof(uint64_t));) {
        ((uint64_t *)frames->base)[(*count)++] = unwind_address(cursor);
        status = unwind_step(cursor);
    }
    return status == UNWIND_COMPLETE;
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

/* Serves any stack. */
static __attribute__((noinline)) uint32_t unwind_whole(struct thread *thread,
                                                       struct recorder *recorder,
                                                       const ucontext_t *context,
                                                       const struct machine_frame *frame)
{
    const struct unwind_space space = space_of(thread);
    struct unwind_cursor cursor;
    size_t count;
    bool is_complete;
    if (events_halted(recorder->stream.events))
        return NODE_ROOT;
    /* A walk that meets an object in the place of an unloaded one may have used stale rules. */
    do {
        catch_up(thread, recorder);
        begin_walk(&cursor, thread, &space, context, frame);
        is_complete = walk(&cursor, &recorder->frames, &count);
    } while (!objects_announce(&recorder->stream, recorder->frames.base, count));
    /* A sample of the library's own work says so. */
    if (frame || !thread->busy)
        count = drop_wrappers(recorder->frames.base, count);
    return stack_table_intern(&recorder->stacks, &recorder->stream, time_for_frames(recorder),
                              recorder->frames.base, count, !is_complete);
}

/* Writes the frames of the trail from `first` on, which the stream has not had. False if it refuses
 * them, or if one is in an object that has replaced another. */
static __attribute__((noinline)) bool write_frames(struct recorder *recorder, struct trail *trail,
                                                   size_t first, uint32_t node)
{
    struct trail_frame *frames = trail->frames.base;
    int saved_errno = errno;
    bool is_sound = true;
    for (size_t i = first; is_sound && i < trail->count; i++)
        is_sound = objects_announce(&recorder->stream, &(uint64_t){frames[i].pc - 1}, 1);
    errno = saved_errno;
    uint64_t time_ns = time_for_frames(recorder);
    for (size_t i = first; is_sound && i < trail->count; i++) {
        if (has_node(&frames[i])) {
            node = stack_table_intern_frame(&recorder->stacks, &recorder->stream, time_ns, node,
                                            frames[i].pc - 1);
            is_sound = node != NODE_ROOT;
        }
        frames[i].node = node;
    }
    return is_sound;
}

/* Gives their nodes to the frames of the trail from `first` on. */
static bool name_frames(struct recorder *recorder, struct trail *trail, size_t first)
{
    struct trail_frame *frames = trail->frames.base;
    uint32_t node = first > 0 ? frames[first - 1].node : NODE_ROOT;
    for (size_t i = first; i < trail->count; i++) {
        if (has_node(&frames[i])) {
            uint32_t child = stack_table_find(&recorder->stacks, node, frames[i].pc - 1);
            if (child == NODE_ROOT)
                return write_frames(recorder, trail, i, node);
            node = child;
        }
        frames[i].node = node;
    }
    return true;
}

/* Serves a stack of simple frames on the thread's own stack; NODE_ROOT for any other. */
static uint32_t follow_trail(struct thread *thread, const struct machine_frame *frame)
{
    const struct unwind_space space = space_of(thread);
    struct trail *trail = &thread->trail;
    size_t kept, load_count;
    if (thread->events.code_epoch != library.objects.epoch ||
        !bounds_reach(&thread->bounds, (uintptr_t)frame) ||
        !trail_follow(trail, &space, frame, thread->bounds.top, &kept))
        return NODE_ROOT;
    if (!name_frames(&thread->events, trail, kept)) {
        trail->count = kept;
        return NODE_ROOT;
    }
    uint32_t stack = ((struct trail_frame *)trail->frames.base)[trail->count - 1].node;
    const struct trie_load *loads =
        trie_wants_stack(&thread->trie) ? trail_loads(trail, &load_count) : NULL;
    if (loads)
        trie_add(&thread->trie, loads, load_count, stack);
    return stack;
}

uint32_t stack_capture_interrupted(struct thread *thread, const ucontext_t *context)
{
    return unwind_whole(thread, &thread->clock, context, NULL);
}

uint32_t stack_capture_slowly(struct thread *thread, const struct machine_frame *frame)
{
    if (events_halted(thread->events.stream.events))
        return NODE_ROOT;
    uint32_t stack = follow_trail(thread, frame);
    if (stack != NODE_ROOT)
        return stack;
    int saved_errno = errno;
    stack = unwind_whole(thread, &thread->events, NULL, frame);
    errno = saved_errno;
    return stack;
}
