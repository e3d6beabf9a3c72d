/* The stretches of a thread's time that timelines draw: markers, spans, and the events that
 * each kind's reader names. */
#pragma once

#include "analyzer/model/timeline_slice.h"
#include "analyzer/reports/view.h"

/* `slice` is valid until the visitor returns. */
typedef void slice_visitor(void *context, const struct timeline_slice *slice);

/* Visits the slices of which the view selects any part; spans in order of their start. One that
 * never ended lasts as long as its thread. */
MUST_USE struct error *slices_replay(const struct view *view, slice_visitor *visit, void *context);
