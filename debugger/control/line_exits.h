/* Breakpoints around a stretch of code, so that a loop in it can run at full speed. */
#pragma once

#include "debugger/process/process.h"

/* Zeroed, no site is set. */
struct line_exits {
    ARRAY(uint64_t) sites;
    uint64_t cfa; /* of the frame that it is for */
};

struct line_exits_plan {
    bool (*is_inside)(void *data, uint64_t address);
    void *data;
    bool stops_at_calls;
};

/* Follows the code from the thread's pc, and sets a site wherever it leads outside, and on each
 * instruction whose destination is unknown. Returns false, having set none, if that cannot be
 * done or the thread is on such an instruction. */
bool line_exits_plant(struct line_exits *exits, struct thread *thread,
                      const struct line_exits_plan *plan);
void line_exits_remove(struct line_exits *exits, struct process *process);

/* Whether the thread is at one of the sites, and not in a recursive call. */
bool line_exits_are_reached(const struct line_exits *exits, struct thread *thread);
