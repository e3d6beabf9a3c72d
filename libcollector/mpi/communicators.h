/* Communicators by a number that all their ranks agree on, found with no communication. */
#pragma once

#include "libcollector/mpi/mpi_state.h"

/* The processes of a communicator. Communicators with the same processes share one, which is never
 * released. */
struct membership {
    struct membership *next;
    uint64_t digest;
    uint64_t communicator_count;
    int rank, size;
    bool is_inter;
    int peer_count;    /* of the other group, in an intercommunicator */
    int world_ranks[]; /* of the peers; negative for a process of another job */
};

struct communicator {
    uint64_t number;
    const struct membership *members;
    uint64_t collective_count;
    struct communicator *next_spare;
};

void communicators_start(void);

/* NULL for MPI_COMM_NULL, or without memory. Communicators with the same members are told apart by
 * the order in which this first sees them, so it is called as each is made. */
struct communicator *communicator_find(MPI_Comm handle);
