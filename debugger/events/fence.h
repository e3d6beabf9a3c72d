/* Breakpoints around a stretch of code, so that a loop in it can run at full speed. */
#ifndef DEBUGGER_EVENTS_FENCE_H
#define DEBUGGER_EVENTS_FENCE_H

#include "debugger/process/process.h"

/* Zeroed, there is none. */
struct fence {
    ARRAY(uint64_t) posts;
    uint64_t cfa; /* of the frame that it is for */
};

struct fence_plan {
    bool (*is_inside)(void *data, uint64_t address);
    void *data;
    bool stops_at_calls;
};

/* Follows the code from the thread's pc, and sets a site wherever it leads outside, and on each
 * instruction whose destination is unknown. Returns false, having set none, if that cannot be
 * done or the thread is on such an instruction. */
bool fence_build(struct fence *fence, struct thread *thread, const struct fence_plan *plan);
void fence_remove(struct fence *fence, struct process *process);

/* Whether the thread is at one of the sites, and not in a recursive call. */
bool fence_is_reached(const struct fence *fence, struct thread *thread);

#endif
