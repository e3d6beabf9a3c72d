/* Who made whom wait in an MPI job. */
#pragma once

#include "analyzer/model/mpi_matching.h"

enum mpi_delay_kind {
    DELAY_LATE_SENDER,   /* in a receive, before the message was sent */
    DELAY_LATE_RECEIVER, /* in a blocking send, before the call that received the message began */
    DELAY_COLLECTIVE,    /* in a collective, before the last rank came */
    DELAY_KINDS,
};

struct rank_waits {
    double lost_ns[DELAY_KINDS];
    /* How long selected calls waited because of this rank. If a rank is late because it waits for
     * another, the time counts for that other rank. */
    double caused_ns;
};

struct mpi_waits {
    struct rank_waits *ranks;
    size_t early_count; /* messages that seem to arrive before they were sent */
};

/* Every rank in `matching` that took part is below `rank_count`. Free `waits->ranks` afterwards. */
MUST_USE struct error *mpi_waits_find(struct mpi_matching *matching, size_t rank_count,
                                      struct mpi_waits *waits);
