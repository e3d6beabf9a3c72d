/* Wrappers for starting and ending MPI, and for making communicators. */
#include "common/table.h"
#include "libcollector/mpi/mpi_call.h"

static void start(void)
{
    communicators_start();
    mpi.is_ready = mpi.world != NULL;
    if (mpi.is_ready)
        call_record(RECORD_MPI_RANK,
                    &(struct record_mpi_rank){mpi.world->members->rank, mpi.world->members->size},
                    NULL);
}

/* Accepts NULL. */
static struct communicator *note_collective(struct mpi_wrapper_call *call,
                                            struct communicator *communicator)
{
    if (communicator) {
        call->record.communicator = communicator->number;
        call->record.sequence = ++communicator->collective_count;
    }
    return communicator;
}

static void note_creation(struct mpi_wrapper_call *call, MPI_Comm parent, MPI_Comm child)
{
    const struct communicator *communicator = note_collective(call, communicator_find(parent));
    if (communicator)
        communicator_add_child(communicator, child);
}

/* Both libraries give the copy's handle at once. */
static void note_copy(struct mpi_wrapper_call *call, MPI_Comm parent, MPI_Comm child)
{
    const struct communicator *communicator = note_collective(call, communicator_find(parent));
    if (communicator)
        communicator_expect_child(communicator, child);
}

/* The call is collective over the new communicator, and over no older one. */
static void note_meeting(struct mpi_wrapper_call *call, MPI_Comm child, uint64_t tag)
{
    note_collective(call, communicator_add(child, tag));
}

static void note_group(struct mpi_wrapper_call *call, MPI_Comm parent, int tag, MPI_Comm child)
{
    const struct communicator *communicator = communicator_find(parent);
    note_meeting(call, child, (communicator ? communicator->number : 0) + (uint64_t)tag + 1);
}

#if MPI_VERSION >= 4
static uint64_t number_of_tag(const char *tag)
{
    uint64_t number = 0;
    for (; *tag; tag++)
        number = hash_number(number + (unsigned char)*tag);
    return number;
}
#endif

#define WRAP_CREATION(Name, parameters, arguments)                                                 \
    WRAP(Name, (MPI_Comm parent, UNPACK parameters MPI_Comm * child),                              \
         (parent, UNPACK arguments child), note_creation(&call, parent, *child))

/* clang-format off */
WRAP(Init, (int *argc, char ***argv), (argc, argv), start());
WRAP(Init_thread, (int *argc, char ***argv, int required, int *provided),
     (argc, argv, required, provided), start());
WRAP(Finalize, (void), (), mpi.is_ready = false);

WRAP_CREATION(Comm_dup, (), ());
WRAP_CREATION(Comm_dup_with_info, (MPI_Info info,), (info,));
WRAP_CREATION(Comm_create, (MPI_Group group,), (group,));
WRAP_CREATION(Comm_split, (int colour, int key,), (colour, key,));
WRAP_CREATION(Comm_split_type, (int type, int key, MPI_Info info,), (type, key, info,));
WRAP_CREATION(Cart_create, (int count, const int sizes[], const int periods[], int reorder,),
              (count, sizes, periods, reorder,));
WRAP_CREATION(Cart_sub, (const int kept[],), (kept,));
WRAP_CREATION(Graph_create, (int count, const int index[], const int edges[], int reorder,),
              (count, index, edges, reorder,));
WRAP_CREATION(Dist_graph_create,
              (int count, const int sources[], const int degrees[], const int targets[],
               const int weights[], MPI_Info info, int reorder,),
              (count, sources, degrees, targets, weights, info, reorder,));
WRAP_CREATION(Dist_graph_create_adjacent,
              (int in_count, const int sources[], const int in_weights[], int out_count,
               const int targets[], const int out_weights[], MPI_Info info, int reorder,),
              (in_count, sources, in_weights, out_count, targets, out_weights, info, reorder,));
WRAP_CREATION(Intercomm_merge, (int is_high,), (is_high,));

WRAP(Comm_idup, (MPI_Comm parent, MPI_Comm *child, MPI_Request *request), (parent, child, request),
     note_copy(&call, parent, *child));
WRAP(Comm_create_group, (MPI_Comm parent, MPI_Group group, int tag, MPI_Comm *child),
     (parent, group, tag, child), note_group(&call, parent, tag, *child));

/* Of these calls' arguments, only the leaders' need agree. */
WRAP(Intercomm_create,
     (MPI_Comm local, int leader, MPI_Comm peers, int remote_leader, int tag, MPI_Comm *child),
     (local, leader, peers, remote_leader, tag, child), note_meeting(&call, *child, 0));
WRAP(Comm_accept, (const char *port, MPI_Info info, int root, MPI_Comm local, MPI_Comm *child),
     (port, info, root, local, child), note_meeting(&call, *child, 0));
WRAP(Comm_connect, (const char *port, MPI_Info info, int root, MPI_Comm local, MPI_Comm *child),
     (port, info, root, local, child), note_meeting(&call, *child, 0));
WRAP(Comm_join, (int socket, MPI_Comm *child), (socket, child), note_meeting(&call, *child, 0));
WRAP(Comm_spawn,
     (const char *command, char *arguments[], int count, MPI_Info info, int root, MPI_Comm parent,
      MPI_Comm *child, int errors[]),
     (command, arguments, count, info, root, parent, child, errors),
     note_creation(&call, parent, *child));
WRAP(Comm_spawn_multiple,
     (int count, char *commands[], char **arguments[], const int counts[], const MPI_Info infos[],
      int root, MPI_Comm parent, MPI_Comm *child, int errors[]),
     (count, commands, arguments, counts, infos, root, parent, child, errors),
     note_creation(&call, parent, *child));

#if MPI_VERSION >= 4
WRAP(Comm_idup_with_info, (MPI_Comm parent, MPI_Info info, MPI_Comm *child, MPI_Request *request),
     (parent, info, child, request), note_copy(&call, parent, *child));
WRAP(Comm_create_from_group,
     (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *child),
     (group, tag, info, handler, child), note_meeting(&call, *child, number_of_tag(tag)));
WRAP(Intercomm_create_from_groups,
     (MPI_Group local, int leader, MPI_Group remote, int remote_leader, const char *tag,
      MPI_Info info, MPI_Errhandler handler, MPI_Comm *child),
     (local, leader, remote, remote_leader, tag, info, handler, child),
     note_meeting(&call, *child, number_of_tag(tag)));
#endif
/* clang-format on */
