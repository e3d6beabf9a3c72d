/* The end of a recording: losses, the archive and compaction. */
#include <inttypes.h>

#include "collector/archive.h"
#include "collector/library.h"
#include "collector/recording_state.h"
#include "collector/steering.h"
#include "common/clock.h"
#include "common/format/experiment.h"
#include "common/format/reader.h"
#include "common/units.h"

/* How long descendants get to end by themselves, or to report in after an exec. */
static const uint64_t straggler_patience_ns = 300 * NS_PER_MS;
static const uint64_t starved_patience_ns = 5 * NS_PER_S;
static const uint64_t straggler_poll_ns = 2 * NS_PER_MS;

/* Up to this size, reading an experiment twice costs next to nothing. */
static const uint64_t small_experiment_bytes = MEGABYTE;

void recording_note_exit(struct recording *recording, int wait_status)
{
    if (recording->has_ended)
        return;
    recording->has_ended = true;
    recording_sample(recording, SAMPLE_END, NULL);
    STREAM_WRITE(recording_stream(recording), process_end, clock_now_ns(),
                 .wait_status = (uint64_t)wait_status);
}

/* A child that has not reported in may be unable to, or be waiting for a CPU. Only the load on the
 * machine tells them apart. */
static size_t count_surviving_writers(struct recording *recording)
{
    struct control_block *control = recording->control;
    uint64_t start_ns = clock_now_ns();
    for (;;) {
        bool is_expecting = steering_expects_writer(control);
        size_t writers = steering_count_writers(control);
        is_expecting |= steering_expects_writer(control);
        uint64_t patience_ns = !writers && is_expecting && usage_cpus_are_contended()
                                   ? starved_patience_ns
                                   : straggler_patience_ns;
        if ((!writers && !is_expecting) || clock_now_ns() - start_ns > patience_ns)
            return writers;
        struct timespec delay = clock_timespec(straggler_poll_ns);
        nanosleep(&delay, NULL);
        RECORDERS_CALL(recording, service);
    }
}

static void record_loss(void *context, uint64_t count, const char *what)
{
    struct recording *recording = context;
    STREAM_WRITE(recording_stream(recording), loss, clock_now_ns(), .count = count, .what = what);
    notifier_send(recording->notifier, NOTICE_WARNING, "%" PRIu64 " %s", count, what);
}

static void report_losses(struct recording *recording)
{
    recording_tell_halt(recording);
    uint64_t dropped = recording->events->events_dropped;
    if (dropped)
        notifier_send(recording->notifier, NOTICE_WARNING, "%s lacks the last %" PRIu64 " events",
                      recording->place.name, dropped);
    recording_each_loss(recording, record_loss, recording);
    if (recording->library && !recording->plan.is_running && !recording->control->images_started)
        recording_warn(recording, LIBRARY_NAME " never started in the target, so it has recorded "
                                               "nothing");
}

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

/* An object with no build ID adds a record when it is archived, which compaction must come after.
 * In a large experiment the periodic look at the target's mappings has seen to that. */
static void archive_and_compact(struct recording *recording, const char *path, bool compact)
{
    struct archiving archiving = {recording->archive, path};
    archive_keep(recording->archive, path, recording->program.symbols);
    if (!compact || events_size(recording->events) <= small_experiment_bytes)
        notifier_warn(recording->notifier, archive_by_reading(&archiving));
    AUTO_ERROR struct error *error =
        compact ? experiment_compact(path, archive_record, &archiving) : NULL;
    if (error) {
        notifier_send(recording->notifier, NOTICE_INFORMATION,
                      "%s can be read, but has not been compacted: %s", recording->place.name,
                      error->message);
        notifier_warn(recording->notifier, archive_by_reading(&archiving));
    }
    archive_finish(recording->archive, path);
}

char *recording_close(struct recording *recording)
{
    size_t writers = 0;
    if (!recording->has_ended)
        recording_sample(recording, SAMPLE_END, NULL);
    else if (!recording_is_terminated(recording))
        writers = count_surviving_writers(recording);
    steering_record_deaths(recording->control, &recording->stream);
    if (!writers)
        recording->control->state |= CONTROL_CLOSED;
    RECORDERS_CALL(recording, set_paused, true);
    recording->control->settings.relay_pid = 0;
    RECORDERS_CALL(recording, flush);
    if (recording->settings.synctrace && recording->settings.sync_calibrate)
        recording_write_header(recording);
    report_losses(recording);
    if (!writers)
        STREAM_WRITE(recording_stream(recording), state, clock_now_ns(), .state = STATE_CLOSED);
    recording_stop_recorders(recording); /* can be slow, and is no part of the experiment's time */

    char *path = recording_locate(recording);
    if (path)
        archive_and_compact(recording, path, !writers);
    else
        notifier_send(recording->notifier, NOTICE_WARNING,
                      "%s was deleted while it was being recorded, so all its data (%s) is lost",
                      recording->place.name,
                      units_format_size(events_size(recording->events)).text);
    if (path && writers)
        notifier_send(recording->notifier, NOTICE_INFORMATION,
                      "%zu of the target's descendants still run, and go on recording into %s",
                      writers, recording->place.name);
    recording_destroy(recording);
    return path;
}
