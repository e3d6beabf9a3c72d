/* What the library may take of the resources that it shares with the target. The target's later
 * needs are unknown, so each quota is a small part of the limit, and shrinks as the limit nears. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct quotas {
    _Atomic size_t bytes, mappings; /* that the library has mapped */
    _Atomic size_t most_mappings;   /* 0 until the process's mappings have been counted */
    _Atomic size_t next_count;      /* the value of `mappings` at which they are counted again */
};

/* The bytes that may still be mapped for the states of new threads; SIZE_MAX if there is no limit.
 * These get half of the quota, so that the threads which have a state can go on recording. */
size_t quota_room_for_threads(void);

/* Whether the library may make another timer. Each counts as one of the user's queued signals. */
bool quota_allows_timer(void);
