/* Keeps the probes that the collector wants in every object of the process.
 * common/format/probe_exchange.h gives the protocol. */
#pragma once

#include "libcollector/core/library_state.h"
#include "libcollector/core/region.h"

struct library_probes {
    struct probe_image_list images; /* Unwinders walk it at any time, so no member leaves it. */
    bool has_extended_state;
    uint32_t expects_returns; /* see probe_expect_returns */

    /* The rest is for the thread that has set `is_scanning`. */
    _Atomic bool is_scanning;
    struct region seen; /* the objects that have been looked at */
    size_t seen_count;
    uint32_t generation; /* of the probes that the last scan asked for */
};

extern LIBRARY_GLOBAL struct library_probes library_probes;

#define PROBE_IMAGES_FOREACH(image)                                                                \
    for (struct probe_image *image = (struct probe_image *)library_probes.images.first; image;     \
         image = (struct probe_image *)image->next)

/* For a new program, which has one thread and has not begun to run. */
void probes_start(void);

/* The loader has changed its list of objects. No code of a new one has run. */
void probes_follow_loader(void *unused);

/* Removes the jumps while threads run, for an experiment that has closed. */
void probes_remove(void);

/* A `find_probe` for struct unwind_space. Ignores `context`. */
const struct probe_row *probes_find_row(void *context, uint64_t address, uint64_t *base);
