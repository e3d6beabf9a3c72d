/* The last stack that a thread recorded, kept so that the next need not be unwound in full.
 *
 * A real program has far more stacks than fit in a cache, but each differs from the one before in
 * only its few innermost frames. So a walk ends as soon as it stands where the last one stood, and
 * only the frames inside that place are looked up. The words further out are compared with what
 * they were, every one, so the answer is exact; those loads do not wait for each other. */
#ifndef LIBCOLLECTOR_TRAIL_H
#define LIBCOLLECTOR_TRAIL_H

#include "common/unwind/unwind.h"
#include "libcollector/arch/arch.h"
#include "libcollector/region.h"
#include "libcollector/trie.h"

enum { TRAIL_MAX_FRAMES = 1 << 16 };

struct trail_frame {
    const uint64_t *word; /* where `pc` was read from; the frame's stack begins just above */
    uint64_t pc;
    const uint64_t
        *fp_word; /* where `fp` was read from, or NULL if it was not or does not matter */
    uint64_t fp;
    uint32_t node; /* for the user of the trail to fill in */
    bool uses_fp;  /* to find its caller */
    bool keeps_fp; /* its caller has the same; set only in `fresh` */
    bool needs_fp; /* the frames further out depend on it */
    bool is_link;  /* no frame, but the word in which a realigned one keeps its CFA, now in `pc` */
};

/* All zeros is an empty trail. */
struct trail {
    struct region frames; /* outermost first */
    struct region fresh;  /* scratch: those of the walk in progress, innermost first */
    struct region loads;  /* scratch for trail_loads */
    size_t count;
};

/* Makes the trail the stack of whatever called the function that owns `frame`, all of which must be
 * readable up to `top`. `kept` becomes the number of outer frames that are as they were, with their
 * nodes. False, with the trail unchanged, if some frame has no simple rule or there is no memory.
 * Preserves errno. */
bool trail_follow(struct trail *trail, const struct unwind_space *space,
                  const struct machine_frame *frame, uintptr_t top, size_t *kept);

/* The loads that unwind the trail's stack, for trie_add. NULL if there is no memory. */
const struct trie_load *trail_loads(struct trail *trail, size_t *count);

void trail_clear(struct trail *trail);

#endif
