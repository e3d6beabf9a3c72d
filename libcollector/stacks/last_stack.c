#include "libcollector/stacks/last_stack.h"

#include "common/macros.h"
#include "common/unwind/rules.h"

void last_stack_clear(struct last_stack *last)
{
    region_release(&last->frames);
    region_release(&last->fresh);
    region_release(&last->loads);
    last->count = 0;
}

/* Compares the callers of frames[count - 1] with the stack, going outwards. Returns the index plus
 * one of the first frame whose words have changed, or 0. In this order it reads only what unwinding
 * would, and never memory that has been unmapped since. */
static size_t find_change(const struct last_stack_frame *frames, size_t count)
{
    while (--count > 0) {
        const struct last_stack_frame *frame = &frames[count - 1];
        if (*frame->from.word != frame->pc ||
            UNLIKELY(frame->fp_word && *frame->fp_word != frame->fp))
            break;
    }
    return count;
}

static bool is_same_place(const struct last_stack_frame *known,
                          const struct last_stack_frame *place)
{
    return known->from.word == place->from.word &&
           machine_return_sp(known->from) == machine_return_sp(place->from) &&
           known->pc == place->pc && (!known->needs_fp || known->fp == place->fp);
}

static void move_to_caller(struct last_stack_frame *place, uintptr_t cfa, struct unwind_rule rule)
{
    uintptr_t word = cfa + (uintptr_t)unwind_return_offset(rule.fp_offset);
    place->from = machine_return_at((const uint64_t *)word, cfa);
    place->pc = *place->from.word;
}

/* Moves `place` to its caller. False unless the rule is simple and reads only below `top`. */
static bool step(struct last_stack_frame *place, struct unwind_rule rule, uintptr_t top)
{
    uintptr_t sp = machine_return_sp(place->from);
    uintptr_t cfa = (rule.kind == UNWIND_RULE_FP ? place->fp : sp) + (uintptr_t)rule.cfa_offset;
    uintptr_t saved = cfa + (uintptr_t)rule.fp_offset;
    if ((rule.kind != UNWIND_RULE_SP && rule.kind != UNWIND_RULE_FP) || cfa <= sp || cfa > top ||
        saved < sp || saved > cfa || (cfa | saved) % sizeof(uint64_t) != 0)
        return false;
    move_to_caller(place, cfa, rule);
    place->fp_word = rule.fp_offset ? (const uint64_t *)saved : NULL;
    place->fp = rule.fp_offset ? *place->fp_word : place->fp;
    return true;
}

/* The same for UNWIND_RULE_REALIGNED, which reads one word more. That becomes `link`. */
static bool step_realigned(struct last_stack_frame *place, struct unwind_rule rule, uintptr_t top,
                           struct last_stack_frame *link)
{
    uintptr_t fp = place->fp, saved = fp + (uintptr_t)rule.cfa_offset;
    if (saved <= (uintptr_t)place->from.word || saved >= fp || fp >= top ||
        (fp | saved) % sizeof(uint64_t) != 0)
        return false;
    const uint64_t *word = (const uint64_t *)saved;
    uintptr_t cfa = *word;
    if (cfa <= fp || cfa > top || cfa % sizeof(uint64_t) != 0)
        return false;
    *link = (struct last_stack_frame){
        .from = machine_return_at(word, saved), .pc = cfa, .is_link = true};
    move_to_caller(place, cfa, rule);
    place->fp_word = (const uint64_t *)fp;
    place->fp = *place->fp_word;
    return true;
}

/* Field by field: a wide load of what narrow stores have just written waits until they retire. */
static void copy_place(struct last_stack_frame *copy, const struct last_stack_frame *original)
{
    copy->from = original->from;
    copy->pc = original->pc;
    copy->fp_word = original->fp_word;
    copy->fp = original->fp;
}

/* Keeps the `kept` outermost frames, and appends the fresh ones to them. */
static inline bool extend(struct last_stack *last, size_t kept, size_t fresh_count)
{
    size_t count = kept + fresh_count;
    if (count > LAST_STACK_MAX_FRAMES ||
        !region_reserve(&last->frames, count * sizeof(struct last_stack_frame)))
        return false;
    struct last_stack_frame *frames = last->frames.base;
    bool needs_fp = kept > 0 && frames[kept - 1].needs_fp;
    for (struct last_stack_frame *frame = &frames[kept]; fresh_count > 0; frame++) {
        const struct last_stack_frame *fresh =
            (struct last_stack_frame *)last->fresh.base + --fresh_count;
        copy_place(frame, fresh);
        frame->uses_fp = fresh->uses_fp;
        frame->is_link = fresh->is_link;
        frame->needs_fp = needs_fp = fresh->uses_fp | (fresh->keeps_fp & needs_fp);
        frame->fp_word = needs_fp ? frame->fp_word : NULL;
    }
    last->count = count;
    return true;
}

bool last_stack_update(struct last_stack *last, const struct unwind_space *space,
                       const struct machine_frame *frame, uintptr_t top, size_t *kept)
{
    struct last_stack_frame place = {.from = machine_frame_return(frame),
                                     .pc = frame->return_address,
                                     .fp_word = &frame->caller_fp,
                                     .fp = frame->caller_fp};
    const struct last_stack_frame *frames = last->frames.base;
    size_t outer = last->count, fresh_count = 0;
    for (;;) {
        while (outer > 0 && frames[outer - 1].from.word < place.from.word)
            outer--;
        if (outer > 0 && is_same_place(&frames[outer - 1], &place)) {
            size_t changed = find_change(frames, outer);
            if (!changed)
                break;
            outer = changed;
        }
        if (fresh_count >= LAST_STACK_MAX_FRAMES ||
            !region_reserve(&last->fresh, (fresh_count + 2) * sizeof place))
            return false;
        struct unwind_rule rule = unwind_find_rule(space, place.pc - 1);
        struct last_stack_frame *fresh =
            (struct last_stack_frame *)last->fresh.base + fresh_count++;
        copy_place(fresh, &place);
        fresh->uses_fp = rule.kind == UNWIND_RULE_FP;
        fresh->keeps_fp = rule.fp_offset == 0;
        fresh->is_link = false;
        if (rule.kind == UNWIND_RULE_OUTERMOST) {
            outer = 0;
            break;
        }
        if (LIKELY(step(&place, rule, top)))
            continue;
        if (rule.kind != UNWIND_RULE_REALIGNED || !step_realigned(&place, rule, top, fresh + 1))
            return false;
        fresh->uses_fp = true;
        fresh_count++;
    }
    if (!extend(last, outer, fresh_count))
        return false;
    if (outer > 0) {
        struct last_stack_frame *joint = (struct last_stack_frame *)last->frames.base + outer - 1;
        joint->fp_word = joint->needs_fp ? place.fp_word : NULL;
    }
    *kept = outer;
    return true;
}

/* The load of a saved frame pointer is listed at the frame that uses it, not at the one that saved
 * it. Otherwise the same inner frames would give different loads under different callers. */
const struct trie_load *last_stack_loads(struct last_stack *last, size_t *count)
{
    if (!region_reserve(&last->loads, 2 * last->count * sizeof(struct trie_load)))
        return NULL;
    const struct last_stack_frame *frames = last->frames.base;
    struct trie_load *loads = last->loads.base, *next = loads;
    const uint64_t *fp_word = NULL;
    for (size_t i = last->count; i-- > 0;) {
        *next++ = (struct trie_load){frames[i].from.word, frames[i].pc};
        fp_word = frames[i].fp_word ?: fp_word;
        if (frames[i].uses_fp && fp_word)
            *next++ = (struct trie_load){TAKE(fp_word), frames[i].fp};
    }
    *count = (size_t)(next - loads);
    return loads;
}
