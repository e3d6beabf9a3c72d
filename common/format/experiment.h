/* What is done to an events file from outside the target, where descriptors may be kept. */
#pragma once

#include "common/error.h"
#include "common/format/events.h"

/* What an experiment's folder may hold besides its records. */
#define EXPERIMENT_ARCHIVE_NAME "archives"
#define EXPERIMENT_PERF_MAP_NAME "perf-%u.map" /* for a process ID */

/* Where runtimes that generate code name it. */
#define LIVE_PERF_MAP_PATH "/tmp/" EXPERIMENT_PERF_MAP_NAME

/* Creates the events file in `folder`, which exists, and maps its header. A limit of 0 is none.
 * The page after the header, for the control block, has disk space already. */
MUST_USE struct error *experiment_create_events(const char *folder, uint64_t limit_bytes,
                                                struct events_header **result);

/* Brings EVENTS_CLEARING_SIZE bytes at `offset` into memory, unless a writer has got there, so that
 * reserving them costs a writer a fifth as much. `descriptor` is of the events file. */
void experiment_clear_ahead(struct events_header *events, int descriptor, uint64_t offset);
