/* Which parts of a mapping hold data. A program can reserve terabytes that it never touches, and
 * reading those would take hours and fill its page tables. */
#pragma once

#include "common/os/mappings.h"
#include "debugger/process/process.h"

/* Lets the user end a long walk over memory. */
struct patience {
    bool (*has_run_out)(void *data);
    void *data;
};

/* An ERROR_INTERRUPTED once it has run out. */
MUST_USE struct error *patience_check(const struct patience *patience);

/* Appends, in order, the parts from `start` to `end` of a live process's mapping that may hold
 * other bytes than zeros. */
MUST_USE struct error *touched_memory_list(const struct process *process,
                                           const struct process_mapping *mapping, uint64_t start,
                                           uint64_t end, const struct patience *patience,
                                           memory_range_array *result);
