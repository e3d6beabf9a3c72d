/* What a recording holds so far, and what it has lost. */
#pragma once

#include "common/array.h"

#include <stdint.h>
#include <sys/types.h>

enum recording_condition {
    RECORDING_ON,
    RECORDING_PAUSED,
    RECORDING_ONLY_SAMPLES,
    RECORDING_DELETED
};

/* `what` reads on from the number, as in "events were lost for want of memory". */
struct recording_tally {
    uint64_t count;
    char *what;
};

typedef ARRAY(struct recording_tally) recording_tally_array;

struct recording_summary {
    const char *name; /* it lasts while the recording is open */
    pid_t pid;
    enum recording_condition condition;
    uint64_t size_bytes;
    recording_tally_array counts, losses;
};

static inline void recording_tallies_deinit(recording_tally_array *tallies)
{
    ARRAY_FOREACH(tally, tallies)
        free(tally->what);
    ARRAY_DEINIT(tallies);
}

static inline void recording_summary_deinit(struct recording_summary *summary)
{
    recording_tallies_deinit(&summary->counts);
    recording_tallies_deinit(&summary->losses);
}
