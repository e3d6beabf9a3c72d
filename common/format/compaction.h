/* Replaces an experiment's events file with the compact `records` file. If that fails or is
 * interrupted, the events file stays and reads as before. Writers that still have it mapped come to
 * no harm, but what they add is not kept. */
#pragma once

#include "common/error.h"
#include "common/format/records.h"

/* Sees every record on the way, other than allocations and releases; perhaps twice. */
struct compaction_visitor {
    void (*visit)(void *context, const struct record *record);
    void *context;
};

/* The part of the work that was done while the experiment was being written. */
struct compaction;

MUST_USE struct error *compaction_begin(const char *folder, struct compaction **result);

/* Whether to call compaction_advance now. Looking for new records costs time for each stream, so
 * with many streams it is done less often. */
bool compaction_is_due(const struct compaction *compaction);

/* Takes in records up to `horizon_ns`, which has passed, until clock_now_ns() reaches
 * `deadline_ns`. Fails if disk space is short, or if a record has turned up that belongs before one
 * that was taken; then only compaction_abandon may follow. */
MUST_USE struct error *compaction_advance(struct compaction *compaction, uint64_t horizon_ns,
                                          uint64_t deadline_ns, struct compaction_visitor visitor);

/* Removes what was written, and frees `compaction`, unless that is NULL. */
void compaction_abandon(struct compaction *compaction);

/* Completes the compaction, or does all of it if `begun` is NULL; frees `begun`. The records are
 * the same either way. The visitor may be all zeros. */
MUST_USE struct error *compaction_finish(struct compaction *begun, const char *folder,
                                         struct compaction_visitor visitor);
