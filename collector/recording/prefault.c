/* Gets the pages of the events file ready before a writer claims them. Clearing a page and finding
 * disk space for it is a tenth of what heap tracing costs the target; here it happens on another
 * core. */
#include "collector/recording/recorder.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/format/experiment.h"

#include <errno.h>
#include <fcntl.h>

#define PERIOD_NS (10 * NS_PER_MS)

/* How far ahead to be, at the present rate of growth. */
enum { PERIODS_AHEAD = 3, MOST_BYTES_AHEAD = 16 << 20 };

struct headroom {
    struct events_header *events;
    int descriptor;
    uint64_t last_chunk, ready_to;
};

static void prepare(void *state)
{
    struct headroom *room = state;
    uint64_t next_chunk = atomic_load(&room->events->next_chunk);
    uint64_t ahead = MIN(PERIODS_AHEAD * (next_chunk - room->last_chunk), MOST_BYTES_AHEAD);
    uint64_t to = MIN(next_chunk + ahead, EVENTS_FIRST_CHUNK + room->events->limit_bytes);
    room->last_chunk = next_chunk;
    room->ready_to = roundup(MAX(room->ready_to, next_chunk), EVENTS_CLEARING_SIZE);
    for (; room->ready_to + EVENTS_CLEARING_SIZE <= to && !events_halted(room->events);
         room->ready_to += EVENTS_CLEARING_SIZE)
        experiment_clear_ahead(room->events, room->descriptor, room->ready_to);
}

static void stop(void *state)
{
    struct headroom *room = state;
    descriptor_cleanup(&room->descriptor);
    free(room);
}

static struct error *start(struct recording *recording, void **state)
{
    if (!recording_wants_work_ahead(recording))
        return NULL;
    AUTO_FREE char *path = path_join(recording_path(recording), EVENTS_FILE_NAME);
    int descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return error_system(errno, "cannot open %s", path);
    struct headroom *room = memory_allocate(sizeof *room);
    *room = (struct headroom){recording_events(recording), descriptor, EVENTS_FIRST_CHUNK, 0};
    struct error *error = recording_every(recording, PERIOD_NS, prepare, room);
    if (error)
        stop(room);
    else
        *state = room;
    return error;
}

static const struct recorder headroom = {.start = start, .stop = stop};
REGISTRY_ADD(recorders, headroom);
