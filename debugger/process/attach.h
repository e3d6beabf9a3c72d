/* Taking hold of a process with ptrace, and letting go. */
#ifndef DEBUGGER_PROCESS_ATTACH_H
#define DEBUGGER_PROCESS_ATTACH_H

#include "debugger/process/process.h"

/* Traces one thread and whatever it creates. Returns false, with errno, if it cannot. */
bool attach_seize(pid_t tid, bool dies_with_debugger);

/* Seizes and stops every thread of `process`, which has none so far. */
struct error *attach_process(struct process *process);

/* Takes every breakpoint and watchpoint out of a stopped process until attach_rearm(), so that
 * it would run on unharmed if the debugger were killed. */
void attach_disarm(struct process *process);
void attach_rearm(struct process *process);

/* Leaves the process as it would be without a debugger. Signals on their way are delivered. */
void attach_release(struct process *process);

#endif
