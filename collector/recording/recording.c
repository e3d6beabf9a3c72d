/* A recording while it is open: sample points, pauses and the debugger's stops. */
#include "collector/recording/archive.h"
#include "collector/recording/library_control.h"
#include "collector/recording/recording_internal.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/os/namespaces.h"
#include "common/os/procfs.h"

static const uint64_t tick_ns = 50 * NS_PER_MS;
enum { TICKS_BETWEEN_ARCHIVING = 20 };

static bool has_state(const struct recording *recording, uint32_t bits)
{
    return (recording->control->state & bits) != 0;
}

bool recording_is_paused(const struct recording *recording)
{
    return has_state(recording, CONTROL_PAUSED);
}

bool recording_is_terminated(const struct recording *recording)
{
    return has_state(recording, CONTROL_CLOSED);
}

static void write_state(struct recording *recording, enum record_state_change state)
{
    STREAM_WRITE(recording_stream(recording), state, clock_now_ns(), .state = state);
}

/* The state can change without the recording: the target can pause through its API, and any writer
 * can reach the limit. */
static void update_source_state(struct recording *recording)
{
    bool paused =
        has_state(recording, CONTROL_PAUSED | CONTROL_CLOSED) || events_halted(recording->events);
    if (paused == recording->are_sources_paused)
        return;
    recording->are_sources_paused = paused;
    DATA_SOURCES_CALL(&recording->sources, set_state, paused, recording->stopped_since_ns != 0);
}

void recording_flush(struct recording *recording)
{
    update_source_state(recording);
    DATA_SOURCES_CALL(&recording->sources, flush);
    library_control_record_deaths(recording->control, &recording->stream);
    if (!recording->control->state)
        library_control_flush_cpu(recording->control, &recording->stream);
}

bool recording_sample(struct recording *recording, enum record_sample_reason reason,
                      const char *label)
{
    if (recording_is_terminated(recording) ||
        (recording_is_paused(recording) && reason != SAMPLE_END))
        return false;
    /* While threads run, flushing their CPU time would take it from their next samples and leave it
     * with no stack. */
    if (reason == SAMPLE_PERIODIC)
        DATA_SOURCES_CALL(&recording->sources, flush);
    else
        recording_flush(recording);
    usage_update(&recording->usage, recording->target.pid);
    struct record_sample sample = recording->usage.sample;
    sample.reason = reason;
    sample.label = label;
    uint64_t now_ns = clock_now_ns();
    stream_write(recording_stream(recording), RECORD_SAMPLE, now_ns, &sample);
    DATA_SOURCES_CALL(&recording->sources, write_totals, now_ns);
    return true;
}

void recording_pause(struct recording *recording)
{
    if (!recording_sample(recording, SAMPLE_PAUSE, NULL))
        return;
    recording->control->paused_ns = clock_now_ns();
    recording->control->state |= CONTROL_PAUSED;
    write_state(recording, STATE_PAUSED);
    update_source_state(recording);
}

void recording_resume(struct recording *recording)
{
    if (!recording_is_paused(recording) || recording_is_terminated(recording))
        return;
    library_control_flush_cpu(recording->control, NULL);
    write_state(recording, STATE_RESUMED);
    recording->control->resumed_ns = clock_now_ns();
    recording->control->state &= ~(uint32_t)CONTROL_PAUSED;
    recording_sample(recording, SAMPLE_RESUME, NULL);
}

void recording_set_stopped(struct recording *recording, bool stopped)
{
    if (stopped == (recording->stopped_since_ns != 0))
        return;
    uint64_t now_ns = clock_now_ns();
    if (!stopped)
        recording->control->stopped_ns += now_ns - recording->stopped_since_ns;
    recording->stopped_since_ns = stopped ? now_ns : 0;
    write_state(recording, stopped ? STATE_STOPPED : STATE_CONTINUED);
    loop_hold_timers(recording->loop, stopped);
    DATA_SOURCES_CALL(&recording->sources, set_state, recording->are_sources_paused, stopped);
}

void recording_set_calling(struct recording *recording, bool calling)
{
    if (calling && recording->call_depth++ == 0) {
        recording_flush(recording);
        recording->control->state |= CONTROL_IN_CALL;
    } else if (!calling && recording->call_depth && --recording->call_depth == 0) {
        library_control_flush_cpu(recording->control, NULL);
        recording->control->state &= ~(uint32_t)CONTROL_IN_CALL;
    }
}

void recording_keep_objects_of(struct recording *recording, pid_t pid)
{
    AUTO_FREE char *path = recording_locate(recording);
    if (path)
        archive_keep_mapped(&recording->archive, path, pid);
}

void recording_keep_objects(struct recording *recording)
{
    if (!recording->has_recorded_end)
        recording_keep_objects_of(recording, recording->target.pid);
}

/* The files of a container can be reached only while one of its processes lives. */
static void keep_objects_under_other_roots(struct recording *recording, bool only_of_new)
{
    CLEANUP(table_deinit) struct table numbers = {0};
    uint32_t known = only_of_new ? recording->archived_process_count : 0;
    recording->archived_process_count = recording->events->process_count;
    if (known == recording->archived_process_count)
        return;
    recording_list_processes(recording, &numbers);
    TABLE_FOREACH(process, &numbers) {
        pid_t pid = (pid_t)process->key;
        if (process->value > known)
            archive_note_local_id(&recording->archive, pid);
        if (process->value > known && namespace_has_other_files(pid))
            recording_keep_objects_of(recording, pid);
    }
}

/* A library may be deleted soon after it is loaded, and can then be read only while it is in use.
 */
static void keep_new_objects(struct recording *recording)
{
    LIBRARY_FOREACH_SLOT(slot, recording->control) {
        if (slot->tid <= 0 || !(slot->flags & CONTROL_THREAD_NEW_OBJECT))
            continue;
        slot->flags &= ~(uint32_t)CONTROL_THREAD_NEW_OBJECT;
        recording_keep_objects_of(recording, slot->tid);
    }
}

static void record_periodic_point(void *context)
{
    recording_sample(context, SAMPLE_PERIODIC, NULL);
}

static void tick(void *context)
{
    struct recording *recording = context;
    recording_tell_halt(recording);
    library_control_record_deaths(recording->control, &recording->stream);
    if (recording->plan.is_running && !recording->plan.is_debugged)
        recording_look_for_end(recording);
    bool is_due = ++recording->tick_count % TICKS_BETWEEN_ARCHIVING == 0;
    if (is_due)
        recording_keep_objects(recording);
    keep_objects_under_other_roots(recording, !is_due);
    keep_new_objects(recording);
}

void recording_run_once(struct recording *recording, int timeout_ms)
{
    update_source_state(recording);
    DATA_SOURCES_CALL(&recording->sources, service);
    const struct notifier *notifier = recording->notifier; /* A callback may close the recording. */
    notifier_warn(notifier, loop_run_once(recording->loop, timeout_ms));
}

static void service(void *context)
{
    recording_run_once(context, 0);
}

struct error *recording_start(struct recording *recording, struct recording_target target,
                              bool paused)
{
    recording->target = target;
    recording->plan.starts_paused = paused;
    recording->control->settings.founder_pid = target.pid;
    struct procfs_stat stat;
    if (procfs_read_stat(target.pid, 0, &stat))
        recording->start_ticks = stat.start_ticks;
    recording_write_founder(recording);
    DATA_SOURCES_TRY(&recording->sources, start);
    if (recording->settings.sample_periodic)
        loop_add_timer(recording->loop, recording->settings.sample_period_ns, record_periodic_point,
                       recording);
    loop_add_timer(recording->loop, tick_ns, tick, recording);
    recording_start_compaction(recording);
    recording_sample(recording, SAMPLE_START, NULL);
    if (paused) {
        recording->control->state |= CONTROL_PAUSED;
        write_state(recording, STATE_PAUSED);
        service(recording);
    }
    return NULL;
}

struct loop_source *recording_run_in(struct recording *recording, struct loop *loop)
{
    return loop_add_loop(loop, recording->loop, service, recording);
}

void recording_warn(struct recording *recording, const char *format, ...)
{
    AUTO_FREE char *text = STRING_FORMAT_ARGUMENTS(format);
    STREAM_WRITE(recording_stream(recording), warning, clock_now_ns(), .text = text);
    notifier_send(recording->notifier, NOTICE_WARNING, "%s", text);
}

struct stream *recording_stream(struct recording *recording)
{
    stream_set_context(&recording->stream, 0, (uint32_t)recording->target.pid);
    return &recording->stream;
}
