/* Turns what the threads keep in their blocks (common/format/call_blocks.h) into records. The
 * target can write anything into a block, so nothing in one is trusted. */
#pragma once

#include "collector/recording/recording.h"

/* Set `recording`, and zero the rest. */
struct call_harvest {
    struct recording *recording;
    ARRAY(struct harvested_block) blocks; /* of the processes that live */
    struct table seen;                    /* the offsets of all blocks so far */
    uint64_t next_look_ns;
};

void call_harvest_write_counts(struct call_harvest *harvest);

/* Records the open spans of a set of slots as far as they have come. */
void call_harvest_write_open(struct call_harvest *harvest, uint64_t slots);

/* Records all that is left in the blocks of processes that have ended, and lets go of them. */
void call_harvest_look_for_ends(struct call_harvest *harvest);

/* The label of a span that has been copied with its text. The caller frees it. */
char *call_harvest_label(const struct open_span *span);

void call_harvest_deinit(struct call_harvest *harvest);
