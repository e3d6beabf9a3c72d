/* The spans that `collector span` recorded. */
#pragma once

#include "analyzer/model/analysis.h"

struct span {
    char *name, *label; /* the label may be "" */
    uint32_t process, thread;
    uint64_t start_ns, end_ns;
    uint64_t wall_ns; /* leaves out time stopped in the debugger */
    uint64_t cpu_ns;
    uint64_t lock_ns, io_ns; /* off the CPU; 0 before spans_add_waits() */
    bool is_unfinished;
};

typedef ARRAY(struct span) span_array;

void spans_deinit(span_array *spans);
#define AUTO_SPANS CLEANUP(spans_deinit)

/* Every span that analysis_update() has read, the slowest first. Unfinished ones come last: one
 * whose end was skipped, as after an error, would otherwise seem the slowest of all. */
MUST_USE struct error *spans_read(struct analysis *analysis, span_array *spans);

/* The metric that tells of waits for locks, or -1 if none was recorded. */
int spans_lock_metric(const struct catalog *catalog);
MUST_USE struct error *spans_add_waits(struct analysis *analysis, span_array *spans);

/* Fills the empty `windows` with the spans that `which` stands for: `slowest`; `slowest:N`, the Nth
 * slowest; `unfinished`; a label or a function's name; or else a part of a label. */
MUST_USE struct error *spans_find_windows(struct analysis *analysis, const char *which,
                                          window_array *windows);
