/* Two ranks. Rank 0 sends to rank 1 in every way that MPI has, on a communicator with the ranks
 * reversed; each way has its own power of two for a size, so the sum shows which were counted. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>

enum { WAYS = 9, MANY = 20, ROOM = 1 << WAYS, SENDER = 1, RECEIVER = 0 };

static char data[MANY][ROOM];

static void send_all(MPI_Comm pair)
{
    MPI_Request request;
    for (int way = 0; way < WAYS - 2; way++)
        (way % 2 ? MPI_Ssend : MPI_Send)(data, 1 << way, MPI_CHAR, RECEIVER, way, pair);
    MPI_Send(data, ROOM, MPI_CHAR, MPI_PROC_NULL, 0, pair);
    MPI_Send_init(data, 1 << (WAYS - 3), MPI_CHAR, RECEIVER, WAYS - 2, pair, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    for (int i = 0; i < MANY; i++)
        MPI_Send(data, i ? 0 : 1 << (WAYS - 1), MPI_CHAR, RECEIVER, WAYS - 1, pair);
}

static MPI_Request post(MPI_Comm pair, int slot, int tag)
{
    MPI_Request request;
    MPI_Irecv(data[slot], ROOM, MPI_CHAR, SENDER, tag, pair, &request);
    return request;
}

static void receive_singly(MPI_Comm pair)
{
    MPI_Message message;
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    int done = false, index[2];
    MPI_Recv(data, ROOM, MPI_CHAR, MPI_ANY_SOURCE, 0, pair, MPI_STATUS_IGNORE);
    MPI_Probe(SENDER, 1, pair, MPI_STATUS_IGNORE);
    MPI_Recv(data, ROOM, MPI_CHAR, SENDER, MPI_ANY_TAG, pair, MPI_STATUS_IGNORE);
    MPI_Mprobe(SENDER, 2, pair, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(data, ROOM, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    MPI_Mprobe(SENDER, 3, pair, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(data, ROOM, MPI_CHAR, &message, &requests[1]);
    MPI_Waitany(2, requests, index, MPI_STATUS_IGNORE);
    for (requests[1] = post(pair, 0, 4); !done;)
        MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
    MPI_Status statuses[2];
    requests[1] = post(pair, 0, 5);
    MPI_Waitsome(2, requests, &done, index, statuses);
    requests[1] = post(pair, 0, 6);
    for (done = false; !done;)
        MPI_Testall(2, requests, &done, statuses);
}

static void receive_all(MPI_Comm pair)
{
    MPI_Request requests[MANY];
    receive_singly(pair);
    MPI_Recv_init(data, ROOM, MPI_CHAR, SENDER, WAYS - 2, pair, requests);
    for (int i = 0; i < 2; i++) {
        MPI_Startall(1, requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
    }
    MPI_Wait(requests, MPI_STATUS_IGNORE); /* inactive: no message */
    MPI_Request_free(requests);
    requests[0] = post(pair, 0, 99);
    MPI_Cancel(requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    for (int i = 0; i < MANY; i++)
        requests[i] = post(pair, i, WAYS - 1);
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE;
    MPI_Waitall(MANY, requests, ignored);
}

/* Arguments that a rank does not use are invalid on purpose. */
static void collect(MPI_Comm pair, int rank)
{
    int numbers[8] = {0}, others[8], counts[] = {1, 3}, places[] = {0, 1};
    MPI_Request request;
    MPI_Bcast(numbers, 5, MPI_INT, 0, pair);
    MPI_Gatherv(rank ? numbers : MPI_IN_PLACE, rank ? 3 : -1, rank ? MPI_INT : MPI_DATATYPE_NULL,
                numbers + 4, rank ? NULL : counts, rank ? NULL : places,
                rank ? MPI_DATATYPE_NULL : MPI_INT, 0, pair);
    MPI_Ialltoall(numbers, 2, MPI_INT, others, 2, MPI_INT, pair, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void)
{
    int rank;
    MPI_Comm pair;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &pair);
    (rank == 0 ? send_all : receive_all)(pair);
    collect(pair, 1 - rank);
    MPI_Comm_free(&pair);
    if (rank == 0)
        printf("truth bytes %d\ntruth messages %d\n", ROOM - 1, WAYS + MANY);
    return MPI_Finalize();
}
