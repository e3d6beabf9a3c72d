/* Runs the program of a label; see enum label_operation. */
#pragma once

#include "libcollector/calls/calls.h"

/* Sets the label of `span`, which has room for a text of SPAN_LABEL_LIMIT bytes. */
void span_label_make(struct calls_thread *calls, const struct probe_frame *frame,
                     const struct span_site *site, struct open_span *span);
