/* Keeps what names an experiment's addresses, so that a rebuild or a move does no harm. */
#pragma once

#include <sys/types.h>

#include "collector/recording/settings.h"
#include "common/format/events.h"
#include "common/format/stream.h"
#include "common/table.h"

struct symbols;

struct archive {
    enum settings_archive mode;
    char *cache_folder;
    const struct notifier *notifier;
    struct stream identities;
    uint64_t start_ns;
    time_t start_date;
    struct table seen_files;    /* by device and inode */
    struct table deleted_paths; /* the hashes of paths from which a deleted file was mapped */
    struct table processes;     /* by ID: whether it was running before the experiment */
    struct table local_ids;     /* by ID: a process's ID in its own PID namespace, if it differs */
    struct table other_roots;   /* by the inode of each root that is not ours: a process under it */
    bool has_failed;            /* one warning is enough when the disk is full */
};

/* `cache_folder` is the build-ID cache, or NULL for its default place. */
void archive_init(struct archive *archive, enum settings_archive mode, const char *cache_folder,
                  struct events_header *events, const struct notifier *notifier);
void archive_deinit(struct archive *archive);

/* In all that follows, `experiment` is the experiment's folder. */

void archive_keep(struct archive *archive, const char *experiment, struct symbols *symbols);

/* The same for an object that the experiment knows as `path`, which need not lead us to it. */
void archive_keep_as(struct archive *archive, const char *experiment, struct symbols *symbols,
                     const char *path);

/* Keeps the objects that the process has mapped now, before anything can replace their files. */
void archive_keep_mapped(struct archive *archive, const char *experiment, pid_t pid);

/* A perf map of this process counts even if it is older than the experiment. */
void archive_note_running(struct archive *archive, pid_t pid);

/* A process names its perf map by its own ID for itself. Call this while it lives. */
void archive_note_local_id(struct archive *archive, pid_t pid);

/* Keeps what a record of the experiment refers to. */
void archive_keep_recorded(struct archive *archive, const char *experiment,
                           const struct record *record);

/* Once every record has been seen: copies the perf maps and, for `copy`, the sources. */
void archive_finish(struct archive *archive, const char *experiment);
