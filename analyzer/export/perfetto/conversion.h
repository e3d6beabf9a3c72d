/* An experiment as a Perfetto trace. */
#pragma once

#include "analyzer/export/perfetto/writer.h"
#include "analyzer/reports/view.h"

/* Zeroed, it takes everything and dumps the heap at each sample point. */
struct perfetto_options {
    /* If not 0, the heap is dumped this often instead. There is always a last dump. */
    uint64_t heap_dump_period_ns;
    uint64_t heap_dump_phase_ns; /* before the first of those */
    bool omits_samples;          /* the sample points, and the counters that come with them */
    /* Says whether markers and counters of a collectorAPI category are wanted. */
    bool (*takes_category)(void *context, const char *category);
    void *context;
};

/* Writes what the view selects. The clocks must have been written. */
MUST_USE struct error *perfetto_write_view(struct perfetto_writer *writer, const struct view *view,
                                           const struct perfetto_options *options);
