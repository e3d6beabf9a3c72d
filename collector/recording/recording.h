/* One open experiment, as seen from outside the target. It knows nothing of ptrace, so that the
 * debugger and cdbx-collect share it. */
#pragma once

#include <sys/types.h>

#include "collector/recording/archive.h"
#include "collector/recording/data_source.h"
#include "collector/recording/program.h"
#include "collector/recording/settings.h"
#include "collector/recording/store.h"
#include "collector/recording/usage.h"
#include "common/format/control_block.h"
#include "common/format/stream.h"
#include "common/os/loop.h"

/* Who does what in an experiment. Data sources adjust it as they plan. */
struct recording_plan {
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

struct recording_target {
    pid_t pid;
    /* The command line of a child that is held before exec, ending in NULL. NULL for a process that
     * has called exec, and that a debugger holds. */
    char *const *arguments;
};

struct recording {
    /* For data sources and hosts to read. A source may change `plan` while it plans. */
    struct settings settings;
    struct program program;
    struct recording_plan plan;
    struct recording_target target;
    const struct notifier *notifier;
    char *library; /* the path of libcollector.so, or NULL if it cannot enter this target */
    struct store_claim place;
    struct events_header *events;  /* for streams of one's own */
    struct control_block *control; /* see library_control.h */
    uint32_t founder;              /* the experiment's number for the target's first image */
    /* For timers and descriptors that last until the recording closes. Its timers are held while
     * the target is stopped. */
    struct loop *loop;

    /* Only for the files named recording*.c. */
    char *obstacle; /* a copy of the request's */
    int folder;     /* locked while the recording lives; follows the experiment if it is moved */
    struct stream stream;
    struct archive archive;
    struct compaction *compaction; /* once it has begun */
    bool is_compaction_put_off;
    data_source_array sources;
    struct usage usage;
    uint64_t stopped_since_ns; /* 0 while the target runs */
    unsigned call_depth;
    uint64_t tick_count;
    bool are_sources_paused;
    bool has_told_halt;
    bool has_ended;        /* The target has ended, and the last sample point is recorded. */
    struct reader *reader; /* for recording_describe(), which reads only what is new */
    uint64_t record_counts[RECORD_KIND_LIMIT];
    string_array recorded_losses;
};

/* Says what would make recording_create() fail, and changes nothing. With neither a program nor a
 * process it judges only where the experiment would go. */
struct error *recording_check(const struct recording_request *request);

/* Creates the experiment. On an error nothing is left behind. */
struct error *recording_create(const struct recording_request *request, struct recording **result);

/* Makes the launch preload the library, unless that cannot work. */
struct error *recording_prepare_launch(struct recording *recording, struct launch *launch);

/* Starts the data sources and records the first sample point. After an error, discard the
 * recording. */
struct error *recording_start(struct recording *recording, struct recording_target target,
                              bool paused);

/* Removes the experiment that this one replaces, and lists this one in its group. Do not discard
 * the recording afterwards. */
void recording_commit(struct recording *recording);

/* Removes the experiment, and frees the recording. */
void recording_discard(struct recording *recording);

/* The target is ending with `wait_status`. If possible, call this while /proc still has it. */
void recording_note_exit(struct recording *recording, int wait_status);

/* Records the last sample point, stops the data sources, archives, compacts, reports any loss, and
 * frees the recording. If the target has ended but descendants live, they go on recording and
 * nothing is compacted. Returns where the experiment is now, to be freed, or NULL if it was
 * deleted. */
char *recording_close(struct recording *recording);

/* Both record a sample point, and do nothing if the state is already so. */
void recording_pause(struct recording *recording);
void recording_resume(struct recording *recording);
bool recording_is_paused(const struct recording *recording);

/* The target has called collector_terminate_expt(), so the recording should be closed. */
bool recording_is_terminated(const struct recording *recording);

/* The debugger has stopped every thread, or is about to let them run. */
void recording_set_stopped(struct recording *recording, bool stopped);

/* The debugger is about to call a function in the target, or has done so. */
void recording_set_calling(struct recording *recording, bool calling);

/* Records a sample point, unless paused; `label` may be NULL. Returns whether it did. */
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

/* The stream that the recording itself writes on, with the target process as its context. */
struct stream *recording_stream(struct recording *recording);
