/* Runs the program of a label; see enum label_operation. */
#pragma once

#include "libcollector/calls/calls.h"

/* Writes at most SPAN_LABEL_LIMIT bytes, the last a NUL, and returns their end. */
char *span_label_write(struct calls_thread *calls, const struct probe_frame *frame,
                       const struct span_site *site, char *out);
