/* Wrappers for starting and ending MPI, and for making communicators. */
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

static void note_creation(struct mpi_wrapper_call *call, MPI_Comm parent, MPI_Comm child)
{
    struct communicator *communicator = communicator_find(parent);
    if (communicator) {
        call->record.communicator = communicator->number;
        call->record.sequence = ++communicator->collective_count;
    }
    communicator_find(child);
}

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
/* clang-format on */
