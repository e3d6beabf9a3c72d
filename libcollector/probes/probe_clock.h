/* The time and the thread's CPU time, for a probe. Reading the second is a system call, so both are
 * mostly worked out from the processor's counter, on the assumption that a thread whose probes
 * follow each other closely has not left the CPU in between. */
#pragma once

#include "common/format/call_blocks.h"
#include "libcollector/probes/probe_entry.h"

struct probe_clock {
    uint64_t last_ticks, last_ns;
    uint64_t longest_gap_ticks, longest_run_ticks; /* 0 until the rate is known */
    uint64_t ns_per_tick;                          /* with 32 bits of fraction */
    uint64_t base_ticks, base_ns, base_cpu_ns;     /* the last true reading */
    uint64_t first_ticks, first_ns;                /* the one from which the rate is measured */
};

void probe_clock_set(struct probe_clock *clock);

/* No two readings of one clock have the same time. If `is_loose`, the CPU time may include a wait
 * of up to a quarter of the longest run. */
static inline struct span_moment probe_clock_take(struct probe_clock *clock, bool is_loose)
{
    uint64_t ticks = machine_ticks(), run_ticks = ticks - clock->base_ticks;
    if (UNLIKELY(ticks - clock->last_ticks >= clock->longest_gap_ticks ||
                 run_ticks >= clock->longest_run_ticks) &&
        !(is_loose && run_ticks < clock->longest_run_ticks / 4)) {
        probe_clock_set(clock);
        ticks = clock->base_ticks;
    }
    uint64_t run_ns = (ticks - clock->base_ticks) * clock->ns_per_tick >> 32;
    clock->last_ticks = ticks;
    clock->last_ns = MAX(clock->base_ns + run_ns, clock->last_ns + 1);
    return (struct span_moment){
        clock->last_ns, clock->base_cpu_ns + run_ns,
        atomic_load_explicit(&library.control.stopped_ns, memory_order_relaxed)};
}

static inline struct span_moment probe_clock_read(struct probe_clock *clock)
{
    return probe_clock_take(clock, false);
}
