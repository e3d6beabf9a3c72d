/* One open experiment, as seen from outside the target. It knows nothing of ptrace, so that the
 * debugger and cdbx-collect share it. */
#pragma once

#include <sys/types.h>

#include "collector/recording/program.h"
#include "collector/recording/settings.h"
#include "common/format/control_block.h"
#include "common/format/stream.h"
#include "common/os/loop.h"

struct launch;
struct recording;

/* Who does what in an experiment. Data sources adjust it as they plan. */
struct recording_plan {
    const struct program *program;
    bool is_debugged;
    bool starts_paused; /* known once the recording starts */
    bool is_running;    /* The process exists already, so nothing can be preloaded. */
    /* Why libcollector.so cannot enter the target ("it is statically linked"), or NULL. */
    const char *library_obstacle;
    bool clock_from_outside; /* The ring engine takes the clock samples, not the library. */
    /* The events file will grow fast, so it is prefaulted and compacted on a spare CPU. */
    bool works_ahead;
};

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

/* Starts the data sources and takes the first sample. After an error, discard the recording. */
struct error *recording_start(struct recording *recording, struct recording_target target,
                              bool paused);

/* Lists the experiment in its group: it is there to stay. */
void recording_commit(struct recording *recording);

/* Removes the experiment, and frees the recording. */
void recording_discard(struct recording *recording);

/* The target is ending with `wait_status`. Call it while /proc still has the process, if possible.
 */
void recording_note_exit(struct recording *recording, int wait_status);

/* Takes the last sample, stops the data sources, archives, compacts, reports any loss, and frees
 * the recording. If the target has ended but descendants live, they go on recording and nothing is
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

/* Has `loop` run the recording's timers and descriptors. Remove the result from the loop before
 * closing the recording. */
struct loop_source *recording_run_in(struct recording *recording, struct loop *loop);

/* For data sources and the debugger's extension. */

const struct settings *recording_settings(const struct recording *recording);
struct recording_plan *recording_plan(struct recording *recording);
const struct recording_target *recording_target(const struct recording *recording);
const struct notifier *recording_notifier(const struct recording *recording);

/* The experiment's directory: as an absolute path, and as the user would spell it. */
const char *recording_path(const struct recording *recording);
const char *recording_name(const struct recording *recording);

/* The path of libcollector.so, or NULL if it cannot enter this target. */
const char *recording_library(const struct recording *recording);

/* For streams of one's own. The thread table is in collector/recording/library_control.h. */
struct events_header *recording_events(const struct recording *recording);
struct control_block *recording_control(const struct recording *recording);

/* The stream that the recording itself writes on, with the target process as its context. */
struct stream *recording_stream(struct recording *recording);

/* The number under which the recording has announced the target's first image. */
uint32_t recording_founder(const struct recording *recording);

/* For timers and descriptors that last until the recording closes. Its timers are held while the
 * target is stopped. */
struct loop *recording_loop(const struct recording *recording);
