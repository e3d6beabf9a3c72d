#include "libcollector/trail.h"

#include "common/macros.h"
#include "common/unwind/rules.h"

void trail_clear(struct trail *trail)
{
    region_release(&trail->frames);
    region_release(&trail->fresh);
    region_release(&trail->loads);
    trail->count = 0;
}

/* Goes outwards from the `count`th frame, and returns how many are left at the first whose words
 * have changed, that one included; 0 if there is none. In this order it reads only what unwinding
 * would, and never a stack that has been unmapped since. */
static size_t find_change(const struct trail_frame *frames, size_t count)
{
    while (--count > 0) {
        const struct trail_frame *frame = &frames[count - 1];
        if (*frame->word != frame->pc || UNLIKELY(frame->fp_word && *frame->fp_word != frame->fp))
            break;
    }
    return count;
}

static bool is_same_place(const struct trail_frame *known, const struct trail_frame *place)
{
    return known->word == place->word && known->pc == place->pc &&
           (!known->needs_fp || known->fp == place->fp);
}

/* Moves `place` to its caller. False if that takes more than reading between it and `top`. */
static bool step(struct trail_frame *place, struct unwind_rule rule, uintptr_t top)
{
    uintptr_t sp = (uintptr_t)(place->word + 1);
    uintptr_t cfa = (rule.kind == UNWIND_RULE_FP ? place->fp : sp) + (uintptr_t)rule.cfa_offset;
    uintptr_t saved = cfa + (uintptr_t)rule.fp_offset;
    if ((rule.kind != UNWIND_RULE_SP && rule.kind != UNWIND_RULE_FP) || cfa <= sp || cfa > top ||
        saved < sp || saved > cfa || (cfa | saved) % sizeof(uint64_t) != 0)
        return false;
    place->word = (const uint64_t *)cfa - 1;
    place->pc = *place->word;
    place->fp_word = rule.fp_offset ? (const uint64_t *)saved : NULL;
    place->fp = rule.fp_offset ? *place->fp_word : place->fp;
    return true;
}

/* The same for UNWIND_RULE_REALIGNED, which reads one word more. That becomes `link`. */
static bool step_realigned(struct trail_frame *place, struct unwind_rule rule, uintptr_t top,
                           struct trail_frame *link)
{
    uintptr_t fp = place->fp, saved = fp + (uintptr_t)rule.cfa_offset;
    if (saved <= (uintptr_t)place->word || saved >= fp || fp >= top ||
        (fp | saved) % sizeof(uint64_t) != 0)
        return false;
    const uint64_t *word = (const uint64_t *)saved;
    uintptr_t cfa = *word;
    if (cfa <= fp || cfa > top || cfa % sizeof(uint64_t) != 0)
        return false;
    *link = (struct trail_frame){.word = word, .pc = cfa, .is_link = true};
    place->word = (const uint64_t *)cfa - 1;
    place->pc = *place->word;
    place->fp_word = (const uint64_t *)fp;
    place->fp = *place->fp_word;
    return true;
}

/* Field by field: a wide load of what narrow stores have just written waits until they retire. */
static void copy_place(struct trail_frame *to, const struct trail_frame *from)
{
    to->word = from->word;
    to->pc = from->pc;
    to->fp_word = from->fp_word;
    to->fp = from->fp;
}

/* Puts the fresh frames inside the first `kept`. */
static inline bool extend(struct trail *trail, size_t kept, size_t fresh_count)
{
    size_t count = kept + fresh_count;
    if (count > TRAIL_MAX_FRAMES ||
        !region_reserve(&trail->frames, count * sizeof(struct trail_frame)))
        return false;
    struct trail_frame *frames = trail->frames.base;
    bool needs_fp = kept > 0 && frames[kept - 1].needs_fp;
    for (struct trail_frame *frame = &frames[kept]; fresh_count > 0; frame++) {
        const struct trail_frame *fresh = (struct trail_frame *)trail->fresh.base + --fresh_count;
        copy_place(frame, fresh);
        frame->uses_fp = fresh->uses_fp;
        frame->is_link = fresh->is_link;
        frame->needs_fp = needs_fp = fresh->uses_fp | (fresh->keeps_fp & needs_fp);
        frame->fp_word = needs_fp ? frame->fp_word : NULL;
    }
    trail->count = count;
    return true;
}

bool trail_follow(struct trail *trail, const struct unwind_space *space,
                  const struct machine_frame *frame, uintptr_t top, size_t *kept)
{
    struct trail_frame place = {.word = &frame->return_address,
                                .pc = frame->return_address,
                                .fp_word = &frame->caller_fp,
                                .fp = frame->caller_fp};
    const struct trail_frame *frames = trail->frames.base;
    size_t outer = trail->count, fresh_count = 0;
    for (;;) {
        while (outer > 0 && frames[outer - 1].word < place.word)
            outer--;
        if (outer > 0 && is_same_place(&frames[outer - 1], &place)) {
            size_t changed = find_change(frames, outer);
            if (!changed)
                break;
            outer = changed;
        }
        if (fresh_count >= TRAIL_MAX_FRAMES ||
            !region_reserve(&trail->fresh, (fresh_count + 2) * sizeof place))
            return false;
        struct unwind_rule rule = unwind_find_rule(space, place.pc - 1);
        struct trail_frame *fresh = (struct trail_frame *)trail->fresh.base + fresh_count++;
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
    if (!extend(trail, outer, fresh_count))
        return false;
    if (outer > 0) {
        struct trail_frame *joint = (struct trail_frame *)trail->frames.base + outer - 1;
        joint->fp_word = joint->needs_fp ? place.fp_word : NULL;
    }
    *kept = outer;
    return true;
}

/* A frame pointer is loaded only where it is used, since the frames before cannot tell that. */
const struct trie_load *trail_loads(struct trail *trail, size_t *count)
{
    if (!region_reserve(&trail->loads, 2 * trail->count * sizeof(struct trie_load)))
        return NULL;
    const struct trail_frame *frames = trail->frames.base;
    struct trie_load *loads = trail->loads.base, *next = loads;
    const uint64_t *fp_word = NULL;
    for (size_t i = trail->count; i-- > 0;) {
        *next++ = (struct trie_load){frames[i].word, frames[i].pc};
        fp_word = frames[i].fp_word ?: fp_word;
        if (frames[i].uses_fp && fp_word)
            *next++ = (struct trie_load){TAKE(fp_word), frames[i].fp};
    }
    *count = (size_t)(next - loads);
    return loads;
}
