/* Gets the pages of the events file ready before a writer claims them. Clearing a page and finding
 * disk space for it is a tenth of what heap tracing costs the target; here it happens on another
 * core. */
#include "collector/recording/recording.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/format/experiment.h"

#include <errno.h>
#include <fcntl.h>

#define PERIOD_NS (10 * NS_PER_MS)

/* How far ahead to be, at the present rate of growth. */
enum { PERIODS_AHEAD = 3, MOST_BYTES_AHEAD = 16 << 20 };

struct prefault {
    struct events_header *events;
    int descriptor;
    uint64_t last_chunk, ready_to;
};

static void prepare(void *state)
{
    struct prefault *prefault = state;
    uint64_t next_chunk = atomic_load(&prefault->events->next_chunk);
    uint64_t ahead = MIN(PERIODS_AHEAD * (next_chunk - prefault->last_chunk), MOST_BYTES_AHEAD);
    uint64_t to = MIN(next_chunk + ahead, EVENTS_FIRST_CHUNK + prefault->events->limit_bytes);
    prefault->last_chunk = next_chunk;
    prefault->ready_to = roundup(MAX(prefault->ready_to, next_chunk), EVENTS_CLEARING_SIZE);
    for (; prefault->ready_to + EVENTS_CLEARING_SIZE <= to && !events_halted(prefault->events);
         prefault->ready_to += EVENTS_CLEARING_SIZE)
        experiment_clear_ahead(prefault->events, prefault->descriptor, prefault->ready_to);
}

static struct error *start(struct data_source *source)
{
    struct recording *recording = source->recording;
    struct prefault *prefault = source->state;
    if (!recording->plan.works_ahead)
        return NULL;
    AUTO_FREE char *path = path_join(recording->place.path, EVENTS_FILE_NAME);
    int descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return error_system(errno, "cannot open %s", path);
    *prefault = (struct prefault){recording->events, descriptor, EVENTS_FIRST_CHUNK, 0};
    loop_add_timer(recording->loop, PERIOD_NS, prepare, prefault);
    return NULL;
}

static void stop(void *state)
{
    struct prefault *prefault = state;
    if (prefault->events)
        close(prefault->descriptor);
}

static const struct data_source_type prefault_source = {
    .state_size = sizeof(struct prefault), .start = start, .stop = stop};
REGISTRY_ADD(recording_sources, prefault_source);
