/* One open experiment, as seen from outside the target. It knows nothing of ptrace, so that the
 * debugger and cdbx-collect share it. */
#ifndef COLLECTOR_RECORDING_H
#define COLLECTOR_RECORDING_H

#include <sys/types.h>

#include "collector/settings.h"

struct recording;
struct recording_plan;

enum recording_origin {
    RECORDING_BEFORE_EXEC, /* Forked and held; it will exec the program next (cdbx-collect). */
    RECORDING_AT_EXEC,     /* Held by the debugger before the program's first instruction. */
    RECORDING_RUNNING,     /* Has run for a while, may have many threads, and is stopped. */
};

struct recording_target {
    pid_t pid;
    enum recording_origin origin;
};

/* Creates the experiment for `program`, the path of the target's executable. On an error nothing
 * is left behind. `notifier` must outlive the recording. */
struct error *recording_create(const struct settings *settings, const char *program,
                               const struct notifier *notifier, struct recording **result);

/* Starts the recorders and takes the first sample. */
struct error *recording_start(struct recording *recording, struct recording_target target,
                              bool paused);

/* Takes the last sample, stops the recorders, archives, compacts if no writer is left, reports any
 * loss, and frees the recording. */
void recording_close(struct recording *recording);

/* Removes an experiment that never started, and frees the recording. */
void recording_discard(struct recording *recording);

/* Both take a sample, and do nothing if the state is already so. */
void recording_pause(struct recording *recording);
void recording_resume(struct recording *recording);

/* The debugger has stopped every thread, or is about to let them run. */
void recording_set_stopped(struct recording *recording, bool stopped);

/* Takes a sample, unless paused; `label` may be NULL. Returns its number, or 0 if none was taken.
 */
uint32_t recording_sample(struct recording *recording, const char *label);

/* Brings the experiment on disk up to this moment. */
void recording_flush(struct recording *recording);

/* Whoever owns the event loop polls this descriptor, and calls recording_service when it is
 * readable. Periodic samples and the recorders' work happen there. */
int recording_descriptor(const struct recording *recording);
void recording_service(struct recording *recording);

/* For recorders and extensions. */

const struct settings *recording_settings(const struct recording *recording);
const struct recording_plan *recording_plan(const struct recording *recording);
const struct recording_target *recording_target(const struct recording *recording);
const struct notifier *recording_notifier(const struct recording *recording);

/* The experiment's directory, as an absolute path. */
const char *recording_path(const struct recording *recording);

/* Calls `ready` whenever `descriptor` is readable, until it is unwatched or the recording closes.
 * A descriptor that has hung up gets one last call. The caller still owns the descriptor. */
struct error *recording_watch(struct recording *recording, int descriptor,
                              void (*ready)(void *context), void *context);
void recording_unwatch(struct recording *recording, int descriptor);

/* Calls `tick` every `period_ns` of wall time in which the target is not stopped. */
struct error *recording_every(struct recording *recording, uint64_t period_ns,
                              void (*tick)(void *context), void *context);

#endif
