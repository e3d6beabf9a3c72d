/* For two ranks. Makes two communicators in each way, and prints how many it made. Rank 1 sends on
 * each, with its place in the list as the tag, and rank 0 first uses them in the opposite order. */
#include <mpi.h>
#include <stdio.h>

enum { MOST = 64 };

static MPI_Comm made[MOST];
static int count, rank;

static void make_each_kind(MPI_Group group, int tag)
{
    int other = 1 - rank, one = 1, two = 2, sharing;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request;
    MPI_Comm_idup(world, &made[count], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&made[count]); /* unused, so that the next may get its handle */
    MPI_Comm_dup(world, &made[count++]);
    MPI_Comm_idup(world, &made[count++], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(world, 0, rank, &made[count++]);
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &made[count]);
    MPI_Comm_size(made[count], &sharing);
    count += sharing == 2; /* MPICH 5 may leave each rank alone */
    MPI_Comm_create(world, group, &made[count++]);
    MPI_Comm_create_group(world, group, tag, &made[count++]);
    MPI_Cart_create(world, 1, &two, &one, 0, &made[count++]);
    MPI_Cart_sub(made[count - 1], &one, &made[count]);
    count++;
    MPI_Graph_create(world, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &made[count++]);
    MPI_Dist_graph_create(world, 1, &rank, &one, &other, &one, MPI_INFO_NULL, 0, &made[count++]);
    MPI_Dist_graph_create_adjacent(world, 1, &other, &one, 1, &other, &one, MPI_INFO_NULL, 0,
                                   &made[count++]);
    MPI_Intercomm_create(MPI_COMM_SELF, 0, world, other, tag, &made[count++]);
    MPI_Intercomm_merge(made[count - 1], rank, &made[count]);
    count++;
#if MPI_VERSION >= 4
    MPI_Comm_idup_with_info(world, MPI_INFO_NULL, &made[count++], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
}

/* Calls that do not block may start in any order on different communicators. */
static void copy_crosswise(MPI_Comm first, MPI_Comm second)
{
    MPI_Comm parents[] = {first, second};
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        MPI_Comm_idup(parents[i ^ rank], &made[count + (i ^ rank)], &requests[i]);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    count += 2;
}

int main(int argc, char **argv)
{
    MPI_Group group;
    MPI_Request requests[MOST];
    MPI_Status statuses[MOST];
    int values[MOST] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    make_each_kind(group, 1);
    make_each_kind(group, 2);
    if (argc > 1)
        copy_crosswise(made[0], made[2]);
    for (int step = 0; step < count; step++) {
        int i = rank ? step : count - 1 - step, is_inter;
        MPI_Comm_test_inter(made[i], &is_inter);
        if (rank)
            MPI_Isend(&values[i], 1, MPI_INT, 0, i, made[i], &requests[step]);
        else
            MPI_Irecv(&values[i], 1, MPI_INT, !is_inter, i, made[i], &requests[step]);
    }
    for (int step = 0; step < count; step++)
        MPI_Wait(&requests[step], &statuses[step]);
    if (rank == 0)
        printf("%d\n", count);
    MPI_Finalize();
    return 0;
}
