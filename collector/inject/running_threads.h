/* What only a tracer can do for the threads that a process had before the library entered it. */
#pragma once

#include "collector/recording/recording.h"
#include "debugger/control/debugger.h"

/* What the seccomp filters of all the threads forbid. They must be stopped. */
struct filter_verdict running_threads_filters(struct process *process);

/* An error if they forbid a call that has one of `uses`, a set of enum call_use. */
struct error *running_threads_check_filters(struct debugger *debugger, unsigned uses);

/* Gives each thread a signal stack, as it may be on a coroutine's small stack when its first sample
 * comes, and unblocks the signals that the library needs. */
struct error *running_threads_prepare(struct debugger *debugger, struct recording *recording);
