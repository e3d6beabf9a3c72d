#include "libcollector/mpi/mpi_call.h"

#include "common/clock.h"
#include "libcollector/wrapper_extension.h"

#include <dlfcn.h>
#include <string.h>

/* MPI 4.1 deprecates the calls that end in _x, but Open MPI 4 lacks their successors. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

/* A descendant that is not followed may have these wrappers without libcollector.so. */
#pragma weak cdbx_collector_record

struct mpi_state mpi;

static __thread bool is_inside_call __attribute__((tls_model("initial-exec")));

void *call_find_real(enum mpi_function function)
{
    char name[64] = "P";
    strncat(name, mpi_function_name(function), sizeof name - 2);
    void *real = dlsym(RTLD_NEXT, name);
    atomic_store(&mpi.real[function], real);
    return real;
}

void call_record(enum record_kind kind, void *fields, const void *frame)
{
    if (cdbx_collector_record)
        cdbx_collector_record(kind, fields, frame);
}

void *mpi_map(size_t size)
{
    struct record_warning warning = {"MPI tracing ran out of memory, so some messages are missing"};
    void *memory = system_map(size);
    if (!memory && !atomic_flag_test_and_set(&mpi.has_lacked_memory))
        call_record(RECORD_WARNING, &warning, NULL);
    return memory;
}

bool call_begin(struct mpi_wrapper_call *call, enum mpi_function function)
{
    bool is_start = function == FUNCTION_Init || function == FUNCTION_Init_thread;
    if (is_inside_call || (!mpi.is_ready && !is_start))
        return false;
    is_inside_call = true;
    *call = (struct mpi_wrapper_call){.record = {.function = function, .start_ns = clock_now_ns()}};
    return true;
}

void call_end(struct mpi_wrapper_call *call, const void *frame)
{
    call_record(RECORD_MPI_CALL, &call->record, frame);
    is_inside_call = false;
}

uint64_t call_bytes(int64_t count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0)
        PMPI_Type_size_x(type, &size);
    return (uint64_t)count * (uint64_t)size;
}

struct pending_request call_request(struct mpi_wrapper_call *call, MPI_Comm handle, bool is_receive)
{
    const struct communicator *communicator = communicator_find(handle);
    struct pending_request request = {.is_receive = is_receive};
    if (communicator) {
        request.members = communicator->members;
        request.communicator = call->record.communicator = communicator->number;
    }
    return request;
}

struct pending_request call_send_request(struct mpi_wrapper_call *call, MPI_Comm handle, int count,
                                         MPI_Datatype type, int peer, int tag)
{
    struct pending_request request = call_request(call, handle, false);
    request.peer = peer;
    request.tag = tag;
    request.bytes = call_bytes(count, type);
    return request;
}

/* Counts the bytes. A message from or to another job has no peer to record. */
static void note_message(struct mpi_wrapper_call *call, const struct pending_request *request,
                         int peer, int tag, uint64_t bytes)
{
    struct record_mpi_call *record = &call->record;
    const struct membership *members = request->members;
    if (peer == MPI_PROC_NULL)
        return;
    *(request->is_receive ? &record->bytes_received : &record->bytes_sent) += bytes;
    record->communicator = request->communicator;
    if (!members || peer < 0 || peer >= members->peer_count || members->world_ranks[peer] < 0)
        return;
    uint64_t rank = (uint64_t)members->world_ranks[peer];
    if (call->has_many_messages) {
        call_record(RECORD_MPI_MESSAGE,
                    &(struct record_mpi_message){record->start_ns, request->communicator,
                                                 request->is_receive, rank, (uint64_t)tag, bytes},
                    NULL);
    } else if (request->is_receive) {
        record->source = rank + 1;
        record->receive_tag = (uint64_t)tag;
    } else {
        record->destination = rank + 1;
        record->send_tag = (uint64_t)tag;
    }
}

void call_note_send(struct mpi_wrapper_call *call, const struct pending_request *request)
{
    note_message(call, request, request->peer, request->tag, request->bytes);
}

/* Both libraries keep a status's count in bytes, whatever type the receive named. */
void call_note_receive(struct mpi_wrapper_call *call, const struct pending_request *request,
                       const MPI_Status *status)
{
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    note_message(call, request, status->MPI_SOURCE, status->MPI_TAG, (uint64_t)MAX(bytes, 0));
}
