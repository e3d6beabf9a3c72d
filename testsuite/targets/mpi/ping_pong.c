/* Two ranks pass 8 bytes to and fro. Prints the time of one call: half of a message's trip, since
 * each trip is a send and a receive. Takes the median of many batches, to shed interruptions. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 201, ROUNDS = 1000 };

static int compare(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

int main(void)
{
    int rank;
    double value = 0, seconds[BATCHES];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int turn = 0; turn < 2 * ROUNDS; turn++) {
            if (turn % 2 == rank)
                MPI_Send(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
            else
                MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        seconds[batch] = MPI_Wtime() - start;
    }
    qsort(seconds, BATCHES, sizeof *seconds, compare);
    if (rank == 0)
        printf("truth call_ns %.1f\n", seconds[BATCHES / 2] * 1e9 / (4 * ROUNDS));
    return MPI_Finalize();
}
