/* The MPI functions that records name. */
#pragma once

#include "common/macros.h"

#include <stdint.h>

enum mpi_role {
    ROLE_OTHER,
    ROLE_PROBE,      /* waits for a message that a later call takes */
    ROLE_COLLECTIVE, /* a rank may leave before another has come */
    ROLE_MEETING,    /* a collective that no rank leaves before all have come */
};

/* A function's place in this list is its number in the format: add only at the end. */
/* clang-format off */
#define MPI_FUNCTION_LIST(F)                                                                       \
    F(Init, OTHER) F(Init_thread, OTHER) F(Finalize, OTHER)                                        \
    F(Send, OTHER) F(Bsend, OTHER) F(Ssend, OTHER) F(Rsend, OTHER)                                 \
    F(Isend, OTHER) F(Ibsend, OTHER) F(Issend, OTHER) F(Irsend, OTHER)                             \
    F(Recv, OTHER) F(Irecv, OTHER) F(Mrecv, OTHER) F(Imrecv, OTHER)                                \
    F(Sendrecv, OTHER) F(Sendrecv_replace, OTHER)                                                  \
    F(Probe, PROBE) F(Iprobe, OTHER) F(Mprobe, PROBE) F(Improbe, OTHER)                            \
    F(Send_init, OTHER) F(Bsend_init, OTHER) F(Ssend_init, OTHER) F(Rsend_init, OTHER)             \
    F(Recv_init, OTHER) F(Start, OTHER) F(Startall, OTHER) F(Request_free, OTHER)                  \
    F(Wait, OTHER) F(Waitall, OTHER) F(Waitany, OTHER) F(Waitsome, OTHER)                          \
    F(Test, OTHER) F(Testall, OTHER) F(Testany, OTHER) F(Testsome, OTHER)                          \
    F(Barrier, MEETING) F(Ibarrier, OTHER) F(Bcast, COLLECTIVE) F(Ibcast, OTHER)                   \
    F(Reduce, COLLECTIVE) F(Ireduce, OTHER) F(Allreduce, MEETING) F(Iallreduce, OTHER)             \
    F(Scan, COLLECTIVE) F(Iscan, OTHER) F(Exscan, COLLECTIVE) F(Iexscan, OTHER)                    \
    F(Gather, COLLECTIVE) F(Igather, OTHER) F(Gatherv, COLLECTIVE) F(Igatherv, OTHER)              \
    F(Scatter, COLLECTIVE) F(Iscatter, OTHER) F(Scatterv, COLLECTIVE) F(Iscatterv, OTHER)          \
    F(Allgather, MEETING) F(Iallgather, OTHER) F(Allgatherv, COLLECTIVE) F(Iallgatherv, OTHER)     \
    F(Alltoall, MEETING) F(Ialltoall, OTHER) F(Alltoallv, COLLECTIVE) F(Ialltoallv, OTHER)         \
    F(Alltoallw, COLLECTIVE) F(Ialltoallw, OTHER)                                                  \
    F(Reduce_scatter, COLLECTIVE) F(Ireduce_scatter, OTHER)                                        \
    F(Reduce_scatter_block, MEETING) F(Ireduce_scatter_block, OTHER)                               \
    F(Comm_dup, COLLECTIVE) F(Comm_dup_with_info, COLLECTIVE) F(Comm_create, COLLECTIVE)           \
    F(Comm_split, COLLECTIVE) F(Comm_split_type, COLLECTIVE) F(Cart_create, COLLECTIVE)            \
    F(Cart_sub, COLLECTIVE) F(Comm_idup, OTHER) F(Comm_idup_with_info, OTHER)                      \
    F(Comm_create_group, COLLECTIVE) F(Graph_create, COLLECTIVE) F(Dist_graph_create, COLLECTIVE)  \
    F(Dist_graph_create_adjacent, COLLECTIVE) F(Intercomm_create, COLLECTIVE)                      \
    F(Intercomm_merge, COLLECTIVE) F(Comm_create_from_group, COLLECTIVE)                           \
    F(Intercomm_create_from_groups, COLLECTIVE) F(Comm_accept, COLLECTIVE)                         \
    F(Comm_connect, COLLECTIVE) F(Comm_join, COLLECTIVE) F(Comm_spawn, COLLECTIVE)                 \
    F(Comm_spawn_multiple, COLLECTIVE)
/* clang-format on */

enum mpi_function {
#define ENUMERATE(Name, role) FUNCTION_##Name,
    MPI_FUNCTION_LIST(ENUMERATE)
#undef ENUMERATE
        FUNCTION_UNKNOWN
};

static inline const char *mpi_function_name(uint64_t function)
{
#define NAME_OF(Name, role) "MPI_" #Name,
    static const char *const names[] = {MPI_FUNCTION_LIST(NAME_OF) "<Unknown MPI call>"};
#undef NAME_OF
    return names[MIN(function, FUNCTION_UNKNOWN)];
}

static inline enum mpi_role mpi_function_role(uint64_t function)
{
#define ROLE_OF(Name, role) ROLE_##role,
    static const uint8_t roles[] = {MPI_FUNCTION_LIST(ROLE_OF) ROLE_OTHER};
#undef ROLE_OF
    return roles[MIN(function, FUNCTION_UNKNOWN)];
}
