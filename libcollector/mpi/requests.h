/* What is remembered from the call that makes a request, or matches a message, until the call that
 * completes it. */
#pragma once

#include "libcollector/mpi/communicators.h"

/* One end of a message. It outlives its communicator, which may be freed while it is pending. */
struct pending_request {
    uint64_t key;                     /* 0 in a free entry */
    const struct membership *members; /* NULL if the communicator is unknown */
    uint64_t communicator;
    int peer, tag;  /* of a send; a receive's are in its status */
    uint64_t bytes; /* likewise */
    bool is_receive, is_persistent, is_active;
};

/* Handles are pointers in one library and integers in the other. */
#define REQUEST_KEY(handle) ((uint64_t)(uintptr_t)(handle) << 2 | 1)
#define MESSAGE_KEY(handle) ((uint64_t)(uintptr_t)(handle) << 2 | 2)
#define COMMUNICATOR_KEY(handle) ((uint64_t)(uintptr_t)(handle) << 2 | 3)

void requests_add(uint64_t key, struct pending_request request);

/* Removes the request and stores it; false if there is none. */
bool requests_take(uint64_t key, struct pending_request *request);
