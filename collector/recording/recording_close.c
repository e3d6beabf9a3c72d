/* The end of a recording: its last descendants, and its losses. */
#include <inttypes.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "collector/recording/library_control.h"
#include "collector/recording/preload.h"
#include "collector/recording/recording_internal.h"
#include "common/clock.h"
#include "common/format/compaction.h"
#include "common/os/procfs.h"
#include "common/units.h"

/* How long descendants get to end by themselves, or to start recording after an exec. */
static const uint64_t usual_timeout_ns = 300 * NS_PER_MS;
static const uint64_t loaded_timeout_ns = 5 * NS_PER_S;
static const uint64_t poll_period_ns = 2 * NS_PER_MS;

void recording_note_exit(struct recording *recording, int wait_status)
{
    if (recording->has_ended)
        return;
    recording->has_ended = recording->has_recorded_end = true;
    recording_sample(recording, SAMPLE_END, NULL);
    STREAM_WRITE(recording_stream(recording), process_end, clock_now_ns(),
                 .wait_status = (uint64_t)wait_status);
    if (WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGSYS &&
        recording->control->images_started)
        recording_warn(recording,
                       "a seccomp filter has killed the target. If it was installed without libc's "
                       "prctl or syscall, " LIBRARY_NAME " did not see it and may be the cause; "
                       "attach to the process once it has its filter");
}

void recording_look_for_end(struct recording *recording)
{
    if (recording->has_recorded_end || procfs_live_thread(recording->target.pid))
        return;
    recording->has_recorded_end = true;
    library_control_record_founder_end(recording->control, recording_stream(recording));
}

/* The debugger's own timers are in the loop, and must not run once its process has gone. */
static void pass_time(struct recording *recording)
{
    if (!recording->plan.is_debugged) {
        recording_run_once(recording, (int)(poll_period_ns / NS_PER_MS));
        return;
    }
    struct timespec delay = clock_timespec(poll_period_ns);
    nanosleep(&delay, NULL);
    DATA_SOURCES_CALL(&recording->sources, service);
}

/* A child that has not started recording may be unable to, or may be waiting for a CPU. Only the
 * load on the machine tells these cases apart. */
size_t recording_await_descendants(struct recording *recording)
{
    struct control_block *control = recording->control;
    uint64_t start_ns = clock_now_ns();
    recording->has_awaited_descendants = true;
    DATA_SOURCES_CALL(&recording->sources, flush);
    for (;;) {
        bool is_expecting = library_control_expects_writer(control);
        size_t survivors = recording_count_survivors(recording);
        is_expecting |= library_control_expects_writer(control);
        uint64_t timeout_ns = !survivors && is_expecting && usage_cpus_are_contended()
                                  ? loaded_timeout_ns
                                  : usual_timeout_ns;
        if ((!survivors && !is_expecting) || clock_now_ns() - start_ns > timeout_ns)
            return survivors;
        pass_time(recording);
    }
}

static void tell_loss(void *context, uint64_t count, const char *what)
{
    notifier_send(((struct recording *)context)->notifier, NOTICE_WARNING, "%" PRIu64 " %s", count,
                  what);
}

static void record_loss(void *context, uint64_t count, const char *what)
{
    struct recording *recording = context;
    STREAM_WRITE(recording_stream(recording), loss, clock_now_ns(), .count = count, .what = what);
    tell_loss(recording, count, what);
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

void recording_leave_running(struct recording *recording)
{
    recording->was_left_running = recording->is_compaction_put_off = true;
    compaction_abandon(TAKE(recording->compaction));
    recording_look_for_end(recording);
    AUTO_FREE char *path = recording_locate(recording);
    if (path)
        recording_finish_files(recording, path, false);
    DATA_SOURCES_CALL(&recording->sources, flush);
    recording_tell_halt(recording);
    recording_each_loss(recording, tell_loss, recording);
    flock(recording->folder, LOCK_UN); /* A daemon must not keep -O from replacing it. */
    DATA_SOURCES_CALL(&recording->sources, change_process, false);
}

void recording_take_over(struct recording *recording)
{
    if (recording->control->settings.relay_pid)
        recording->control->settings.relay_pid = getpid();
    DATA_SOURCES_CALL(&recording->sources, change_process, true);
}

/* With no collector left, the library's signals take the place of the ring engine. */
static void leave_descendants_to_library(struct recording *recording, size_t writers)
{
    struct control_block *control = recording->control;
    bool lacks_library = recording_count_survivors(recording) > writers;
    if (control->settings.clock == CONTROL_CLOCK_STANDBY) {
        control->settings.clock = CONTROL_CLOCK_SIGNALS;
        LIBRARY_FOREACH_SLOT(slot, control)
            if (slot->tid > 0)
                slot->flags |= CONTROL_THREAD_WANTS_SIGNALS;
    }
    if (lacks_library ||
        (writers && (recording->settings.kinds & (DATA_OFFCPU | DATA_COUNTERS | DATA_TRACEPOINTS))))
        recording_warn(recording,
                       "descendants of the target still run, but what is recorded from outside "
                       "(programs without the library, off-CPU time, counters and kernel events) "
                       "ends here; cdbx-collect follows them to their end");
}

/* Returns how many descendants go on recording. */
static size_t end_processes(struct recording *recording)
{
    if (!recording->has_ended || recording->was_left_running) {
        recording_sample(recording, SAMPLE_END, NULL);
        recording_look_for_end(recording);
        return 0;
    }
    if (recording_is_terminated(recording))
        return 0;
    if (!recording->has_awaited_descendants)
        recording_await_descendants(recording);
    size_t writers = library_control_count_writers(recording->control);
    leave_descendants_to_library(recording, writers);
    return writers;
}

char *recording_close(struct recording *recording)
{
    size_t writers = end_processes(recording);
    library_control_record_deaths(recording->control, &recording->stream);
    if (!writers)
        recording->control->state |= CONTROL_CLOSED;
    DATA_SOURCES_CALL(&recording->sources, set_state, true, recording->stopped_since_ns != 0);
    recording->control->settings.relay_pid = 0;
    DATA_SOURCES_CALL(&recording->sources, flush);
    DATA_SOURCES_CALL(&recording->sources, finish);
    /* The library has measured the threshold since the header was first written. */
    if ((recording->settings.kinds & DATA_LOCKS) && recording->settings.sync_calibrate)
        recording_write_header(recording);
    tell_losses(recording);
    if (!writers)
        STREAM_WRITE(recording_stream(recording), state, clock_now_ns(), .state = STATE_CLOSED);
    data_sources_stop(&recording->sources); /* can be slow, so it follows the last record */

    char *path = recording_locate(recording);
    if (path)
        recording_finish_files(recording, path, !writers && !recording->was_left_running);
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
