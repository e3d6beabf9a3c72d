/* Wrappers for starting, waiting for and testing requests.
 *
 * Completion frees a request's handle, and another thread may be given it at once. So what is
 * remembered of each request is taken out before the call, and put back if it is still pending. */
#include "libcollector/mpi/mpi_call.h"

enum { SMALL_BATCH = 8 };

struct request_batch {
    int count;
    struct pending_request *taken; /* `key` is 0 for an unknown or completed request */
    MPI_Status *statuses;          /* in place of MPI_STATUSES_IGNORE */
    size_t mapped_bytes;
    struct pending_request small_taken[SMALL_BATCH];
    MPI_Status small_statuses[SMALL_BATCH];
};

/* Most threads complete many requests again and again; mapping memory each time would be slow. */
static bool batch_find_room(struct request_batch *batch, int count)
{
    batch->taken = batch->small_taken;
    batch->statuses = batch->small_statuses;
    batch->mapped_bytes = 0;
    if (count <= SMALL_BATCH)
        return true;
    size_t bytes = (size_t)count * (sizeof *batch->taken + sizeof *batch->statuses);
    mpi_lock();
    if (mpi.spare_batch_bytes >= bytes) {
        batch->taken = mpi.spare_batch;
        batch->mapped_bytes = mpi.spare_batch_bytes;
        mpi.spare_batch_bytes = 0;
    }
    mpi_unlock();
    if (!batch->mapped_bytes && (batch->taken = mpi_map(2 * bytes)))
        batch->mapped_bytes = 2 * bytes;
    batch->statuses = batch->taken ? (MPI_Status *)(batch->taken + count) : NULL;
    return batch->taken != NULL;
}

static void batch_release_room(struct request_batch *batch)
{
    void *unwanted = batch->taken;
    size_t unwanted_bytes = batch->mapped_bytes;
    mpi_lock();
    if (batch->mapped_bytes > mpi.spare_batch_bytes) {
        unwanted = mpi.spare_batch;
        unwanted_bytes = mpi.spare_batch_bytes;
        mpi.spare_batch = batch->taken;
        mpi.spare_batch_bytes = batch->mapped_bytes;
    }
    mpi_unlock();
    system_unmap(unwanted, unwanted_bytes);
}

/* Returns the statuses to pass on. */
static MPI_Status *batch_begin(struct request_batch *batch, int count, const MPI_Request *requests,
                               MPI_Status *statuses)
{
    batch->count = batch_find_room(batch, count) && requests ? count : 0;
    bool is_any_known = false;
    for (int i = 0; i < batch->count; i++) {
        batch->taken[i].key = 0;
        is_any_known |= requests_take(REQUEST_KEY(requests[i]), &batch->taken[i]);
    }
    /* Both libraries have one value for MPI_STATUS_IGNORE and MPI_STATUSES_IGNORE. */
    return statuses == MPI_STATUSES_IGNORE && is_any_known ? batch->statuses : statuses;
}

static void batch_complete(struct request_batch *batch, struct mpi_wrapper_call *call, int index,
                           const MPI_Status *statuses, int position)
{
    if (index < 0 || index >= batch->count || !batch->taken[index].key)
        return;
    struct pending_request *request = &batch->taken[index];
    int is_cancelled = false;
    if (request->is_receive && request->is_active) {
        PMPI_Test_cancelled(&statuses[position], &is_cancelled);
        if (!is_cancelled)
            call_note_receive(call, request, &statuses[position]);
    }
    request->is_active = false;
    if (!request->is_persistent)
        request->key = 0;
}

/* With no `indexes`, the first `count` have completed. */
static void batch_end(struct request_batch *batch, struct mpi_wrapper_call *call,
                      const MPI_Request *requests, int count, const int *indexes,
                      const MPI_Status *statuses)
{
    call->has_many_messages = count > 1;
    for (int i = 0; i < count; i++)
        batch_complete(batch, call, indexes ? indexes[i] : i, statuses, i);
    for (int i = 0; i < batch->count; i++)
        if (batch->taken[i].key && requests[i] != MPI_REQUEST_NULL)
            requests_add(batch->taken[i].key, batch->taken[i]);
    if (batch->mapped_bytes)
        batch_release_room(batch);
}

static void note_starts(struct mpi_wrapper_call *call, int count, const MPI_Request *requests)
{
    call->has_many_messages = count > 1;
    for (int i = 0; i < count; i++) {
        struct pending_request request;
        if (!requests_take(REQUEST_KEY(requests[i]), &request))
            continue;
        if (!request.is_receive)
            call_note_send(call, &request);
        request.is_active = true;
        requests_add(request.key, request);
    }
}

/* Of `count` requests, `completed` have done so once the call has succeeded. */
#define WRAP_COMPLETION(Name, parameters, arguments, count, completed, indexes)                    \
    WRAP_AROUND(                                                                                   \
        Name, parameters, arguments,                                                               \
        (struct request_batch batch; statuses = batch_begin(&batch, count, requests, statuses)),   \
        (batch_end(&batch, &call, requests, result == MPI_SUCCESS ? (completed) : 0, indexes,      \
                   statuses)))

/* clang-format off */
WRAP_COMPLETION(Wait, (MPI_Request *requests, MPI_Status *statuses), (requests, statuses),
                1, 1, NULL);
WRAP_COMPLETION(Test, (MPI_Request *requests, int *done, MPI_Status *statuses),
                (requests, done, statuses), 1, *done != 0, NULL);
WRAP_COMPLETION(Waitall, (int count, MPI_Request requests[], MPI_Status statuses[]),
                (count, requests, statuses), count, count, NULL);
WRAP_COMPLETION(Testall, (int count, MPI_Request requests[], int *done, MPI_Status statuses[]),
                (count, requests, done, statuses), count, *done ? count : 0, NULL);
WRAP_COMPLETION(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *statuses),
                (count, requests, index, statuses), count, 1, index);
WRAP_COMPLETION(Testany,
                (int count, MPI_Request requests[], int *index, int *done, MPI_Status *statuses),
                (count, requests, index, done, statuses), count, *done != 0, index);
WRAP_COMPLETION(Waitsome,
                (int count, MPI_Request requests[], int *done, int indexes[], MPI_Status statuses[]),
                (count, requests, done, indexes, statuses), count, *done, indexes);
WRAP_COMPLETION(Testsome,
                (int count, MPI_Request requests[], int *done, int indexes[], MPI_Status statuses[]),
                (count, requests, done, indexes, statuses), count, *done, indexes);

WRAP(Start, (MPI_Request *request), (request), note_starts(&call, 1, request));
WRAP(Startall, (int count, MPI_Request requests[]), (count, requests),
     note_starts(&call, count, requests));
WRAP_AROUND(Request_free, (MPI_Request *request), (request),
            (if (request) requests_take(REQUEST_KEY(*request), &(struct pending_request){0})), ());
/* clang-format on */
