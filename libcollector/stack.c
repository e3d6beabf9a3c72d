#include "libcollector/stack.h"

#include "common/clock.h"

#include <errno.h>

enum { MAX_FRAMES = 1 << 16 };

/* One walk of a stack, and the loads that it made while they could be replayed from the trie. */
struct walk {
    struct unwind_cursor cursor;
    size_t frame_count, load_count;
    const uint64_t *fp_word; /* where the cursor's frame pointer was read from; NULL once probed */
    bool is_complete, is_replayable;
};

static void note_load(struct walk *walk, struct region *loads, const uint64_t *word, uint64_t value)
{
    walk->is_replayable &= region_reserve(loads, (walk->load_count + 1) * sizeof(struct trie_load));
    if (walk->is_replayable)
        ((struct trie_load *)loads->base)[walk->load_count++] = (struct trie_load){word, value};
}

/* Notes what the step just taken depended on. `fp` is the frame pointer from before it. */
static void note_step(struct walk *walk, struct thread *thread, uint64_t sp, uint64_t fp)
{
    const struct unwind_cursor *cursor = &walk->cursor;
    struct unwind_rule rule = cursor->rule;
    if ((rule.kind != UNWIND_RULE_SP && rule.kind != UNWIND_RULE_FP) || cursor->sp <= sp ||
        cursor->sp > thread->bounds.top || rule.fp_offset > 0 ||
        (rule.fp_offset != 0 && cursor->sp + (uint64_t)rule.fp_offset < sp)) {
        walk->is_replayable = false;
        return;
    }
    if (rule.kind == UNWIND_RULE_FP && walk->fp_word)
        note_load(walk, &thread->loads, TAKE(walk->fp_word), fp);
    note_load(walk, &thread->loads, (const uint64_t *)cursor->sp - 1, cursor->pc);
    if (rule.fp_offset != 0)
        walk->fp_word = (const uint64_t *)(cursor->sp + (uint64_t)rule.fp_offset);
}

static void walk_stack(struct walk *walk, struct thread *thread, struct region *frames)
{
    struct unwind_cursor *cursor = &walk->cursor;
    enum unwind_status status = UNWIND_STEPPED;
    while (status == UNWIND_STEPPED && walk->frame_count < MAX_FRAMES &&
           region_reserve(frames, (walk->frame_count + 1) * sizeof(uint64_t))) {
        uint64_t sp = cursor->sp, fp = cursor->fp;
        ((uint64_t *)frames->base)[walk->frame_count++] = unwind_address(cursor);
        status = unwind_step(cursor);
        if (status == UNWIND_STEPPED && walk->is_replayable)
            note_step(walk, thread, sp, fp);
    }
    walk->is_complete = status == UNWIND_COMPLETE;
    walk->is_replayable &= walk->is_complete && cursor->rule.kind == UNWIND_RULE_OUTERMOST;
}

/* Leaves out the wrappers that only passed a call on. Returns how many frames are left. */
static size_t drop_wrappers(uint64_t *frames, size_t count)
{
    size_t kept = MIN(count, 1);
    for (size_t i = kept; i < count; i++)
        if (!binding_range_holds(&library.binding.own, frames[i]))
            frames[kept++] = frames[i];
    return kept;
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
        trie_clear(&thread->trie);
}

/* Starts at `frame` or, without one, at `context`. */
static void begin_walk(struct walk *walk, struct thread *thread, const struct unwind_space *space,
                       const ucontext_t *context, const struct machine_frame *frame)
{
    struct unwind_registers registers;
    struct unwind_memory stack = {0};
    if (!frame)
        unwind_registers_from_context(&registers, context);
    uint64_t sp = frame ? (uintptr_t)(frame + 1) : registers.values[UNWIND_SP];
    bool is_own_stack = bounds_reach(&thread->bounds, sp - UNWIND_RED_ZONE);
    bounds_find(&thread->bounds, sp, &stack);
    walk->frame_count = walk->load_count = 0;
    walk->is_replayable = is_own_stack && frame;
    if (!frame) {
        unwind_begin(&walk->cursor, space, &stack, &registers);
        return;
    }
    unwind_begin_at_return(&walk->cursor, space, &stack, frame->return_address, sp,
                           frame->caller_fp);
    walk->fp_word = &frame->caller_fp;
    note_load(walk, &thread->loads, &frame->return_address, frame->return_address);
}

static uint32_t capture(struct thread *thread, struct recorder *recorder, const ucontext_t *context,
                        const struct machine_frame *frame)
{
    const struct unwind_space space = {&library.rules, unwind_find_loaded_object, bounds_find,
                                       &thread->bounds};
    struct walk walk;
    if (events_halted(recorder->stream.events))
        return NODE_ROOT;
    /* A walk that meets an object in the place of an unloaded one may have used stale rules. */
    do {
        catch_up(thread, recorder);
        begin_walk(&walk, thread, &space, context, frame);
        walk_stack(&walk, thread, &recorder->frames);
    } while (!objects_announce(&recorder->stream, recorder->frames.base, walk.frame_count));
    /* A sample of the library's own work says so. */
    if (frame || !thread->busy)
        walk.frame_count = drop_wrappers(recorder->frames.base, walk.frame_count);
    uint32_t stack = stack_table_intern(&recorder->stacks, &recorder->stream, clock_now_ns(),
                                        recorder->frames.base, walk.frame_count, !walk.is_complete);
    if (walk.is_replayable && stack != NODE_ROOT)
        trie_add(&thread->trie, thread->loads.base, walk.load_count, stack);
    return stack;
}

uint32_t stack_capture_interrupted(struct thread *thread, const ucontext_t *context)
{
    return capture(thread, &thread->clock, context, NULL);
}

uint32_t stack_capture_slowly(struct thread *thread, const struct machine_frame *frame)
{
    int saved_errno = errno;
    uint32_t stack = capture(thread, &thread->events, NULL, frame);
    errno = saved_errno;
    return stack;
}
