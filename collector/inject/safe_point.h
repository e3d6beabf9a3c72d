/* Whether a stopped thread can be made to call dlopen. It cannot while it is inside the allocator
 * or the loader, whose state may be half changed and whose locks it may hold. */
#pragma once

#include "common/os/mappings.h"
#include "debugger/process/process.h"

struct safe_point {
    /* Why not, as in "inside the memory allocator"; NULL if the thread is at a safe point. */
    const char *hazard;
    /* Where the thread leaves the hazard behind, and its stack pointer there; 0 if unknown. */
    uint64_t exit_address, exit_stack_pointer;
};

struct safe_point safe_point_judge(struct thread *thread, const struct process_mappings *mappings);
