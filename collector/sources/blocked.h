/* Finds deadlocks that the library cannot: those of threads that blocked before it was loaded, or
 * that wait for the mutex of a condition variable. It looks from outside. */
#pragma once

#include "collector/recording/recording.h"
#include "debugger/process/process.h"

/* Neither does anything unless the recording looks for deadlocks and has found none yet. */

/* Whether the threads of a process that is running seem to wait for each other. */
bool blocked_suspects_cycle(struct process *process, const struct recording *recording);

/* Records each such cycle in a process that is stopped, as the library would have. */
void blocked_record_cycles(struct process *process, struct recording *recording);
