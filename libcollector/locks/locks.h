/* The state of lock tracing and of deadlock detection, which share their wrappers. */
#pragma once

#include "libcollector/core/library_thread.h"

enum {
    LOCKS_OFF = LIBRARY_SKIPS_ALL(locks),
    LOCKS_ONLY_WAITS = LIBRARY_SKIPS_SOME(locks), /* taking a free lock is of no interest */
    LOCKS_WATCHED_MUTEXES = 256,
};

/* The mutexes whose next release is to be recorded, by a hash of their address. */
struct locks_watched {
    _Alignas(64) void *_Atomic mutexes[LOCKS_WATCHED_MUTEXES];
    /* A release before this time ends only short waits, and is ignored. */
    _Atomic uint64_t due_ns[LOCKS_WATCHED_MUTEXES];
    bool is_layout_unknown; /* see glibc_locks_are_as_known */
};

extern LIBRARY_GLOBAL struct locks_watched locks_watched;

struct locks_thread {
    struct thread_wait {
        uint64_t start_ns;   /* 0 when the thread is not waiting */
        uint64_t stopped_ns; /* the control block's, at the start */
        const void *object;
        enum record_wait_kind kind;
        pid_t holder;
        bool is_recorded;
    } wait;
    uint32_t stack_ahead; /* of the wait that is about to start, or NODE_ROOT */
    struct deadlock_thread *deadlock;
};

HOOKS_DEFINE_STATE_OF(locks)
