/*
 * Writes one thread's time off the CPU, and holds that of the waits whose stacks were not seen.
 *
 * Looks at a thread find every long wait, and a brief one by chance, in proportion to its length.
 * So a long wait gets only its own time. A brief wait that was seen is a sample of those that were
 * not: it also gets their time, and the time that they then waited for a CPU.
 */
#pragma once

#include "collector/sources/kernel/waits.h"

/* Starts zeroed, but for the first two members. */
struct wait_ledger {
    struct tasks *tasks;
    struct task_thread *thread;
    int64_t unseen_blocked_ns; /* without switch records it can be negative for a while */
    int64_t unseen_woken_ns;   /* from the wakeups that ended those waits until the thread ran */
    struct offcpu_wait last_brief; /* the latest brief wait that was seen */
    unsigned last_reason;          /* of the latest wait that was seen */
    bool has_seen_wait;
};

/* All of these ignore a duration that is not positive. */
void ledger_write(struct wait_ledger *ledger, struct offcpu_wait wait, int64_t duration_ns,
                  uint64_t time_ns);
/* With NODE_ROOT, the analyzer takes the stack of the thread's last clock sample. */
void ledger_write_runnable(struct wait_ledger *ledger, uint32_t stack, int64_t duration_ns,
                           uint64_t time_ns);
/* For time that no stack can be given. */
void ledger_write_unplaced(struct wait_ledger *ledger, bool is_runnable, int64_t duration_ns,
                           uint64_t time_ns);

/* Charges the unseen waits to `brief`, a brief wait that was seen and has now ended. */
void ledger_place_unseen(struct wait_ledger *ledger, struct offcpu_wait brief, uint64_t time_ns);
/* Writes the unseen waits with no stack. */
void ledger_give_up_unseen(struct wait_ledger *ledger, uint64_t time_ns);
