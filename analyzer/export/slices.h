/* The stretches of a thread's time that timelines draw: waits, MPI calls, markers and spans. */
#ifndef ANALYZER_EXPORT_SLICES_H
#define ANALYZER_EXPORT_SLICES_H

#include "analyzer/reports/view.h"
#include "common/format/records.h"

enum slice_kind {
    /* These nest within a thread. */
    SLICE_MARKER,
    SLICE_MPI,
    SLICE_WAIT,
    /* These overlap the others, and spans each other. */
    SLICE_OFFCPU,
    SLICE_SPAN,
};

/* Valid until the visitor returns. Its text has not been made safe. */
struct timeline_slice {
    enum slice_kind kind;
    uint32_t thread;
    uint64_t start_ns, end_ns;
    const char *category, *name;
    uint32_t stack;                  /* ROOT_STACK if it has none */
    enum record_wait_kind wait_kind; /* of a SLICE_WAIT */
    bool is_runnable; /* a SLICE_OFFCPU whose time may be an estimate, and overlap the next */
};

typedef void slice_visitor(void *context, const struct timeline_slice *slice);

/* Visits the slices of which the view selects any part; spans in order of their start. One that
 * never ended lasts as long as its thread. */
MUST_USE struct error *slices_replay(const struct view *view, slice_visitor *visit, void *context);

#endif
