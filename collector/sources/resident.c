/* With heap tracing, follows the resident size of the target and of each descendant. */
#include "collector/recording/control_block.h"
#include "collector/recording/recorder.h"
#include "collector/recording/usage.h"
#include "common/clock.h"
#include "common/memory.h"

static const uint64_t period_ns = 50 * NS_PER_MS;

struct resident {
    struct recording *recording;
    struct table recorded; /* by the number of a process: its bytes at the last look */
    bool is_paused;
};

/* `time_ns` is from before the process was seen to live, so its end is recorded later. */
static void look_at(struct resident *resident, struct table *seen, uint32_t process, pid_t pid,
                    uint64_t time_ns)
{
    if (table_find(seen, process))
        return;
    uint64_t bytes = *table_insert(seen, process) = usage_resident_bytes(pid);
    const uint64_t *recorded = table_find(&resident->recorded, process);
    if (!bytes || (recorded && *recorded == bytes))
        return;
    struct stream *stream = recording_stream(resident->recording);
    if (process)
        stream_set_context(stream, process, 0);
    STREAM_WRITE(stream, resident, time_ns, .bytes = bytes);
}

static void look(void *state)
{
    struct resident *resident = state;
    if (resident->is_paused)
        return;
    pid_t target = recording_target(resident->recording)->pid;
    uint32_t pid_namespace = usage_pid_namespace();
    uint64_t time_ns = clock_now_ns();
    struct table seen = {0};
    size_t count;
    const struct control_thread *slots =
        control_block_threads(recording_control(resident->recording), &count);
    look_at(resident, &seen, 0, target, time_ns);
    for (const struct control_thread *slot = slots; slot < slots + count; slot++)
        if (slot->tid > 0 && slot->pid != target && !(slot->flags & CONTROL_THREAD_EXITING) &&
            control_thread_is_visible(slot, pid_namespace))
            look_at(resident, &seen, slot->process, slot->pid, time_ns);
    table_deinit(&resident->recorded);
    resident->recorded = seen;
}

static struct error *start(struct recording *recording, void **state)
{
    if (!recording_settings(recording)->heaptrace)
        return NULL;
    AUTO_FREE struct resident *resident = memory_allocate(sizeof *resident);
    resident->recording = recording;
    TRY(recording_every(recording, period_ns, look, resident));
    *state = TAKE(resident);
    return NULL;
}

static void set_paused(void *state, bool paused)
{
    ((struct resident *)state)->is_paused = paused;
}

static void stop(void *state)
{
    table_deinit(&((struct resident *)state)->recorded);
    free(state);
}

static const struct recorder resident_recorder = {
    .start = start, .set_paused = set_paused, .stop = stop};
REGISTRY_ADD(recorders, resident_recorder);
