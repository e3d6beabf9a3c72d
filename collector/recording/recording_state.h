/* The inside of a recording, for the files that make up collector/recording/recording.h. */
#ifndef COLLECTOR_RECORDING_RECORDING_STATE_H
#define COLLECTOR_RECORDING_RECORDING_STATE_H

#include "collector/recording/agenda.h"
#include "collector/recording/recorder.h"
#include "collector/recording/store.h"
#include "collector/recording/usage.h"

struct active_recorder {
    const struct recorder *recorder;
    void *state;
};

struct recording {
    struct settings settings;
    struct program program;
    struct recording_plan plan;
    struct recording_target target;
    const struct notifier *notifier;
    char *obstacle; /* a copy of the request's */
    char *library;
    struct store_claim place;
    int folder; /* locked while the recording lives; follows the experiment if it is moved */

    struct events_header *events;
    struct control_block *control;
    struct stream stream;
    uint32_t founder;
    struct archive *archive;
    struct compaction *compaction; /* once it has begun */
    bool is_compaction_put_off;
    struct agenda agenda;
    ARRAY(struct active_recorder) recorders;

    struct usage usage;
    uint64_t stopped_since_ns; /* 0 while the target runs */
    unsigned call_depth;
    uint64_t tick_count;
    bool are_recorders_paused;
    bool has_told_halt;
    bool has_ended; /* the target has, and the last sample is taken */

    struct reader *reader; /* for recording_describe(), which reads only what is new */
    uint64_t record_counts[RECORD_KIND_LIMIT];
    string_array recorded_losses;
};

/* Calls `function` of each active recorder that has one. */
#define RECORDERS_CALL(recording, function, ...)                                                   \
    do {                                                                                           \
        ARRAY_FOREACH(active, &(recording)->recorders)                                             \
            if (active->recorder->function)                                                        \
                active->recorder->function(active->state, ##__VA_ARGS__);                          \
    } while (0)

/* Writes the record that says what the experiment holds. */
void recording_write_header(struct recording *recording);

/* Starts periodic samples and the watch on the limit, descendants and new load objects. */
struct error *recording_start_timers(struct recording *recording);

/* Lets compaction begin before the end, where that is of use and does no harm. */
struct error *recording_start_compaction(struct recording *recording);

/* Archives the load objects and, if no writer is left, compacts the experiment at `path`. */
void recording_finish_files(struct recording *recording, const char *path, bool compact);

/* Says once that the limit or a full disk has stopped the events. */
void recording_tell_halt(struct recording *recording);

/* Calls `visit` for each kind of thing that the library could not record. `what` completes
 * "3 ...". */
void recording_each_loss(struct recording *recording,
                         void (*visit)(void *context, uint64_t count, const char *what),
                         void *context);

/* Where the experiment is now, to be freed; NULL if it has been deleted. */
char *recording_locate(const struct recording *recording);

void recording_stop_recorders(struct recording *recording);
void recording_destroy(struct recording *recording);

#endif
