/* Brings into a recording the processes that cannot join it by themselves: those that ran before it
 * began, and programs that the target starts but that do not load the library. Each is recorded by
 * the library if that can be put into it, and else from outside. */
#pragma once

#include "collector/recording/recording.h"

/* Adds the running processes `pids` and, if the recording follows descendants, all that they and
 * the target have. Warns of each that cannot be recorded. With `waits` it returns when that is
 * done; otherwise the recording's loop carries on with it. */
void process_tree_enter(struct recording *recording, const pid_t *pids, size_t count, bool waits);

/* A process has one tracer at most, so those that `debugger` holds get the library through it. */
struct debugger;
void process_tree_share_debugger(struct recording *recording, struct debugger *debugger);

/* One of those that is not at a safe point is deferred. These give the ID of one, or 0; try all
 * again; and stop waiting, with a warning for each. */
pid_t process_tree_first_deferred(struct recording *recording);
void process_tree_retry_deferred(struct recording *recording);
void process_tree_abandon_deferred(struct recording *recording);
