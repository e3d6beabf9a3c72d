/* Sites: the places where the debugger has replaced the code of a live process. */
#pragma once

#include "common/array.h"
#include "debugger/process/displace.h"
#include "debugger/process/probe_state.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process;

enum { SITE_MAX_LENGTH = 7 };

/* Where the trap of a site goes. */
enum site_strategy {
    SITE_TRAP, /* over the instruction */
    SITE_GATE, /* the instruction has moved to a probe, and the trap goes on its gate there */
};

/* All that is needed to apply or undo a site, even in another process. */
struct site_patch {
    uint64_t address;
    uint16_t length;
    uint8_t original[SITE_MAX_LENGTH], replacement[SITE_MAX_LENGTH];
};

/* A site is remembered after its last user has gone: a thread may have hit it just before, and
 * a child that was forked just before has a copy. */
struct site {
    struct site_patch patch;
    enum site_strategy strategy;
    unsigned users;
    bool planted; /* the memory holds the trap */
    struct displacement displacement;
    uint64_t gate;

    /* A probe whose hook reports the hits that `filtered_users` need. The trap is planted only if
     * there are more users than that. */
    struct probe *filter;
    unsigned filtered_users;
    uint64_t filter_trap;  /* the address of the hook's own trap */
    bool awaits_first_hit; /* until then the trap is planted for any user */
    /* These are kept for whoever makes the filters. The key is cleared with the filter. */
    uint64_t filter_key;
    const char *obstacle;
    bool is_filtered_in_part;
};

/* The child of a vfork runs in its parent's memory, so it borrows the parent's sites. Every
 * function below acts on the lender's when it is given a borrower. */
struct sites {
    ARRAY(struct site) all; /* by address */
    unsigned lifts;         /* while above 0, none is planted */
    struct process *lender; /* or NULL */
    ARRAY(struct process *) borrowers;
    ARRAY(uint64_t) borrowed; /* the address of each use that a borrower has acquired */
    struct probes probes;
};

/* For a process that has no site yet, and runs in the memory of `lender`. */
void sites_borrow(struct process *process, struct process *lender);

/* The process that has the sites of `process`: its lender, or else itself. */
struct process *sites_holder(const struct process *process);
bool sites_are_shared(const struct process *process);

/* Counts a user of the site at `address`. Threads may be running. */
struct error *site_acquire(struct process *process, uint64_t address);
void site_release(struct process *process, uint64_t address);

/* NULL if there never was one. Valid until the next site_acquire() or sites_forget(). */
struct site *site_find(const struct process *process, uint64_t address);

/* Writes the replacement or the original. A failure is a warning. */
void site_set_planted(struct process *process, struct site *site, bool planted);

/* Says how many users the site's filter serves, if it has one. Before one of them is released, or
 * wants other hits, this must be called with 0. Threads may be running. */
void site_trust_filter(struct process *process, uint64_t address, unsigned users);

/* Clears `awaits_first_hit`. A thread must be stopped. */
void site_end_first_hit(struct process *process, uint64_t address);

/* For an instruction that has moved to a probe, or with a `gate` of 0 has moved back. */
void site_move_trap(struct process *process, uint64_t address, uint64_t gate);

/* The patch that puts a trap on a gate. */
struct site_patch site_patch_of_gate(uint64_t gate);

/* The patch that plants the site's trap. */
struct site_patch site_trap_patch(const struct site *site);

/* Whether a trap at `address` came from a site, and not from the target's own instruction. */
bool site_explains_trap(struct process *process, uint64_t address);

/* Takes all sites out of memory until the matching sites_replant(). */
void sites_lift(struct process *process);
void sites_replant(struct process *process);

/* For memory that has been unmapped. The whole address space also ends any sharing. */
void sites_forget(struct process *process, uint64_t start, uint64_t end);

enum site_undo { SITE_UNREADABLE, SITE_NOT_PLANTED, SITE_UNDONE, SITE_UNWRITABLE };

/* Writes the original bytes through a descriptor from address_space_open(), if the memory holds the
 * replacement. If the kernel refuses that, writes through `tid`, which must be traced and stopped.
 */
enum site_undo site_undo_patch(int memory, pid_t tid, const struct site_patch *patch);

/* Restores the original instructions in a forked copy of the process. */
void sites_clean_child(const struct process *process, pid_t child);

/* Puts the original code into `bytes`, which were read from `address`. */
void sites_hide(const struct process *process, uint64_t address, uint8_t *bytes, size_t size);

/* Before `bytes` are written to `address`: takes those that fall on a site as its new original,
 * and puts the replacement of each planted site into `bytes`. */
void sites_merge(struct process *process, uint64_t address, uint8_t *bytes, size_t size);
