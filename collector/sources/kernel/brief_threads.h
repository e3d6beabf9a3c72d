/*
 * Decides when the ring engine must sample faster than its interval.
 *
 * A new thread inherits a timer that starts with a whole interval, and the kernel offers no way to
 * start it elsewhere. A thread that ends sooner is never sampled. So while such threads use much of
 * the CPU time, the engine samples at BRIEF_INTERVAL_NS.
 */
#pragma once

#include "common/clock.h"

#include <stdbool.h>

enum { BRIEF_INTERVAL_NS = 250 * NS_PER_US };

/* Starts zeroed. */
struct brief_threads {
    uint64_t fast_until_ns, slow_until_ns;
    struct {
        uint64_t start_ns;
        uint64_t cpu_ns;
        uint64_t missed_ns; /* of that, what the usual interval would leave with no stack */
        uint64_t ended, lost_before;
    } window;
};

/* A thread that began during the experiment has ended, after running for `cpu_ns`. */
void brief_threads_note_end(struct brief_threads *brief, uint64_t cpu_ns, uint64_t interval_ns);

/* Whether to sample fast from `time_ns` on. `lost` counts the samples that were ever lost. */
bool brief_threads_need_fast_samples(struct brief_threads *brief, uint64_t time_ns, uint64_t lost);
