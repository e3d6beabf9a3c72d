/* Writes an image's jumps over the program's code, and removes them. */
#pragma once

#include "common/format/probe_exchange.h"

/* No thread may be running the object. Writes all or, having counted the failure, none. */
bool probe_jumps_write(const struct probe_image *image);

/* Threads may be running. Returns false if some jumps have to stay. They then lead through probes
 * that record nothing. */
bool probe_jumps_remove(const struct probe_image *image);
