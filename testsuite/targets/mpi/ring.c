/* A ring exchange and a reduction.
 *
 * usage: ring ROUNDS [SLOW_RANK]
 * In each round every rank sends 100 doubles to the next and all sum 3 integers. The slow rank
 * first sleeps for 50 ms.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { VALUES = 100, TAG = 7 };

__attribute__((noinline)) static void exchange(int rank, int size)
{
    double out[VALUES] = {rank}, in[2 * VALUES];
    MPI_Request requests[2];
    MPI_Irecv(in, 2 * VALUES, MPI_DOUBLE, MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, VALUES, MPI_DOUBLE, (rank + 1) % size, TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    if ((int)in[0] != (rank + size - 1) % size || statuses[0].MPI_TAG != TAG)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

__attribute__((noinline)) static int add_up(void)
{
    int ones[3] = {1, 1, 1};
    MPI_Allreduce(MPI_IN_PLACE, ones, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return ones[0];
}

int main(int argc, char **argv)
{
    int rank, size, total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int round = atoi(argv[1]); round > 0; round--) {
        if (argc > 2 && rank == atoi(argv[2]))
            usleep(50000);
        exchange(rank, size);
        total += add_up();
    }
    if (rank == 0)
        printf("total %d\n", total);
    return MPI_Finalize();
}
