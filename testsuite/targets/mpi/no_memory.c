/* One rank sends to itself, with its first request made while no memory can be mapped. */
#include <mpi.h>
#include <stdio.h>
#include <sys/resource.h>

int main(void)
{
    int sent = 7, received = 0;
    struct rlimit limit;
    MPI_Request request;
    MPI_Init(NULL, NULL);
    MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    getrlimit(RLIMIT_AS, &limit);
    setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max});
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    setrlimit(RLIMIT_AS, &limit);
    sent = 8;
    MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    printf("received %d\n", received);
    return MPI_Finalize();
}
