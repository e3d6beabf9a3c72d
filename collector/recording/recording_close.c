/* The end of a recording: its last descendants, and its losses. */
#include <inttypes.h>

#include "collector/recording/library_control.h"
#include "collector/recording/preload.h"
#include "collector/recording/recording_internal.h"
#include "common/clock.h"
#include "common/units.h"

/* How long descendants get to end by themselves, or to start recording after an exec. */
static const uint64_t usual_timeout_ns = 300 * NS_PER_MS;
static const uint64_t loaded_timeout_ns = 5 * NS_PER_S;
static const uint64_t poll_period_ns = 2 * NS_PER_MS;

void recording_note_exit(struct recording *recording, int wait_status)
{
    if (recording->has_ended)
        return;
    recording->has_ended = true;
    recording_sample(recording, SAMPLE_END, NULL);
    STREAM_WRITE(recording_stream(recording), process_end, clock_now_ns(),
                 .wait_status = (uint64_t)wait_status);
}

/* A child that has not started recording may be unable to, or may be waiting for a CPU. Only the
 * load on the machine tells these cases apart. */
static size_t count_surviving_writers(struct recording *recording)
{
    struct control_block *control = recording->control;
    uint64_t start_ns = clock_now_ns();
    for (;;) {
        bool is_expecting = library_control_expects_writer(control);
        size_t writers = library_control_count_writers(control);
        is_expecting |= library_control_expects_writer(control);
        uint64_t timeout_ns = !writers && is_expecting && usage_cpus_are_contended()
                                  ? loaded_timeout_ns
                                  : usual_timeout_ns;
        if ((!writers && !is_expecting) || clock_now_ns() - start_ns > timeout_ns)
            return writers;
        struct timespec delay = clock_timespec(poll_period_ns);
        nanosleep(&delay, NULL);
        DATA_SOURCES_CALL(&recording->sources, service);
    }
}

static void record_loss(void *context, uint64_t count, const char *what)
{
    struct recording *recording = context;
    STREAM_WRITE(recording_stream(recording), loss, clock_now_ns(), .count = count, .what = what);
    notifier_send(recording->notifier, NOTICE_WARNING, "%" PRIu64 " %s", count, what);
}

static void tell_losses(struct recording *recording)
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

char *recording_close(struct recording *recording)
{
    size_t writers = 0;
    if (!recording->has_ended) {
        recording_sample(recording, SAMPLE_END, NULL);
        library_control_record_founder_end(recording->control, recording_stream(recording));
    } else if (!recording_is_terminated(recording)) {
        writers = count_surviving_writers(recording);
    }
    library_control_record_deaths(recording->control, &recording->stream);
    if (!writers)
        recording->control->state |= CONTROL_CLOSED;
    DATA_SOURCES_CALL(&recording->sources, set_state, true, recording->stopped_since_ns != 0);
    recording->control->settings.relay_pid = 0;
    DATA_SOURCES_CALL(&recording->sources, flush);
    /* The library has measured the threshold since the header was first written. */
    if ((recording->settings.kinds & DATA_LOCKS) && recording->settings.sync_calibrate)
        recording_write_header(recording);
    tell_losses(recording);
    if (!writers)
        STREAM_WRITE(recording_stream(recording), state, clock_now_ns(), .state = STATE_CLOSED);
    data_sources_stop(&recording->sources); /* can be slow, so it follows the last record */

    char *path = recording_locate(recording);
    if (path)
        recording_finish_files(recording, path, !writers);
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
