/* The inside of a recording, for the files that make up collector/recording/recording.h. */
#pragma once

#include "collector/recording/data_source.h"
#include "collector/recording/store.h"
#include "collector/recording/usage.h"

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
    struct loop *loop;
    data_source_array sources;

    struct usage usage;
    uint64_t stopped_since_ns; /* 0 while the target runs */
    unsigned call_depth;
    uint64_t tick_count;
    bool are_sources_paused;
    bool has_told_halt;
    bool has_ended; /* the target has, and the last sample is taken */

    struct reader *reader; /* for recording_describe(), which reads only what is new */
    uint64_t record_counts[RECORD_KIND_LIMIT];
    string_array recorded_losses;
};

/* Writes the record that says what the experiment holds. */
void recording_write_header(struct recording *recording);

/* Starts periodic samples and the watch on the limit, descendants and new load objects. */
void recording_start_timers(struct recording *recording);

/* Lets compaction begin before the end, where that is of use and does no harm. */
void recording_start_compaction(struct recording *recording);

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

/* Tells the data sources of a change of state, and runs whatever is due in the recording's loop. */
void recording_service(struct recording *recording);

void recording_destroy(struct recording *recording);
