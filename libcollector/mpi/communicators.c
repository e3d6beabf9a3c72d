#include "libcollector/mpi/communicators.h"

#include "common/table.h"

#include <string.h>

enum { ARENA_STEP = 64 << 10 };

/* With the lock held. */
static void *allocate(size_t size)
{
    size = roundup(size, sizeof(uint64_t));
    if ((uintptr_t)mpi.arena_end - (uintptr_t)mpi.arena < size) {
        char *arena = mpi_map(MAX(size, ARENA_STEP));
        if (!arena)
            return NULL;
        mpi.arena = arena;
        mpi.arena_end = arena + MAX(size, ARENA_STEP);
    }
    mpi.arena += size;
    return mpi.arena - size;
}

/* Frees the group. Returns a digest of its world ranks, or 0 without memory. */
static uint64_t translate(MPI_Group group, int count, int *world_ranks)
{
    int *ranks = mpi_map((size_t)count * sizeof *ranks);
    uint64_t digest = 0;
    if (ranks) {
        MPI_Group world;
        PMPI_Comm_group(MPI_COMM_WORLD, &world);
        for (int i = 0; i < count; i++)
            ranks[i] = i;
        PMPI_Group_translate_ranks(group, count, ranks, world, world_ranks);
        PMPI_Group_free(&world);
        for (int i = 0; i < count; i++)
            digest = hash_number(digest + (uint64_t)world_ranks[i] + 1) | 1;
        system_unmap(ranks, (size_t)count * sizeof *ranks);
    }
    PMPI_Group_free(&group);
    return digest;
}

/* `draft` has room for the larger group. Both sides of an intercommunicator get one digest. */
static void read_members(MPI_Comm handle, struct membership *draft)
{
    MPI_Group group;
    PMPI_Comm_rank(handle, &draft->rank);
    PMPI_Comm_group(handle, &group);
    draft->digest = translate(group, draft->size, draft->world_ranks);
    if (draft->is_inter) {
        PMPI_Comm_remote_group(handle, &group);
        draft->digest += translate(group, draft->peer_count, draft->world_ranks);
    }
}

/* With the lock held. */
static struct communicator *add_communicator(const struct membership *draft)
{
    struct membership *members = mpi.memberships;
    while (members && members->digest != draft->digest)
        members = members->next;
    if (!members) {
        size_t size = sizeof *draft + (size_t)draft->peer_count * sizeof *draft->world_ranks;
        members = allocate(size);
        if (!members)
            return NULL;
        memcpy(members, draft, size);
        members->next = mpi.memberships;
        mpi.memberships = members;
    }
    struct communicator *result = mpi.spare_communicators;
    if (result)
        mpi.spare_communicators = result->next_spare;
    else
        result = allocate(sizeof *result);
    /* 48 bits stay exact in JSON. */
    uint64_t number = hash_number(members->digest + members->communicator_count++) >> 16;
    if (result)
        *result = (struct communicator){.number = number, .members = members};
    return result;
}

static struct communicator *describe(MPI_Comm handle)
{
    int is_inter, size, peer_count;
    PMPI_Comm_test_inter(handle, &is_inter);
    PMPI_Comm_size(handle, &size);
    (is_inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle, &peer_count);
    size_t bytes = sizeof(struct membership) + (size_t)MAX(size, peer_count) * sizeof(int);
    struct membership *draft = mpi_map(bytes);
    if (!draft)
        return NULL;
    *draft = (struct membership){.size = size, .is_inter = is_inter, .peer_count = peer_count};
    read_members(handle, draft);
    mpi_lock();
    struct communicator *result = draft->digest ? add_communicator(draft) : NULL;
    mpi_unlock();
    system_unmap(draft, bytes);
    return result;
}

static int forget(UNUSED MPI_Comm handle, UNUSED int keyval, void *value, UNUSED void *extra)
{
    struct communicator *communicator = value;
    mpi_lock();
    communicator->next_spare = mpi.spare_communicators;
    mpi.spare_communicators = communicator;
    mpi_unlock();
    return MPI_SUCCESS;
}

void communicators_start(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &mpi.keyval, NULL);
    mpi.world = describe(MPI_COMM_WORLD);
    if (mpi.world)
        mpi.world->number = 0;
}

struct communicator *communicator_find(MPI_Comm handle)
{
    if (LIKELY(handle == MPI_COMM_WORLD))
        return mpi.world;
    struct communicator *communicator = NULL;
    int is_known = false;
    if (handle == MPI_COMM_NULL ||
        PMPI_Comm_get_attr(handle, mpi.keyval, &communicator, &is_known) != MPI_SUCCESS)
        return NULL;
    if (!is_known && (communicator = describe(handle)))
        PMPI_Comm_set_attr(handle, mpi.keyval, communicator);
    return communicator;
}
