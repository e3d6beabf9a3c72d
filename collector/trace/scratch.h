/* Stacks and markers are recorded in a temporary experiment, which becomes packets at the end. */
#pragma once

#include "analyzer/export/perfetto/conversion.h"
#include "collector/trace/output.h"

/* Makes a private folder under $TMPDIR. */
MUST_USE struct error *trace_scratch_create(char **folder);

/* Removes and frees it. Accepts NULL. */
void trace_scratch_destroy(char *folder);

/* What the experiment says was lost or cut goes to `notifier`. */
MUST_USE struct error *trace_scratch_convert(const char *experiment,
                                             const struct perfetto_options *options,
                                             struct trace_output *output,
                                             struct packet_buffer *buffer,
                                             const struct notifier *notifier);
