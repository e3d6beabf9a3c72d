#include "libcollector/mpi/communicators.h"

#include "common/table.h"
#include "libcollector/mpi/requests.h"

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

/* What all the ranks of a new communicator know of it, besides its members. */
struct communicator_origin {
    uint64_t mark;
    bool is_unique; /* no other communicator of those members has this mark */
};

/* With the lock held. */
static struct communicator *add_communicator(const struct membership *draft,
                                             struct communicator_origin origin)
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
    uint32_t place =
        origin.is_unique ? 0 : ++members->made_counts[origin.mark % MEMBERSHIP_COUNTERS];
    /* 48 bits stay exact in JSON. */
    uint64_t number = hash_number(hash_number(members->digest + origin.mark) + place) >> 16;
    if (result)
        *result = (struct communicator){.number = number, .members = members};
    return result;
}

static struct communicator *describe(MPI_Comm handle, struct communicator_origin origin)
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
    struct communicator *result = draft->digest ? add_communicator(draft, origin) : NULL;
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
    mpi.world = describe(MPI_COMM_WORLD, (struct communicator_origin){.is_unique = true});
    if (mpi.world)
        mpi.world->number = 0;
}

static struct communicator *attach(MPI_Comm handle, struct communicator_origin origin)
{
    if (handle == MPI_COMM_NULL)
        return NULL;
    /* The handle may have been that of a copy which was freed unused. */
    requests_take(COMMUNICATOR_KEY(handle), &(struct pending_request){0});
    struct communicator *communicator = describe(handle, origin);
    if (communicator)
        PMPI_Comm_set_attr(handle, mpi.keyval, communicator);
    return communicator;
}

static uint64_t mark_of_child(const struct communicator *parent)
{
    return hash_number(hash_number(parent->number + 1) + parent->collective_count);
}

struct communicator *communicator_add_child(const struct communicator *parent, MPI_Comm handle)
{
    return attach(handle, (struct communicator_origin){mark_of_child(parent), true});
}

void communicator_expect_child(const struct communicator *parent, MPI_Comm handle)
{
    requests_add(COMMUNICATOR_KEY(handle),
                 (struct pending_request){.communicator = mark_of_child(parent)});
}

struct communicator *communicator_add(MPI_Comm handle, uint64_t tag)
{
    return attach(handle, (struct communicator_origin){tag + 1, false});
}

/* Threads may use a communicator for the first time together, and must all get one number. */
static struct communicator *attach_at_first_use(MPI_Comm handle)
{
    while (atomic_flag_test_and_set(&mpi.is_attaching))
        sched_yield();
    struct communicator *communicator = NULL;
    int is_known = false;
    PMPI_Comm_get_attr(handle, mpi.keyval, &communicator, &is_known);
    if (!is_known) {
        struct pending_request expected = {0};
        bool is_expected = requests_take(COMMUNICATOR_KEY(handle), &expected);
        communicator =
            attach(handle, (struct communicator_origin){expected.communicator, is_expected});
    }
    atomic_flag_clear(&mpi.is_attaching);
    return communicator;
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
    return is_known ? communicator : attach_at_first_use(handle);
}
