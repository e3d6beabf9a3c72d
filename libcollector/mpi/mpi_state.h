/* The MPI wrappers' one global. Like libcollector.so, they take memory from mmap alone, so that
 * they leave no trace in the target's heap. */
#pragma once

#include "common/format/mpi.h"
#include "common/format/system.h"

#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

struct mpi_state {
    void *_Atomic real[FUNCTION_UNKNOWN];
    bool is_ready; /* between MPI_Init and MPI_Finalize */
    int keyval;    /* of the attribute that holds a struct communicator */
    struct communicator *world;
    atomic_flag has_lacked_memory;
    atomic_flag is_attaching; /* a thread is numbering a communicator at its first use */

    atomic_flag lock; /* for the members below; never held across a call into MPI */
    struct membership *memberships;
    struct communicator *spare_communicators;
    char *arena, *arena_end;
    struct pending_request *requests;
    size_t request_count, request_capacity;
    void *spare_batch; /* memory for completing many requests at once */
    size_t spare_batch_bytes;
};

extern struct mpi_state mpi;

/* As system_map(). The first failure puts a warning into the experiment. */
void *mpi_map(size_t size);

static inline void mpi_lock(void)
{
    while (atomic_flag_test_and_set_explicit(&mpi.lock, memory_order_acquire))
        sched_yield();
}

static inline void mpi_unlock(void)
{
    atomic_flag_clear_explicit(&mpi.lock, memory_order_release);
}
