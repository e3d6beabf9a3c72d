/* A process that takes the breakpoints out of the attached ones if the debugger is killed.
 *
 * It can act only once the debugger has gone, so a thread that hits a breakpoint at that very
 * moment still dies of it. */
#pragma once

#include "common/array.h"
#include "common/os/child.h"

struct process;
struct site_patch;

/* While `child.pid` is 0 there is no watchdog, and nothing is noted. The first failure of any
 * function below is a warning to the host of the process. */
struct watchdog {
    struct child child; /* it acts when its socket closes, unless a byte came first */
    int log;            /* a file in memory, of what the watchdog is to undo */
    bool has_warned;
    ARRAY(bool) regions; /* whether each is in use */
    size_t guarded_count;
};

/* The part of the log that is about one process. */
struct watchdog_region {
    bool is_guarded;
    size_t index, entry_count;
};

/* For a process that has no site yet. One watchdog serves all processes, and ends with the last. */
void watchdog_start(struct process *process);
void watchdog_end(struct process *process);

/* To be called before a patch is applied, unless the watchdog has been told of the same bytes. */
void watchdog_note_patch(struct process *process, const struct site_patch *patch);
void watchdog_note_watchpoint(struct process *process);

/* Starts the log anew, after sites have been forgotten. */
void watchdog_note_all(struct process *process);
