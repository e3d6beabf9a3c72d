/* One open experiment, as seen from outside the target. It knows nothing of ptrace, so that the
 * debugger and cdbx-collect share it. */
#ifndef COLLECTOR_RECORDING_RECORDING_H
#define COLLECTOR_RECORDING_RECORDING_H

#include <sys/types.h>

#include "collector/recording/program.h"
#include "collector/recording/settings.h"
#include "common/format/control_block.h"
#include "common/format/stream.h"

struct launch;
struct recording;
struct recording_plan;

struct recording_request {
    const struct settings *settings;
    const char *program; /* the file that will be executed; NULL if `pid` is running already */
    pid_t pid;           /* or any of its threads that lives */
    bool is_debugged;
    const char *obstacle;            /* why the library cannot enter, if the caller has found out */
    const char *cache_folder;        /* the build-ID cache; NULL for its default place */
    const struct notifier *notifier; /* must outlive the recording */
};

enum recording_origin {
    RECORDING_BEFORE_EXEC, /* Forked and held; it will exec the program next (cdbx-collect). */
    RECORDING_AT_EXEC,     /* Held by the debugger before the program's first instruction. */
    RECORDING_RUNNING,     /* Has run for a while, may have many threads, and is stopped. */
};

struct recording_target {
    pid_t pid;
    enum recording_origin origin;
    char *const *arguments; /* for RECORDING_BEFORE_EXEC: the command line, ending in NULL */
};

/* Says what would make recording_create() fail, and changes nothing. With neither a program nor a
 * process it judges only where the experiment would go. */
struct error *recording_check(const struct recording_request *request);

/* Creates the experiment. On an error nothing is left behind. */
struct error *recording_create(const struct recording_request *request, struct recording **result);

/* Makes the launch preload the library, unless that cannot work. */
struct error *recording_prepare_launch(struct recording *recording, struct launch *launch);

/* Starts the recorders and takes the first sample. After an error, discard the recording. */
struct error *recording_start(struct recording *recording, struct recording_target target,
                              bool paused);

/* Lists the experiment in its group: it is there to stay. */
void recording_commit(struct recording *recording);

/* Removes the experiment, and frees the recording. */
void recording_discard(struct recording *recording);

/* The target is ending with `wait_status`. Call it while /proc still has the process, if possible.
 */
void recording_note_exit(struct recording *recording, int wait_status);

/* Takes the last sample, stops the recorders, archives, compacts, reports any loss, and frees the
 * recording. If the target has ended but descendants live, they go on recording and nothing is
 * compacted. Returns where the experiment is now, to be freed, or NULL if it was deleted. */
char *recording_close(struct recording *recording);

/* Both take a sample, and do nothing if the state is already so. */
void recording_pause(struct recording *recording);
void recording_resume(struct recording *recording);
bool recording_is_paused(const struct recording *recording);

/* The target has called collector_terminate_expt(), so the recording should be closed. */
bool recording_is_terminated(const struct recording *recording);

/* The debugger has stopped every thread, or is about to let them run. */
void recording_set_stopped(struct recording *recording, bool stopped);

/* The debugger is about to call a function in the target, or has done so. */
void recording_set_calling(struct recording *recording, bool calling);

/* Takes a sample, unless paused; `label` may be NULL. Returns whether it did. */
bool recording_sample(struct recording *recording, enum record_sample_reason reason,
                      const char *label);

/* Brings the experiment on disk up to this moment. */
void recording_flush(struct recording *recording);

/* Archives what the target has loaded now, in case it is rebuilt before the experiment closes. */
void recording_keep_objects(struct recording *recording);

/* Tells the user now, and whoever reads the experiment later. */
void recording_warn(struct recording *recording, const char *format, ...) PRINTF_LIKE(2, 3);

/* The experiment's name, state, size, counts and losses, as lines. The caller frees them. */
char *recording_describe(struct recording *recording);

/* Whoever owns the event loop polls this descriptor, and calls recording_service when it is
 * readable. Periodic samples and the recorders' work happen there. */
int recording_descriptor(const struct recording *recording);
void recording_service(struct recording *recording);

/* For recorders and extensions. */

const struct settings *recording_settings(const struct recording *recording);
const struct recording_plan *recording_plan(const struct recording *recording);
const struct recording_target *recording_target(const struct recording *recording);
const struct notifier *recording_notifier(const struct recording *recording);

/* The experiment's directory: as an absolute path, and as the user would spell it. */
const char *recording_path(const struct recording *recording);
const char *recording_name(const struct recording *recording);

/* The path of libcollector.so, or NULL if it cannot enter this target. */
const char *recording_library(const struct recording *recording);

/* For streams of one's own. The thread table is in collector/recording/control_block.h. */
struct events_header *recording_events(const struct recording *recording);
struct control_block *recording_control(const struct recording *recording);

/* The stream that the recording itself writes on, with the target process as its context. */
struct stream *recording_stream(struct recording *recording);

/* The number under which the recording has announced the target's first image. */
uint32_t recording_founder(const struct recording *recording);

/* Calls `ready` whenever `descriptor` is readable, until it is unwatched or the recording closes.
 * A descriptor that has hung up gets one last call. The caller still owns the descriptor. */
struct error *recording_watch(struct recording *recording, int descriptor,
                              void (*ready)(void *context), void *context);
void recording_unwatch(struct recording *recording, int descriptor);

/* Calls `tick` every `period_ns` of wall time in which the target is not stopped. */
struct error *recording_every(struct recording *recording, uint64_t period_ns,
                              void (*tick)(void *context), void *context);

#endif
