/* Getting a thread past a breakpoint while that stays in memory, so that the other threads need
 * not stop and cannot slip through.
 *
 * A jump or call is emulated. Any other instruction runs as a copy in the spare bytes behind the
 * code of a module, followed by a jump back, so a hit costs one stop and not two. */
#ifndef DEBUGGER_PROCESS_DISPLACE_H
#define DEBUGGER_PROCESS_DISPLACE_H

#include <stdbool.h>
#include <stdint.h>

struct site;
struct thread;

enum { BREAKPOINT_INSTRUCTION = 0xcc, BREAKPOINT_SIZE = 1 };

enum displace_method {
    DISPLACE_UNDECIDED,
    DISPLACE_COPY,
    DISPLACE_SYSCALL, /* a copy, unless a new thread or process would start in it */
    DISPLACE_SKIP,
    DISPLACE_JUMP,
    DISPLACE_BRANCH,
    DISPLACE_CALL,
    DISPLACE_INDIRECT_CALL,
    DISPLACE_IMPOSSIBLE,
};

/* What is known of the instruction under a site. Zeroed, nothing is. */
struct displacement {
    enum displace_method method;
    uint8_t size;
    uint8_t condition;       /* of a branch: the low bits of its opcode */
    uint8_t relative_offset; /* where it holds an address relative to the pc, or 0 */
    uint64_t target;         /* of a direct jump or call */
    uint64_t slot;           /* where its copy is, or 0 */
};

enum displace_outcome {
    DISPLACED,       /* the pc is on the copy: resume the thread */
    DISPLACE_DONE,   /* the instruction has been emulated */
    DISPLACE_REFUSED /* it has to run where it is */
};

/* For a stopped thread whose pc is on `site`. */
enum displace_outcome displace_begin(struct thread *thread, struct site *site);

/* For every stop of a thread: moves a pc that is in a copy back to the original. */
void displace_finish(struct thread *thread);

#endif
