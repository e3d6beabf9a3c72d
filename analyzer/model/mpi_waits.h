/* Who made whom wait in an MPI job. */
#ifndef ANALYZER_MODEL_MPI_WAITS_H
#define ANALYZER_MODEL_MPI_WAITS_H

#include "analyzer/model/traffic.h"

struct rank_waits {
    double late_sender_ns; /* in receives, before the message was sent */
    double collective_ns;  /* in collectives, before the last rank came */
    /* The waiting of selected calls that goes back to this rank. A rank that is late because it is
     * waiting itself passes the blame on. */
    double caused_ns;
};

struct mpi_waits {
    struct rank_waits *ranks;
    size_t unmatched_count; /* sends and receives with no partner */
    size_t early_count;     /* messages that seem to arrive before they were sent */
};

/* Every rank in `traffic` that took part is below `rank_count`. Free `waits->ranks` afterwards. */
void mpi_waits_find(struct traffic *traffic, size_t rank_count, struct mpi_waits *waits);

#endif
