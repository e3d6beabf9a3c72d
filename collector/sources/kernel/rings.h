/*
 * The one reader of kernel events. It opens each source on every CPU, lets new threads and
 * children inherit it, and hands the records of all sources to their consumers in order of time.
 */
#pragma once

#include "collector/sources/kernel/counter_event.h"
#include "collector/sources/kernel/record.h"

/* Each CPU has a ring for each lane, so that a flood of one kind cannot push out another. */
enum ring_lane {
    RING_LANE_TASKS,  /* forks, exits, mappings and switches */
    RING_LANE_EVENTS, /* small samples */
    RING_LANE_STACKS, /* samples with a whole stack */
    RING_LANE_COUNT,
};

enum {
    RINGS_WHOLE_MACHINE = -1,
    RINGS_STACK_BYTES = 65528, /* the most that the kernel copies */
};

struct rings_target {
    pid_t pid;         /* or RINGS_WHOLE_MACHINE */
    bool from_exec;    /* sources start by themselves when the process calls exec */
    bool follow;       /* child processes inherit the sources, as threads always do */
    bool starts_empty; /* no thread has the sources until rings_add_thread() */
};

struct ring_request {
    const struct kernel_event *event;
    enum ring_lane lane;
    uint64_t period;    /* a sample every so many events; */
    uint64_t frequency; /* or so many samples a second; with neither, the source only counts */
    uint32_t stack_bytes;
    bool kernel_frames;
    bool raw;
    bool tasks;    /* RING_FORK, RING_EXIT, RING_EXEC and RING_RENAME records */
    bool mappings; /* RING_MAP records */
    bool switches;
    bool paused; /* it waits for ring_source_enable, even with `from_exec` */
    void (*consume)(void *context, const struct ring_record *record);
    void *context;
};

struct rings;
struct ring_source;

/*
 * `lane_bytes` are the wanted sizes of one CPU's rings, or 0 for a lane that is not used. They
 * shrink together until they fit the limits in locked_memory.h.
 */
MUST_USE struct error *rings_create(struct rings_target target,
                                    const uint64_t lane_bytes[RING_LANE_COUNT],
                                    struct rings **result);

/* Also closes the sources. Accepts NULL. */
void rings_destroy(struct rings *rings);

/* `result` may be NULL. */
MUST_USE struct error *rings_open(struct rings *rings, const struct ring_request *request,
                                  struct ring_source **result);

/* Opens every source, in its present state, for a thread that has not inherited them. A thread that
 * has ended is no error. */
MUST_USE struct error *rings_add_thread(struct rings *rings, pid_t tid);

/* Polls as readable, once, when a ring is a quarter full. */
int rings_descriptor(const struct rings *rings);

/* Delivers every record up to `until_ns`, which must have passed. Accepts null rings. */
void rings_drain(struct rings *rings, uint64_t until_ns);

/* How many records a full ring has dropped, as of the last drain or rings_update_losses(). */
uint64_t rings_lost(const struct rings *rings, enum ring_lane lane);
uint64_t rings_lost_on_cpu(const struct rings *rings, enum ring_lane lane, int cpu);

/* Asks the kernel for losses that no later record has reported yet. */
void rings_update_losses(struct rings *rings);

void ring_source_enable(struct ring_source *source, bool enabled);

struct ring_count {
    uint64_t events;     /* in all threads, the ended ones included */
    uint64_t enabled_ns; /* how long they ran with the source enabled */
    uint64_t running_ns; /* how much of that time a hardware counter was free for it */
    uint64_t throttles;  /* how often the kernel stopped it until the next tick, as too fast */
    uint64_t lost;       /* samples that found their ring full; before Linux 6.0, of any source */
};

struct ring_count ring_source_count(const struct ring_source *source);

/* What `events` would have been had the counter not been shared. */
static inline uint64_t ring_count_scale(const struct ring_count *count, uint64_t events)
{
    if (count->running_ns == 0 || count->running_ns >= count->enabled_ns)
        return events;
    return (uint64_t)((double)events * (double)count->enabled_ns / (double)count->running_ns);
}
