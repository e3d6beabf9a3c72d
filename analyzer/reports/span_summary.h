/* What the `spans` report says of the selected spans, from two readings of the experiments. */
#pragma once

#include "analyzer/model/spans.h"
#include "common/table.h"

/* Bin N holds the times from span_bin_start_ns(N) up to the next bin's start. */
enum { SPAN_BINS = 56 };

uint64_t span_bin_start_ns(size_t bin);

enum span_percentile { SPAN_MEDIAN, SPAN_P99, SPAN_PERCENTILES };

/* The finished spans of one function. */
struct span_function {
    char *name;
    uint64_t count, longest_ns;
    struct span total; /* only its times */
    uint64_t bins[SPAN_BINS];
    struct span typical[SPAN_PERCENTILES]; /* by nearest rank, so that they are real spans */

    /* Private. */
    struct table buckets; /* the count of each narrow range of times */
    struct span_pick {
        uint64_t bucket, rank; /* which holds the typical span, and its place there from 1 */
        span_array examples;   /* one of each time in the bucket */
        struct table counts;   /* by time */
    } picks[SPAN_PERCENTILES];
};

struct span_listing {
    struct slowest_spans slowest;
    uint64_t *positions; /* of each among all spans, selected or not, from 1 */
};

struct span_summary {
    const struct selection *selection;
    ARRAY(struct span_function) functions; /* by name */
    struct span_listing finished, unfinished;
};

/* Lists at most `most` finished spans, and as many unfinished ones. `summary` needs its deinit even
 * after an error. */
MUST_USE struct error *span_summary_init(struct span_summary *summary, struct analysis *analysis,
                                         const struct selection *selection, size_t most);
void span_summary_deinit(struct span_summary *summary);
