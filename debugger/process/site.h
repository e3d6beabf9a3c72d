/* Breakpoint instructions in the memory of a live process. */
#ifndef DEBUGGER_PROCESS_SITE_H
#define DEBUGGER_PROCESS_SITE_H

#include "common/array.h"
#include "debugger/process/displace.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process;

/* A site is remembered after its last user has gone: a thread may have hit it just before, and
 * a child that was forked just before has a copy. */
struct site {
    uint64_t address;
    unsigned users;
    bool planted;
    uint8_t original;
    struct displacement displacement;
};

struct sites {
    ARRAY(struct site) all; /* by address */
    unsigned lifts;         /* while above 0, none is planted */
};

/* Counts a user of the site at `address`. Threads may be running. */
struct error *site_acquire(struct process *process, uint64_t address);
void site_release(struct process *process, uint64_t address);

/* NULL if there never was one. Valid until the next site_acquire() or sites_forget(). */
struct site *site_find(const struct process *process, uint64_t address);

/* Writes the breakpoint instruction, or the original. */
void site_set_planted(struct process *process, struct site *site, bool planted);

/* Whether a trap at `address` came from a site, and not from the target's own instruction. */
bool site_explains_trap(struct process *process, uint64_t address);

/* Takes all sites out of memory until the matching sites_replant(). */
void sites_lift(struct process *process);
void sites_replant(struct process *process);

/* For memory that has been unmapped. */
void sites_forget(struct process *process, uint64_t start, uint64_t end);

/* Replaces a breakpoint instruction through a descriptor from memory_open(). Returns whether there
 * was one. */
bool site_restore(int memory, uint64_t address, uint8_t original);

/* Restores the original instructions in a forked copy of the process. */
void sites_clean_child(const struct process *process, pid_t child);

/* Replaces the breakpoint instructions in bytes that were read from `address`. */
void sites_hide(const struct process *process, uint64_t address, uint8_t *bytes, size_t size);

/* Keeps the sites across a write of `bytes` to `address`, by changing `bytes`. */
void sites_merge(struct process *process, uint64_t address, uint8_t *bytes, size_t size);

#endif
