/* Records who opens each OpenMP parallel region, and which threads work for that opener. */
#pragma once

#include "libcollector/core/library_thread.h"

/* What regions need of the runtime that runs them. */
struct openmp_queries {
    int (*thread_number)(void);
    int (*team_size)(void);
};

/* Lives in the frame of the wrapper that opens the region. */
struct openmp_region {
    const struct openmp_queries *queries;
    const struct library_thread *opener;
    uint32_t opener_tid, depth;
    uint32_t serial; /* of the experiment that has its record, or 0 */
};

/* The opener calls these around the runtime's own function. `queries` must be set. */
void openmp_region_open(struct openmp_region *region, const struct machine_frame *frame);
void openmp_region_close(const struct openmp_region *region);

/* Each thread of the team calls this before it runs the region's body. */
void openmp_region_enter(const struct openmp_region *region);

/* runtimes.c: sends the calls that open regions, in every runtime loaded so far, to wrappers. */
void openmp_wrap_runtimes(void);
/* The same without the loader's lock, for a runtime that starts a thread at `routine`. Only the
 * objects on the calling thread's stack are rebound, since no other is sure to stay loaded. */
void openmp_wrap_starter(const void *routine, const struct machine_frame *frame);
