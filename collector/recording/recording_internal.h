/* What the files that make up collector/recording/recording.h call in one another. */
#pragma once

#include "collector/recording/recording.h"

/* These write the records that say what the experiment holds, and what its first process is. */
void recording_write_header(struct recording *recording);
void recording_write_founder(struct recording *recording);

/* Lets compaction begin before the end, where that is of use and does no harm. */
void recording_start_compaction(struct recording *recording);

/* Archives the load objects and, if no writer is left, compacts the experiment at `path`. */
void recording_finish_files(struct recording *recording, const char *path, bool compact);

/* Records the end of a target that is not our child, if it has ended. */
void recording_look_for_end(struct recording *recording);

/* Says once that the limit or a full disk has stopped the events. */
void recording_tell_halt(struct recording *recording);

/* Calls `visit` for each kind of thing that the library could not record. `what` completes
 * "3 ...". */
void recording_each_loss(struct recording *recording,
                         void (*visit)(void *context, uint64_t count, const char *what),
                         void *context);

/* Where the experiment is now, to be freed; NULL if it has been deleted. */
char *recording_locate(const struct recording *recording);

void recording_destroy(struct recording *recording);
