/* Starting and ending the tracing of a process. */
#pragma once

#include "common/os/launch.h"
#include "debugger/process/job.h"
#include "debugger/process/process.h"

/* Starts `program` as `process`, which has no thread so far, and as a foreground job if there is a
 * terminal. After a success its one thread is stopped at the end of exec, with no event. */
struct error *attach_launch(struct process *process, const struct launch *launch,
                            const char *program, const struct loop *loop, struct job *job);

/* Seizes and stops every thread of `process`, which has none so far. */
struct error *attach_process(struct process *process);

/* Takes every breakpoint and watchpoint out of a stopped process until sites_replant(), so that
 * it would run on unharmed if the debugger were killed. */
void attach_disarm(struct process *process);

/* Leaves the process as it would be without a debugger. Signals on their way are delivered. */
void attach_release(struct process *process);

/* After attach_release(): traces and stops the threads again. They keep their numbers. */
MUST_USE struct error *attach_again(struct process *process);
