/* Wrappers for collective calls, blocking and not.
 *
 * The byte counts do not depend on how the library moves the data. A rank is said to send what it
 * contributes and to receive what it obtains, its own part included, as if MPI_IN_PLACE had not
 * been used. */
#include "libcollector/mpi/mpi_call.h"

/* A rank's place in a collective. Arguments that it does not use may be invalid. */
struct collective_role {
    int rank, size, peers;
    bool is_root;   /* it receives from, or sends to, every member */
    bool is_member; /* it contributes to the root, or gets something from it */
};

static struct collective_role take_part(struct mpi_wrapper_call *call, MPI_Comm handle, int root)
{
    struct communicator *communicator = communicator_find(handle);
    if (!communicator)
        return (struct collective_role){0};
    const struct membership *members = communicator->members;
    call->record.communicator = communicator->number;
    call->record.sequence = ++communicator->collective_count;
    return (struct collective_role){
        .rank = members->rank,
        .size = members->size,
        .peers = members->peer_count,
        .is_root = root == (members->is_inter ? MPI_ROOT : members->rank),
        .is_member = root != MPI_ROOT && root != MPI_PROC_NULL,
    };
}

static int64_t sum(const int *counts, int size)
{
    int64_t total = 0;
    for (int i = 0; i < size; i++)
        total += counts[i];
    return total;
}

static uint64_t typed_sum(const int *counts, const MPI_Datatype *types, int size)
{
    uint64_t total = 0;
    for (int i = 0; i < size; i++)
        total += call_bytes(counts[i], types[i]);
    return total;
}

/* `sent` and `received` are byte counts that may use `part`. */
#define NOTE(root, sent, received)                                                                 \
    struct collective_role part = take_part(&call, handle, root);                                  \
    call.record.bytes_sent = part.size ? (sent) : 0;                                               \
    call.record.bytes_received = part.size ? (received) : 0

#define WRAP_BOTH(Blocking, Immediate, parameters, arguments, ...)                                 \
    WRAP(Blocking, (UNPACK parameters MPI_Comm handle), (UNPACK arguments handle),                 \
         NOTE(__VA_ARGS__));                                                                       \
    WRAP(Immediate, (UNPACK parameters MPI_Comm handle, MPI_Request * request),                    \
         (UNPACK arguments handle, request), NOTE(__VA_ARGS__))

#define NO_ROOT 0
#define WHEN(condition, bytes) ((condition) ? (bytes) : 0)
#define ALL_IN call_bytes(count, type)
#define ONE_OUT call_bytes(out_count, out_type)
#define ONE_IN call_bytes(in_count, in_type)
#define OUT_OR(bytes, in_place_bytes) (out != MPI_IN_PLACE ? (bytes) : (in_place_bytes))
#define IN_OR(bytes, in_place_bytes) (in != MPI_IN_PLACE ? (bytes) : (in_place_bytes))
#define EACH_OUT call_bytes(sum(out_counts, part.peers), out_type)
#define EACH_IN call_bytes(sum(in_counts, part.peers), in_type)
#define OWN_IN call_bytes(in_counts[part.rank], in_type)

/* clang-format off */
#define REDUCTION const void *out, void *in, int count, MPI_Datatype type, MPI_Op operation,
#define REDUCTION_ARGUMENTS out, in, count, type, operation,
#define EVEN_OUT const void *out, int out_count, MPI_Datatype out_type,
#define EVEN_OUT_ARGUMENTS out, out_count, out_type,
#define EVEN_IN void *in, int in_count, MPI_Datatype in_type,
#define EVEN_IN_ARGUMENTS in, in_count, in_type,
#define UNEVEN_OUT const void *out, const int out_counts[], const int out_places[], MPI_Datatype out_type,
#define UNEVEN_OUT_ARGUMENTS out, out_counts, out_places, out_type,
#define UNEVEN_IN void *in, const int in_counts[], const int in_places[], MPI_Datatype in_type,
#define UNEVEN_IN_ARGUMENTS in, in_counts, in_places, in_type,

WRAP_BOTH(Barrier, Ibarrier, (), (), NO_ROOT, 0, 0);
WRAP_BOTH(Bcast, Ibcast, (void *data, int count, MPI_Datatype type, int root,),
          (data, count, type, root,),
          root, WHEN(part.is_root, ALL_IN), WHEN(part.is_member && !part.is_root, ALL_IN));

WRAP_BOTH(Reduce, Ireduce, (REDUCTION int root,), (REDUCTION_ARGUMENTS root,),
          root, WHEN(part.is_member, ALL_IN), WHEN(part.is_root, ALL_IN));
WRAP_BOTH(Allreduce, Iallreduce, (REDUCTION), (REDUCTION_ARGUMENTS), NO_ROOT, ALL_IN, ALL_IN);
WRAP_BOTH(Scan, Iscan, (REDUCTION), (REDUCTION_ARGUMENTS), NO_ROOT, ALL_IN, ALL_IN);
WRAP_BOTH(Exscan, Iexscan, (REDUCTION), (REDUCTION_ARGUMENTS),
          NO_ROOT, ALL_IN, WHEN(part.rank, ALL_IN));
WRAP_BOTH(Reduce_scatter_block, Ireduce_scatter_block, (REDUCTION), (REDUCTION_ARGUMENTS),
          NO_ROOT, part.size * ALL_IN, ALL_IN);
WRAP_BOTH(Reduce_scatter, Ireduce_scatter,
          (const void *out, void *in, const int in_counts[], MPI_Datatype in_type, MPI_Op operation,),
          (out, in, in_counts, in_type, operation,),
          NO_ROOT, call_bytes(sum(in_counts, part.size), in_type), OWN_IN);

WRAP_BOTH(Gather, Igather, (EVEN_OUT EVEN_IN int root,), (EVEN_OUT_ARGUMENTS EVEN_IN_ARGUMENTS root,),
          root, WHEN(part.is_member, OUT_OR(ONE_OUT, ONE_IN)), WHEN(part.is_root, part.peers * ONE_IN));
WRAP_BOTH(Gatherv, Igatherv, (EVEN_OUT UNEVEN_IN int root,),
          (EVEN_OUT_ARGUMENTS UNEVEN_IN_ARGUMENTS root,),
          root, WHEN(part.is_member, OUT_OR(ONE_OUT, OWN_IN)), WHEN(part.is_root, EACH_IN));
WRAP_BOTH(Scatter, Iscatter, (EVEN_OUT EVEN_IN int root,), (EVEN_OUT_ARGUMENTS EVEN_IN_ARGUMENTS root,),
          root, WHEN(part.is_root, part.peers * ONE_OUT), WHEN(part.is_member, IN_OR(ONE_IN, ONE_OUT)));
WRAP_BOTH(Scatterv, Iscatterv, (UNEVEN_OUT EVEN_IN int root,),
          (UNEVEN_OUT_ARGUMENTS EVEN_IN_ARGUMENTS root,),
          root, WHEN(part.is_root, EACH_OUT),
          WHEN(part.is_member, IN_OR(ONE_IN, call_bytes(out_counts[part.rank], out_type))));

WRAP_BOTH(Allgather, Iallgather, (EVEN_OUT EVEN_IN), (EVEN_OUT_ARGUMENTS EVEN_IN_ARGUMENTS),
          NO_ROOT, OUT_OR(ONE_OUT, ONE_IN), part.peers * ONE_IN);
WRAP_BOTH(Allgatherv, Iallgatherv, (EVEN_OUT UNEVEN_IN), (EVEN_OUT_ARGUMENTS UNEVEN_IN_ARGUMENTS),
          NO_ROOT, OUT_OR(ONE_OUT, OWN_IN), EACH_IN);
WRAP_BOTH(Alltoall, Ialltoall, (EVEN_OUT EVEN_IN), (EVEN_OUT_ARGUMENTS EVEN_IN_ARGUMENTS),
          NO_ROOT, part.peers * OUT_OR(ONE_OUT, ONE_IN), part.peers * ONE_IN);
WRAP_BOTH(Alltoallv, Ialltoallv, (UNEVEN_OUT UNEVEN_IN), (UNEVEN_OUT_ARGUMENTS UNEVEN_IN_ARGUMENTS),
          NO_ROOT, OUT_OR(EACH_OUT, EACH_IN), EACH_IN);
WRAP_BOTH(Alltoallw, Ialltoallw,
          (const void *out, const int out_counts[], const int out_places[],
           const MPI_Datatype out_types[], void *in, const int in_counts[], const int in_places[],
           const MPI_Datatype in_types[],),
          (out, out_counts, out_places, out_types, in, in_counts, in_places, in_types,),
          NO_ROOT,
          OUT_OR(typed_sum(out_counts, out_types, part.peers), typed_sum(in_counts, in_types, part.peers)),
          typed_sum(in_counts, in_types, part.peers));
/* clang-format on */
