/* The spans that `collector span` recorded. */
#pragma once

#include "analyzer/model/analysis.h"

struct span {
    char *name, *label; /* the label may be "" */
    uint32_t process, thread;
    uint64_t start_ns, end_ns;
    uint64_t wall_ns; /* leaves out time stopped in the debugger */
    uint64_t cpu_ns;
    uint64_t lock_ns, io_ns; /* off the CPU */
    bool is_unfinished;
};

typedef ARRAY(struct span) span_array;

/* The copy owns its strings. */
struct span span_copy(const struct span *span);
void span_deinit(struct span *span);
void spans_deinit(span_array *spans);
#define AUTO_SPANS CLEANUP(spans_deinit)

/* For qsort: the slowest first. Unfinished spans come last: one whose end was skipped, as after an
 * error, would otherwise seem the slowest of all. */
int span_compare(const void *left, const void *right);

/* Visits every span that analysis_update() has read, once and in no order. */
typedef void span_visitor(void *context, const struct span *span);
MUST_USE struct error *spans_each(struct analysis *analysis, span_visitor *visit, void *context);

/* Keeps all of them, in no order. */
MUST_USE struct error *spans_read(struct analysis *analysis, span_array *spans);

/* The first `wanted` spans by span_compare(), of any number. Set `wanted` to 1 or more, and zero
 * the rest. `spans` is sorted and of the right size only once it has been settled. */
struct slowest_spans {
    size_t wanted;
    span_array spans;
    uint64_t offered;
    bool is_full;
};

void slowest_spans_offer(struct slowest_spans *slowest, const struct span *span);
void slowest_spans_settle(struct slowest_spans *slowest);

/* The metric that tells of waits for locks, or -1 if none was recorded. */
int spans_lock_metric(const struct catalog *catalog);

/* Fills the empty `windows` with the spans that `which` stands for: `slowest`; `slowest:N`, the Nth
 * slowest; `unfinished`; a label or a function's name; or else a part of a label. */
MUST_USE struct error *spans_find_windows(struct analysis *analysis, const char *which,
                                          window_array *windows);
