/* A hash table with linear probing, since one with chains would need an allocator. */
#include "libcollector/mpi/requests.h"

#include "common/table.h"

enum { FIRST_CAPACITY = 256 };

static struct pending_request *following(struct pending_request *entry)
{
    return &mpi.requests[(size_t)(entry + 1 - mpi.requests) & (mpi.request_capacity - 1)];
}

static struct pending_request *probe(uint64_t key)
{
    struct pending_request *entry = &mpi.requests[hash_number(key) & (mpi.request_capacity - 1)];
    while (entry->key && entry->key != key)
        entry = following(entry);
    return entry;
}

static bool grow(void)
{
    size_t old_capacity = mpi.request_capacity, capacity = MAX(2 * old_capacity, FIRST_CAPACITY);
    struct pending_request *old = mpi.requests, *larger = mpi_map(capacity * sizeof *larger);
    if (!larger)
        return false;
    mpi.requests = larger;
    mpi.request_capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].key)
            *probe(old[i].key) = old[i];
    system_unmap(old, old_capacity * sizeof *old);
    return true;
}

void requests_add(uint64_t key, struct pending_request request)
{
    request.key = key;
    mpi_lock();
    if (mpi.request_count * 2 < mpi.request_capacity || grow()) {
        struct pending_request *entry = probe(key);
        mpi.request_count += !entry->key;
        *entry = request;
    }
    mpi_unlock();
}

static void remove_entry(struct pending_request *entry)
{
    entry->key = 0;
    mpi.request_count--;
    while ((entry = following(entry))->key) {
        struct pending_request moved = *entry;
        entry->key = 0;
        *probe(moved.key) = moved;
    }
}

bool requests_take(uint64_t key, struct pending_request *request)
{
    mpi_lock();
    struct pending_request *entry = mpi.request_count ? probe(key) : NULL;
    bool is_found = entry && entry->key;
    if (is_found) {
        *request = *entry;
        remove_entry(entry);
    }
    mpi_unlock();
    return is_found;
}
