/* Gets the pages of the events file ready before a writer claims them. Clearing a page and finding
 * disk space for it is a tenth of what heap tracing costs the target; here it happens on another
 * core. A debugger does without this, since the target would wait for it at each signal. */
#include "collector/recorder.h"
#include "common/clock.h"
#include "common/memory.h"

#define PERIOD_NS (10 * NS_PER_MS)

/* How far ahead to be, at the present rate of growth. */
enum { PERIODS_AHEAD = 3, MOST_BYTES_AHEAD = 16 << 20 };

struct headroom {
    struct events_header *events;
    uint64_t last_chunk, ready_to;
};

static void prepare(void *state)
{
    struct headroom *room = state;
    uint64_t next_chunk = atomic_load(&room->events->next_chunk);
    uint64_t ahead = MIN(PERIODS_AHEAD * (next_chunk - room->last_chunk), MOST_BYTES_AHEAD);
    uint64_t from = MAX(room->ready_to, next_chunk);
    uint64_t to = MIN(next_chunk + ahead, EVENTS_FIRST_CHUNK + room->events->limit_bytes);
    room->last_chunk = next_chunk;
    if (from >= to || events_halted(room->events))
        return;
    void *window = events_window(room->events, from, to - from);
    if (window)
        events_reserve(window, to - from); /* a writer meets any failure itself, and reports it */
    events_unmap(window, to - from);
    room->ready_to = to;
}

static struct error *start(struct recording *recording, void **state)
{
    const struct settings *settings = recording_settings(recording);
    if (!settings->heaptrace || settings->heap_sample_bytes ||
        recording_plan(recording)->is_debugged)
        return NULL;
    AUTO_FREE struct headroom *room = memory_allocate(sizeof *room);
    *room = (struct headroom){recording_events(recording), EVENTS_FIRST_CHUNK, 0};
    TRY(recording_every(recording, PERIOD_NS, prepare, room));
    *state = TAKE(room);
    return NULL;
}

static const struct recorder headroom = {.start = start, .stop = free};
REGISTRY_ADD(recorders, headroom);
