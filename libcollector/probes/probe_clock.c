#include "libcollector/probes/probe_clock.h"

/* A wait that is shorter than the gap counts as CPU time. */
static const uint64_t longest_gap_ns = 8 * NS_PER_US, longest_run_ns = 200 * NS_PER_US;
static const uint64_t shortest_measure_ns = NS_PER_MS, longest_measure_ns = NS_PER_S;

static void measure_rate(struct probe_clock *clock)
{
    uint64_t elapsed_ns = clock->base_ns - clock->first_ns;
    uint64_t ticks = clock->base_ticks - clock->first_ticks;
    if (elapsed_ns >= longest_measure_ns || (int64_t)ticks <= 0) {
        clock->first_ns = clock->base_ns;
        clock->first_ticks = clock->base_ticks;
    } else if (elapsed_ns >= shortest_measure_ns) {
        clock->ns_per_tick = MAX((elapsed_ns << 32) / ticks, 1);
        clock->longest_gap_ticks = (longest_gap_ns << 32) / clock->ns_per_tick;
        clock->longest_run_ticks = (longest_run_ns << 32) / clock->ns_per_tick;
    }
}

/* The C library's clock_gettime uses only general registers. */
void probe_clock_set(struct probe_clock *clock)
{
    clock->base_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t before = machine_ticks();
    clock->base_ns = clock_now_ns();
    clock->base_ticks = machine_ticks();
    if (clock->base_ticks - before < MACHINE_TICKS_PER_US)
        measure_rate(clock);
    else /* It was interrupted, so the two readings do not belong together. */
        clock->base_ticks -= clock->longest_run_ticks;
}
