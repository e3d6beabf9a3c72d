/* Notices that a full file system refuses stores to the experiment, as one that copies on write
 * does, and ends the recording with that reason. */
#include "collector/recording/recording.h"
#include "common/clock.h"
#include "common/format/store_fault.h"

#include <errno.h>

#define PERIOD_NS (50 * NS_PER_MS)

enum { SHARED_BYTES = CONTROL_OFFSET + EVENTS_PAGE };

struct disk_guard {
    struct recording *recording;
    char *shared; /* a second mapping of the header and the control block */
    unsigned earlier_faults;
};

/* A target that meets the full disk may be unable to say so, hence the trial of the header. After a
 * fault of our own the target may no longer see our stores, so the experiment ends for it. */
static void check(void *state)
{
    struct disk_guard *guard = state;
    bool is_full = events_reserve(guard->shared, SHARED_BYTES) == ENOSPC;
    bool has_faulted = store_fault_count() != guard->earlier_faults;
    if (is_full || has_faulted)
        events_halt(guard->recording->events, HALT_DISK_FULL);
    if (!is_full && has_faulted) {
        events_halt((struct events_header *)guard->shared, HALT_DISK_FULL);
        ((struct control_block *)(guard->shared + CONTROL_OFFSET))->state |= CONTROL_CLOSED;
    }
}

static struct error *start(struct data_source *source)
{
    struct disk_guard *guard = source->state;
    guard->recording = source->recording;
    source->is_idle = !guard->recording->events->stores_may_fail;
    if (source->is_idle)
        return NULL;
    void *shared;
    int failure = events_map_window(guard->recording->events, 0, SHARED_BYTES, &shared);
    if (failure)
        return error_system(failure, "cannot map the experiment's control block");
    guard->shared = shared;
    guard->earlier_faults = store_fault_count();
    store_fault_install();
    loop_add_timer(guard->recording->loop, PERIOD_NS, check, guard);
    return NULL;
}

static void flush(void *state)
{
    if (((struct disk_guard *)state)->shared)
        check(state);
}

static void stop(void *state)
{
    flush(state);
    events_unmap(((struct disk_guard *)state)->shared, SHARED_BYTES);
}

static const struct data_source_type disk_guard_source = {
    .state_size = sizeof(struct disk_guard), .start = start, .flush = flush, .stop = stop};
REGISTRY_ADD(recording_sources, disk_guard_source);
