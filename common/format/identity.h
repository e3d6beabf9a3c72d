/* How a process in a container comes to record the collector's IDs and times. This is part of the
 * control block.
 *
 * IDs. No system call tells a process its ID in an outer PID namespace, so the library asks:
 *   1. It takes the next ticket, an even number, and claims a question by changing its `asked` from
 *      0 to the ticket plus one. It fills the question, and stores the ticket in `asked`.
 *   2. It adds one to `doorbell` and wakes that futex.
 *   3. It waits on the futex `answered` until that holds the ticket, and then clears `asked`.
 * An asker may be killed, so the collector frees a question that stays taken; an asker that was
 * only slow then starts again. When `heartbeat` has stood still for a second, an asker clears
 * `is_answering`, so that no other thread waits.
 *
 * Times. A time namespace shifts CLOCK_MONOTONIC but not CLOCK_REALTIME, so the shift is the change
 * in the distance between the two. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

#include "common/clock.h"

enum { IDENTITY_QUESTIONS = 8 };

enum identity_subject {
    /* Given `local_id`, and `pid_namespace` or else `proof`: answers `id` and `parent`. */
    IDENTITY_OF_PROCESS,
    /* Given `pid` and the `local_id` of one of its threads: answers `id`. */
    IDENTITY_OF_THREAD,
    /* Given `pid`, and an index from 0 as `local_id`: answers that thread's own ID for itself as
     * `id`, or -1 past the last. */
    IDENTITY_OF_LISTED_THREAD,
};

struct identity_request {
    uint32_t subject; /* enum identity_subject */
    int32_t local_id, pid;
    uint32_t pid_namespace; /* its inode, or 0 if the process has no /proc */
    uint64_t proof;         /* the address at which the asker holds the ticket */
};

struct identity_answer {
    int32_t id; /* 0 if there is no such thread or process */
    int32_t parent;
};

struct identity_question {
    _Atomic uint32_t asked, answered;
    struct identity_request request;
    struct identity_answer answer;
};

struct control_identity {
    uint32_t pid_namespace, time_namespace; /* the inodes of the collector's; 0 if unknown */
    _Atomic int64_t clock_distance_ns;      /* the collector's, kept up to date while it answers */
    _Atomic uint32_t is_answering;
    _Atomic uint32_t last_ticket, doorbell, heartbeat;
    _Atomic uint32_t
        unidentified; /* processes that recorded their own IDs, for want of an answer */
    struct identity_question questions[IDENTITY_QUESTIONS];
};

/* CLOCK_REALTIME less CLOCK_MONOTONIC. The coarse clocks change together, at the kernel's tick, so
 * the result is exact. */
static inline int64_t identity_clock_distance_ns(void)
{
    uint64_t before_ns, real_ns;
    do {
        before_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);
        real_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    } while (clock_read_ns(CLOCK_MONOTONIC_COARSE) != before_ns);
    return (int64_t)(real_ns - before_ns);
}
