/* Finds where a file's code makes system calls. It is defined in the machine's folder of
 * collector/arch/. */
#pragma once

#include "common/probes/planner.h"

enum { SYSTEM_CALL_UNKNOWN = -1, SYSTEM_CALL_MOST_WAYS = 4 };

struct system_call_site {
    uint64_t address;
    long number; /* SYSTEM_CALL_UNKNOWN if the instructions just before do not say */
    /* It is a call of __syscall_cancel_arch(cancelhandling, number, arguments...), which glibc has
     * from 2.41 on. That routine's own instruction is not listed, and must have no probe:
     * cancellation tests whether the pc is inside the routine. */
    bool is_routine;
    /* The instruction cannot move, so these stand for it: the ways to it, and the instruction after
     * it. `way_count` is 0 if there are too many. */
    size_t way_count;
    struct probe_point ways[SYSTEM_CALL_MOST_WAYS], after;
};

typedef ARRAY(struct system_call_site) system_call_site_array;

void system_call_sites_find(struct symbols *symbols, struct probe_planner *planner,
                            system_call_site_array *sites);
