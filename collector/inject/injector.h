/* A child process that loads libcollector.so into the processes that it is given, one at a time.
 *
 * A tracer collects the wait statuses of all its children, so a second one cannot share a process
 * with the debugger or with the parent of a launched program. The collector also stays free to
 * empty the kernel's rings, and can be killed without harm to the process that is being entered. */
#pragma once

#include "collector/recording/recording.h"
#include "common/os/child.h"

/* `injector->socket` is readable whenever an answer is ready. */
MUST_USE struct error *injector_start(struct recording *recording, struct child *injector);

void injector_ask(const struct child *injector, pid_t pid);

/* Why the library is not recording in the process that was asked for, or NULL if it is. */
MUST_USE struct error *injector_take_answer(const struct child *injector);

/* Waits until the process that it is working on has been released. */
void injector_end(struct child *injector);

/* Does the injector's work for the recording's target in the calling process. */
MUST_USE struct error *injector_visit_here(struct recording *recording);

/* Takes the probes out of the recorded processes now, for a recording that is about to close. A
 * process that cannot be traced removes its own when it next records something. */
void injector_remove_probes(struct recording *recording);
