/* The last stack that a thread recorded, kept so that the next need not be unwound in full.
 *
 * A real program has far more stacks than fit in a cache, but each differs from the one before in
 * only its few innermost frames. So a walk ends as soon as it stands where the last one stood, and
 * only the frames inside that place are looked up. The words further out are compared with what
 * they were, every one, so the answer is exact; those loads do not wait for each other. */
#pragma once

#include "common/unwind/unwind.h"
#include "libcollector/arch/arch.h"
#include "libcollector/core/region.h"
#include "libcollector/stacks/trie.h"

enum { LAST_STACK_MAX_FRAMES = 1 << 16 };

struct last_stack_frame {
    struct machine_return from; /* where `pc` was read from */
    uint64_t pc;
    const uint64_t *fp_word; /* where `fp` was read from; NULL if it was not, or is not needed */
    uint64_t fp;
    uint32_t node; /* for the caller to fill in */
    bool uses_fp;  /* the rule that finds its caller is based on `fp` */
    bool keeps_fp; /* its caller has the same `fp`; set only in `fresh` */
    bool needs_fp; /* the frames further out depend on `fp` */
    bool is_link;  /* no frame, but the word in which a realigned one keeps its CFA, now in `pc` */
};

/* All zeros is an empty one. */
struct last_stack {
    struct region frames; /* outermost first */
    struct region fresh;  /* scratch: those of the walk in progress, innermost first */
    struct region loads;  /* scratch for last_stack_loads */
    size_t count;
};

/* Makes `last` the stack of whatever called the function that owns `frame`, all of which must be
 * readable up to `top`. `kept` becomes the number of outer frames that are as they were, with their
 * nodes. False, with `last` unchanged, if some frame has no simple rule or there is no memory.
 * Preserves errno. */
bool last_stack_update(struct last_stack *last, const struct unwind_space *space,
                       const struct machine_frame *frame, uintptr_t top, size_t *kept);

/* The loads that unwind the stack in `last`, for trie_add. NULL if there is no memory. */
const struct trie_load *last_stack_loads(struct last_stack *last, size_t *count);

void last_stack_clear(struct last_stack *last);
