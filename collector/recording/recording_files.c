/* Brings a recording's files into their final form: the archive, and compaction. */
#include "collector/recording/archive.h"
#include "collector/recording/recording_internal.h"
#include "common/clock.h"
#include "common/format/compaction.h"
#include "common/format/reader.h"
#include "common/log.h"
#include "common/units.h"

/* Up to this size, reading an experiment twice costs next to nothing. */
static const uint64_t small_experiment_bytes = MEGABYTE;

/* A large experiment is compacted in slices as it grows, so that closing has little left to do.
 * Only records older than `lag_ns` are taken, since a preempted thread may still be writing a newer
 * one. */
static const uint64_t large_experiment_bytes = 4 * MEGABYTE;
static const uint64_t slice_period_ns = 10 * NS_PER_MS;
static const uint64_t slice_ns = 7 * NS_PER_MS;
static const uint64_t lag_ns = 100 * NS_PER_MS;

struct archiving {
    struct archive *archive;
    const char *path;
};

static void archive_record(void *context, const struct record *record)
{
    const struct archiving *archiving = context;
    if (record->kind == RECORD_OBJECT_LOAD || record->kind == RECORD_PROCESS)
        archive_keep_recorded(archiving->archive, archiving->path, record);
}

static struct error *archive_by_reading(struct archiving *archiving)
{
    AUTO_READER struct reader *reader = NULL;
    TRY(reader_open(archiving->path, &reader));
    for (const struct record *record; (record = reader_next(reader));)
        archive_record(archiving, record);
    return NULL;
}

static struct error *advance_compaction(struct recording *recording, const char *path)
{
    struct archiving archiving = {&recording->archive, path};
    if (!recording->compaction)
        TRY(compaction_begin(path, &recording->compaction));
    uint64_t now_ns = clock_now_ns();
    return compaction_advance(recording->compaction, now_ns - lag_ns, now_ns + slice_ns,
                              (struct compaction_visitor){archive_record, &archiving});
}

static void compact_slice(void *context)
{
    struct recording *recording = context;
    uint64_t size = events_size(recording->events);
    if (recording->is_compaction_put_off || size < large_experiment_bytes ||
        (recording->compaction && !compaction_is_due(recording->compaction)) ||
        usage_cpus_are_contended())
        return;
    AUTO_FREE char *path = recording_locate(recording);
    AUTO_ERROR struct error *error =
        path ? advance_compaction(recording, path) : error_format("it has been deleted");
    if (error) {
        log_message(LOG_DATA_CONVERT, 1, "compaction waits for the end: %s", error->message);
        compaction_abandon(TAKE(recording->compaction));
        recording->is_compaction_put_off = true;
    }
}

/* The kernel's rings could overflow during a slice. */
void recording_start_compaction(struct recording *recording)
{
    DATA_SOURCES_FOREACH(each, &recording->sources, loses_data_if_kept_waiting)
        return;
    if (recording->plan.works_ahead)
        loop_add_timer(recording->loop, slice_period_ns, compact_slice, recording);
}

/* Archiving an object with no build ID adds a record, so it must come before compaction. In a large
 * experiment, recording_keep_objects() has archived such objects already. */
void recording_finish_files(struct recording *recording, const char *path, bool compact)
{
    struct archiving archiving = {&recording->archive, path};
    archive_keep(&recording->archive, path, recording->program.symbols);
    if (!compact || events_size(recording->events) <= small_experiment_bytes)
        notifier_warn(recording->notifier, archive_by_reading(&archiving));
    AUTO_ERROR struct error *error =
        compact ? compaction_finish(TAKE(recording->compaction), path,
                                    (struct compaction_visitor){archive_record, &archiving})
                : NULL;
    if (error) {
        notifier_send(recording->notifier, NOTICE_INFORMATION,
                      "%s can be read, but has not been compacted: %s", recording->place.name,
                      error->message);
        notifier_warn(recording->notifier, archive_by_reading(&archiving));
    }
    archive_finish(&recording->archive, path);
}
