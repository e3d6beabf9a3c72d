/* Communicators by a number that all their ranks agree on, found with no communication. */
#pragma once

#include "libcollector/mpi/mpi_state.h"

enum { MEMBERSHIP_COUNTERS = 61 };

/* The processes of a communicator. Communicators with the same processes share one, which is never
 * released. */
struct membership {
    struct membership *next;
    uint64_t digest;
    uint32_t made_counts[MEMBERSHIP_COUNTERS]; /* see communicator_add() */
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

/* These return NULL for MPI_COMM_NULL, or without memory. */

/* One whose constructor has no wrapper is numbered by the order of its first use. */
struct communicator *communicator_find(MPI_Comm handle);

/* Numbers a new communicator by the latest collective call of `parent`, which made it. */
struct communicator *communicator_add_child(const struct communicator *parent, MPI_Comm handle);

/* The same for one that cannot be used until a request completes. */
void communicator_expect_child(const struct communicator *parent, MPI_Comm handle);

/* Numbers a communicator that only its own members took part in making. They made those with the
 * same `tag` in the same order, though threads may make others in between. */
struct communicator *communicator_add(MPI_Comm handle, uint64_t tag);
