#include "collector/steering.h"

#include "collector/usage.h"
#include "common/clock.h"

static const size_t window_bytes = CONTROL_END_OFFSET - CONTROL_OFFSET;

static uint32_t features(const struct settings *settings, const struct recording_plan *plan)
{
    return (settings->heaptrace ? CONTROL_HEAP : 0) | (settings->synctrace ? CONTROL_SYNC : 0) |
           (settings->follow ? CONTROL_FOLLOW : 0) | (settings->mpitrace ? CONTROL_MPI : 0) |
           (settings->tha_deadlock ? CONTROL_DEADLOCKS : 0) |
           (settings->tha_race ? CONTROL_RACES : 0) |
           (settings->heaptrace && plan->is_debugged ? CONTROL_RELEASE_STACKS : 0);
}

struct error *steering_open(struct events_header *events, const struct settings *settings,
                            const struct recording_plan *plan, struct control_block **result)
{
    struct control_block *control = events_window(events, CONTROL_OFFSET, window_bytes);
    if (!control)
        return error_format("cannot map the experiment: there is no address space left");
    control->settings = (struct control_settings){
        .clock = !settings_profiles_clock(settings) ? CONTROL_CLOCK_OFF
                 : plan->clock_from_outside         ? CONTROL_CLOCK_STANDBY
                                                    : CONTROL_CLOCK_SIGNALS,
        .features = features(settings, plan),
        .clock_interval_ns = settings->profile_interval_ns,
        .heap_sample_bytes = settings->heap_sample_bytes,
        .sync_threshold_ns =
            settings->sync_calibrate ? CONTROL_CALIBRATE : settings->sync_threshold_ns,
    };
    control->version = CONTROL_VERSION;
    *result = control;
    return NULL;
}

void steering_close(struct control_block *control)
{
    events_unmap(control, window_bytes);
}

struct control_thread *steering_threads(struct control_block *control, size_t *count)
{
    uint32_t used = control->thread_slots_used;
    *count = MIN(used, (uint32_t)CONTROL_THREAD_SLOTS);
    return (struct control_thread *)((char *)control + (CONTROL_THREADS_OFFSET - CONTROL_OFFSET));
}

void steering_settle(struct control_block *control, struct stream *stream)
{
    size_t count;
    struct control_thread *threads = steering_threads(control, &count);
    for (struct control_thread *thread = threads; thread < threads + count; thread++) {
        pid_t tid = thread->tid;
        uint64_t cpu_ns;
        if (tid <= 0 || !(thread->flags & CONTROL_THREAD_CLOCKED) ||
            !usage_thread_cpu(thread->pid, tid, &cpu_ns) || thread->tid != tid)
            continue;
        uint64_t left_ns = control_thread_claim_cpu(thread, cpu_ns);
        if (!left_ns || !stream)
            continue;
        stream_set_context(stream, thread->process, (uint32_t)tid);
        STREAM_WRITE(stream, clock, clock_now_ns(), .cpu_ns = left_ns);
    }
}

size_t steering_count_writers(struct control_block *control)
{
    CLEANUP(table_deinit) struct table processes = {0};
    size_t count;
    const struct control_thread *threads = steering_threads(control, &count);
    for (const struct control_thread *thread = threads; thread < threads + count; thread++) {
        pid_t tid = thread->tid, pid = thread->pid;
        if (tid > 0 && pid > 0 && !table_find(&processes, (uint64_t)pid) &&
            usage_thread_lives(pid, tid))
            table_insert(&processes, (uint64_t)pid);
    }
    return processes.count;
}
