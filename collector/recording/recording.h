/* One open experiment, as seen from outside the target. It knows nothing of ptrace, so that the
 * debugger and cdbx-collect share it. */
#pragma once

#include <sys/types.h>

#include "collector/recording/archive.h"
#include "collector/recording/data_source.h"
#include "collector/recording/probe_places.h"
#include "collector/recording/program.h"
#include "collector/recording/recording_summary.h"
#include "collector/recording/settings.h"
#include "collector/recording/store.h"
#include "collector/recording/usage.h"
#include "common/format/control_block.h"
#include "common/format/stream.h"
#include "common/format/system_calls.h"
#include "common/os/loop.h"

/* Who does what in an experiment. Data sources adjust it as they plan. */
struct recording_plan {
    bool is_debugged;
    bool starts_paused; /* known once the recording starts */
    bool is_running;    /* The process exists already, so nothing can be preloaded. */
    /* Why libcollector.so cannot enter the target ("it is statically linked"), or NULL. */
    const char *library_obstacle;
    /* Why it cannot give the threads timers, or NULL. */
    const char *timer_obstacle;
    struct filter_verdict filters; /* of the target, as it starts to be recorded */
    bool clock_from_outside;       /* The ring engine takes the clock samples, not the library. */
    bool ring_engine_stands_by;    /* It takes them in the processes that lack the library. */
    /* The events file will grow fast, so it is prefaulted and compacted on a spare CPU. */
    bool works_ahead;
    bool wants_probes; /* from the start; they need the library */
};

struct recording_request {
    const struct settings *settings;
    const char *program; /* the file that will be executed; NULL if `pid` is running already */
    pid_t pid;           /* or any of its threads that lives */
    bool is_debugged;
    const char *obstacle;            /* why the library cannot enter, if the caller has found out */
    struct filter_verdict filters;   /* of a running process; a launched one inherits ours */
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
    struct probe_places *probe_places;
    uint32_t founder; /* the experiment's number for the target's first image */
    /* For timers and descriptors that last until the recording closes. Its timers are held while
     * the target is stopped. */
    struct loop *loop;
    uint64_t start_ticks; /* of the target, as in struct procfs_stat */
    /* For data sources to keep up to date: of the programs that the target started and that did not
     * load the library, how many the ring engine samples, and how many had it put into them. */
    uint32_t programs_sampled_from_outside, programs_entered_late;
    bool are_probes_leaving; /* The processes still run, and what probes record is incomplete. */

    /* Only for the files named recording*.c. */
    char *obstacle; /* a copy of the request's, or what the target's filters forbid */
    int folder;     /* locked while the recording lives; follows the experiment if it is moved */
    struct stream stream;
    struct archive archive;
    struct compaction *compaction; /* once it has begun */
    bool is_compaction_put_off;
    data_source_array sources;
    struct usage usage;
    struct table adopted;      /* by process ID: the number under which it was announced */
    uint64_t stopped_since_ns; /* 0 while the target runs */
    unsigned call_depth;
    uint64_t tick_count;
    uint32_t archived_process_count; /* those that had been numbered at the last tick */
    bool are_sources_paused;
    bool has_told_halt;
    bool has_ended;        /* The target has ended, and the last sample point is recorded. */
    bool has_recorded_end; /* of the target */
    bool has_awaited_descendants;
    bool was_left_running; /* for descendants */
    struct reader *reader; /* for recording_summarize(), which reads only what is new */
    uint64_t record_counts[RECORD_KIND_LIMIT];
    recording_tally_array recorded_losses;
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

/* After the target's end, gives its descendants a moment to end too, or to start recording. Returns
 * how many are still recorded. */
size_t recording_await_descendants(struct recording *recording);

/* How many processes are still recorded, by the library or from outside. */
size_t recording_count_survivors(struct recording *recording);

/* Makes the experiment fit to read and tells its losses so far, because the recording is about to
 * pass to a process that has no way to tell the user. That process calls the second function, runs
 * the recording and closes it, which then ends the recording of descendants too. */
void recording_leave_running(struct recording *recording);
void recording_take_over(struct recording *recording);

/* Makes the copy that a forked child has fit to write to. The copy runs no data source, and its
 * calls into a process do not interrupt the recording of the others. */
void recording_continue_in_helper(struct recording *recording);

/* Whether the experiment's folder has been removed. */
bool recording_is_deleted(const struct recording *recording);

/* Whether a process that is running needs the library for what the settings ask. */
bool recording_wants_library(const struct recording *recording);

/* Announces a running process, unless it has a `number` or is known already, and has the data
 * sources record it. An error means that they do not. */
MUST_USE struct error *recording_adopt(struct recording *recording,
                                       struct data_source_process process);

/* An adopted process has ended, perhaps before anything could watch it. */
void recording_note_vanished(struct recording *recording, pid_t pid);

/* Fills `numbers` with the number, by process ID, of each image that is being recorded. */
void recording_list_processes(struct recording *recording, struct table *numbers);

/* `pid` has left an image that had the library for one that has not. Stops the slots of the first
 * from accounting for the CPU time of the second, and returns how much they have accounted for. */
uint64_t recording_take_over_clock(struct control_block *control, pid_t pid);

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
void recording_keep_objects_of(struct recording *recording, pid_t pid);

/* Tells the user now, and whoever reads the experiment later. */
void recording_warn(struct recording *recording, const char *format, ...) PRINTF_LIKE(2, 3);

/* Release the result with recording_summary_deinit(). */
struct recording_summary recording_summarize(struct recording *recording);

/* Has `loop` run the recording's timers and descriptors. Remove the result from the loop before
 * closing the recording. */
struct loop_source *recording_run_in(struct recording *recording, struct loop *loop);

/* Waits for the recording's own timers and descriptors, as loop_run_once() does. */
void recording_run_once(struct recording *recording, int timeout_ms);

/* The stream that the recording itself writes on, with the target process as its context. */
struct stream *recording_stream(struct recording *recording);
