/* Wrappers for sending, receiving and probing. A send counts where it is posted, and a receive
 * where it completes. */
#include "libcollector/mpi/mpi_call.h"

static void note_send(struct mpi_wrapper_call *call, MPI_Comm handle, int count, MPI_Datatype type,
                      int peer, int tag)
{
    struct pending_request request = call_send_request(call, handle, count, type, peer, tag);
    call_note_send(call, &request);
}

static void note_receive(struct mpi_wrapper_call *call, MPI_Comm handle, const MPI_Status *status)
{
    struct pending_request request = call_request(call, handle, true);
    call_note_receive(call, &request, status);
}

static void post(uint64_t key, struct pending_request request, bool is_persistent)
{
    request.is_persistent = is_persistent;
    request.is_active = !is_persistent;
    requests_add(key, request);
}

/* The libraries may give all receives from MPI_PROC_NULL one handle, so those are not kept. */
static void post_receive(struct mpi_wrapper_call *call, uint64_t key, MPI_Comm handle, int peer,
                         bool is_persistent)
{
    struct pending_request request = call_request(call, handle, true);
    if (peer != MPI_PROC_NULL)
        post(key, request, is_persistent);
}

#define MESSAGE_PARAMETERS int count, MPI_Datatype type, int peer, int tag, MPI_Comm handle
#define MESSAGE_ARGUMENTS count, type, peer, tag, handle
#define NOTE_SEND() note_send(&call, handle, count, type, peer, tag)

#define WRAP_SEND(Blocking, Immediate, Persistent)                                                 \
    WRAP(Blocking, (const void *data, MESSAGE_PARAMETERS), (data, MESSAGE_ARGUMENTS),              \
         NOTE_SEND());                                                                             \
    WRAP(Immediate, (const void *data, MESSAGE_PARAMETERS, MPI_Request *request),                  \
         (data, MESSAGE_ARGUMENTS, request), NOTE_SEND());                                         \
    WRAP(Persistent, (const void *data, MESSAGE_PARAMETERS, MPI_Request *request),                 \
         (data, MESSAGE_ARGUMENTS, request),                                                       \
         post(REQUEST_KEY(*request), call_send_request(&call, handle, count, type, peer, tag),     \
              true))

/* clang-format off */
WRAP_SEND(Send, Isend, Send_init);
WRAP_SEND(Bsend, Ibsend, Bsend_init);
WRAP_SEND(Ssend, Issend, Ssend_init);
WRAP_SEND(Rsend, Irsend, Rsend_init);

WRAP_WITH_STATUS(Recv, (void *data, MESSAGE_PARAMETERS, MPI_Status *status),
                 (data, MESSAGE_ARGUMENTS, status), (), note_receive(&call, handle, status));
WRAP(Irecv, (void *data, MESSAGE_PARAMETERS, MPI_Request *request),
     (data, MESSAGE_ARGUMENTS, request),
     post_receive(&call, REQUEST_KEY(*request), handle, peer, false));
WRAP(Recv_init, (void *data, MESSAGE_PARAMETERS, MPI_Request *request),
     (data, MESSAGE_ARGUMENTS, request),
     post_receive(&call, REQUEST_KEY(*request), handle, peer, true));

WRAP_WITH_STATUS(Sendrecv,
                 (const void *data, int count, MPI_Datatype type, int peer, int tag, void *space,
                  int room, MPI_Datatype space_type, int source, int source_tag, MPI_Comm handle,
                  MPI_Status *status),
                 (data, count, type, peer, tag, space, room, space_type, source, source_tag, handle,
                  status),
                 (), NOTE_SEND(); note_receive(&call, handle, status));
WRAP_WITH_STATUS(Sendrecv_replace,
                 (void *data, int count, MPI_Datatype type, int peer, int tag, int source,
                  int source_tag, MPI_Comm handle, MPI_Status *status),
                 (data, count, type, peer, tag, source, source_tag, handle, status),
                 (), NOTE_SEND(); note_receive(&call, handle, status));

WRAP(Probe, (int peer, int tag, MPI_Comm handle, MPI_Status *status), (peer, tag, handle, status),
     call_request(&call, handle, true));
WRAP(Iprobe, (int peer, int tag, MPI_Comm handle, int *found, MPI_Status *status),
     (peer, tag, handle, found, status), call_request(&call, handle, true));
WRAP(Mprobe, (int peer, int tag, MPI_Comm handle, MPI_Message *message, MPI_Status *status),
     (peer, tag, handle, message, status),
     post_receive(&call, MESSAGE_KEY(*message), handle, peer, false));
WRAP(Improbe,
     (int peer, int tag, MPI_Comm handle, int *found, MPI_Message *message, MPI_Status *status),
     (peer, tag, handle, found, message, status),
     if (*found) post_receive(&call, MESSAGE_KEY(*message), handle, peer, false));

#define TAKE_MATCHED                                                                               \
    struct pending_request matched;                                                                \
    bool is_matched = message && requests_take(MESSAGE_KEY(*message), &matched)

WRAP_WITH_STATUS(Mrecv,
                 (void *data, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
                 (data, count, type, message, status), (TAKE_MATCHED),
                 if (is_matched) call_note_receive(&call, &matched, status));
WRAP_AROUND(Imrecv,
            (void *data, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request),
            (data, count, type, message, request), (TAKE_MATCHED),
            (if (is_matched && result == MPI_SUCCESS) post(REQUEST_KEY(*request), matched, false)));
/* clang-format on */
