/* The two ends of an experiment's life, both done from outside the target. */
#ifndef COMMON_FORMAT_EXPERIMENT_H
#define COMMON_FORMAT_EXPERIMENT_H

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

/* Replaces the events file with the compact `records` file. If that fails or is interrupted, the
 * events file stays and reads as before. Writers that still have it mapped come to no harm, but
 * what they add is not kept. `visit`, unless NULL, sees every record on the way. */
MUST_USE struct error *experiment_compact(const char *folder,
                                          void (*visit)(void *context, const struct record *record),
                                          void *context);

#endif
