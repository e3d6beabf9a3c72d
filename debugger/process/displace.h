/* Getting a thread past a breakpoint while the breakpoint stays in memory, so that the other
 * threads need not stop and cannot miss it.
 *
 * A jump or call is emulated. Any other instruction runs as a copy in the spare bytes after the
 * code of a module, followed by a jump back, so a hit costs one stop and not two. */
#pragma once

#include "debugger/arch/arch.h"

struct process;
struct site;
struct thread;

/* The room for one copy and its jump back. */
enum { DISPLACE_SLOT_SIZE = 32 };

enum displace_method {
    DISPLACE_UNDECIDED,
    DISPLACE_COPY,
    DISPLACE_SYSCALL, /* a copy, unless a new thread or process would start in it */
    DISPLACE_EMULATE,
    DISPLACE_IMPOSSIBLE,
};

/* What is known of the instruction under a site. All zeros means that nothing is known yet. */
struct displacement {
    enum displace_method method;
    uint8_t size;
    uint64_t reach; /* how far from the original a copy may lie; 0 for any distance */
    uint64_t slot;  /* where its copy is, or 0 */
    struct decoded_instruction instruction;
};

enum displace_outcome {
    DISPLACED,       /* the pc is on the copy: resume the thread */
    DISPLACE_DONE,   /* the instruction has been emulated */
    DISPLACE_REFUSED /* the instruction has to run at its own address */
};

/* For a stopped thread whose pc is on `site`. */
enum displace_outcome displace_begin(struct thread *thread, struct site *site);

/* For every stop of a thread: moves a pc that is in a copy back to the original. */
void displace_finish(struct thread *thread);

/* The functions below are the machine's. */

struct displacement displace_examine(struct process *process, uint64_t address);

/* `code` holds the instruction under `site`. Adjusts it to run at `slot`, and appends a jump to the
 * instruction after the original. Returns false if the copy cannot work there. */
bool displace_relocate(const struct site *site, uint64_t slot, uint8_t code[DISPLACE_SLOT_SIZE]);

/* Returns false, having changed nothing, if the instruction has to run after all. */
bool displace_emulate(struct thread *thread, const struct site *site);
