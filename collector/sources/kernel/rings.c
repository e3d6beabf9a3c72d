#include "collector/sources/kernel/rings.h"

#include "collector/arch/arch.h"
#include "collector/sources/kernel/locked_memory.h"
#include "collector/sources/kernel/ring.h"
#include "common/file.h"
#include "common/os/namespaces.h"
#include "common/os/procfs.h"
#include "common/table.h"
#include "common/units.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* PERF_FORMAT_LOST, which came with Linux 6.0. */
#define FORMAT_LOST (1U << 4)

enum { READER_NICENESS = -10 };

static const uint64_t least_lane_bytes[RING_LANE_COUNT] = {16 * KILOBYTE, 16 * KILOBYTE,
                                                           256 * KILOBYTE};

struct lane_ring {
    struct ring ring;
    enum ring_lane lane;
    int cpu;
    uint64_t reported_lost; /* by records in the ring */
    uint64_t counted_lost;  /* by the events that write to it */
    const struct perf_event_header *next;
    uint64_t next_time_ns;
};

struct opened_event {
    int descriptor;
    pid_t tid;
    struct lane_ring *ring;
};

struct ring_source {
    struct ring_request request;
    struct kernel_event event; /* `request` points to it */
    struct perf_event_attr attr;
    size_t index; /* in `sources` */
    bool is_open, is_enabled;
    bool may_multiplex;
    uint64_t throttles;
    ARRAY(struct opened_event) events; /* those of one thread are adjacent */
};

struct rings {
    struct rings_target target;
    int poller;
    int64_t clock_ahead_ns; /* of the records' times, if we are in a time namespace */
    bool has_raised_priority;
    ARRAY(struct lane_ring) rings;
    ARRAY(struct lane_ring *) waiting; /* during a drain: those that have a record */
    ARRAY(struct ring_source *) sources;
    struct table source_by_id; /* to an index in `sources` */
    uint64_t lost[RING_LANE_COUNT];
};

static void unmap_rings(struct rings *rings)
{
    ARRAY_FOREACH(each, &rings->rings)
        ring_deinit(&each->ring);
    rings->rings.count = 0;
}

/* Returns 0 or an errno value. */
static int map_rings(struct rings *rings, const uint64_t sizes[RING_LANE_COUNT])
{
    cpu_set_t cpus;
    cpus_online(&cpus);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        for (enum ring_lane lane = 0; lane < RING_LANE_COUNT && CPU_ISSET(cpu, &cpus); lane++) {
            if (sizes[lane] == 0)
                continue;
            struct lane_ring *added =
                ARRAY_PUSH(&rings->rings, (struct lane_ring){.lane = lane, .cpu = cpu});
            int number = ring_init(&added->ring, cpu, sizes[lane]);
            if (number != 0) {
                unmap_rings(rings);
                return number;
            }
        }
    }
    return 0;
}

static bool halve(uint64_t sizes[RING_LANE_COUNT])
{
    bool shrank = false;
    for (enum ring_lane lane = 0; lane < RING_LANE_COUNT; lane++) {
        if (sizes[lane] > least_lane_bytes[lane]) {
            sizes[lane] /= 2;
            shrank = true;
        }
    }
    return shrank;
}

/* Returns 0 or an errno value. */
static int map_leaving_room(struct rings *rings, uint64_t sizes[RING_LANE_COUNT], int cpu_count)
{
    ring_array placeholders = {0};
    if (rings->target.pid != 0) /* otherwise the rings are only a trial */
        locked_memory_hold_back(cpu_count, &placeholders);
    int number;
    do
        number = map_rings(rings, sizes);
    while (number == ENOMEM && halve(sizes));
    locked_memory_release(&placeholders);
    /* A limit this low leaves the target little to lose, and only the smallest rings are taken. */
    return number == ENOMEM ? map_rings(rings, sizes) : number;
}

static struct error *map_largest_rings(struct rings *rings, const uint64_t wanted[RING_LANE_COUNT])
{
    cpu_set_t cpus;
    cpus_online(&cpus);
    uint64_t sizes[RING_LANE_COUNT] = {0};
    uint64_t most_bytes = locked_memory_cap_bytes() / (uint64_t)CPU_COUNT(&cpus);
    for (enum ring_lane lane = 0; lane < RING_LANE_COUNT; lane++)
        while (sizes[lane] < MIN(wanted[lane], most_bytes + 1))
            sizes[lane] = MAX(2 * sizes[lane], least_lane_bytes[lane]);
    while (sizes[0] + sizes[1] + sizes[2] > most_bytes && halve(sizes))
        continue;
    int number = map_leaving_room(rings, sizes, CPU_COUNT(&cpus));
    if (number == ENOMEM)
        return error_format("no locked memory is left for the kernel's event buffers; raise "
                            "`ulimit -l` or kernel.perf_event_mlock_kb");
    struct kernel_event owner = kernel_event_dummy("kernel events");
    return number ? kernel_event_explain(&owner, number) : NULL;
}

static struct error *watch_rings(struct rings *rings)
{
    rings->poller = epoll_create1(EPOLL_CLOEXEC);
    struct epoll_event interest = {.events = EPOLLIN};
    ARRAY_FOREACH(each, &rings->rings)
        if (epoll_ctl(rings->poller, EPOLL_CTL_ADD, each->ring.descriptor, &interest) != 0)
            return error_system(errno, "cannot watch the kernel's event buffers");
    return NULL;
}

/*
 * A reader that gets only its fair share beside many busy threads falls behind. Raising its
 * priority takes privilege, and programs that are launched later do not inherit it.
 */
static bool raise_priority(void)
{
    return sched_getscheduler(0) == SCHED_OTHER && getpriority(PRIO_PROCESS, 0) == 0 &&
           setpriority(PRIO_PROCESS, 0, READER_NICENESS) == 0 &&
           sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0}) == 0;
}

static void restore_priority(void)
{
    setpriority(PRIO_PROCESS, 0, 0);
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
}

struct error *rings_create(struct rings_target target, const uint64_t lane_bytes[RING_LANE_COUNT],
                           struct rings **result)
{
    struct rings *rings = memory_allocate(sizeof *rings);
    rings->target = target;
    rings->poller = -1;
    rings->clock_ahead_ns = namespace_clock_ahead_ns();
    rings->has_raised_priority = raise_priority();
    struct error *error = map_largest_rings(rings, lane_bytes) ?: watch_rings(rings);
    if (error)
        rings_destroy(TAKE(rings));
    *result = rings;
    return error;
}

static void close_source(struct ring_source *source)
{
    ARRAY_FOREACH(event, &source->events)
        close(event->descriptor);
    ARRAY_DEINIT(&source->events);
}

void rings_destroy(struct rings *rings)
{
    if (!rings)
        return;
    ARRAY_FOREACH(source, &rings->sources) {
        close_source(*source);
        free(*source);
    }
    unmap_rings(rings);
    if (rings->has_raised_priority)
        restore_priority();
    descriptor_cleanup(&rings->poller);
    ARRAY_DEINIT(&rings->sources);
    ARRAY_DEINIT(&rings->rings);
    ARRAY_DEINIT(&rings->waiting);
    table_deinit(&rings->source_by_id);
    free(rings);
}

static bool wants_kernel_frames(const struct ring_request *request)
{
    return request->kernel_frames && !request->event->exclude_kernel;
}

/* Only the chain of frame pointers leads from Go's system stack to the goroutine's. */
static bool wants_user_chain(const struct ring_request *request)
{
    return request->stack_bytes == RINGS_STACK_BYTES;
}

static uint64_t sample_fields(const struct ring_request *request)
{
    uint64_t fields = RING_RECORD_COMMON_FIELDS;
    /* Asking for the period makes a software event ignore a fixed one, and sample every time. */
    if (request->frequency || request->period == 1)
        fields |= PERF_SAMPLE_PERIOD;
    if (wants_kernel_frames(request) || wants_user_chain(request))
        fields |= PERF_SAMPLE_CALLCHAIN;
    if (request->raw)
        fields |= PERF_SAMPLE_RAW;
    if (request->stack_bytes)
        fields |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    return fields;
}

static struct perf_event_attr attributes_for(const struct rings_target *target,
                                             const struct ring_request *request)
{
    bool inherits = target->pid != RINGS_WHOLE_MACHINE;
    return (struct perf_event_attr){
        .sample_period = request->frequency ?: request->period,
        .freq = request->frequency != 0,
        .sample_type = sample_fields(request),
        .read_format =
            PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | FORMAT_LOST,
        .disabled = true,
        .enable_on_exec = target->from_exec && !request->paused,
        .inherit = inherits,
        .inherit_thread = inherits && !target->follow,
        .task = request->tasks,
        .comm = request->tasks,
        .comm_exec = request->tasks,
        .mmap = request->mappings,
        .mmap2 = request->mappings,
        .context_switch = request->switches,
        .sample_id_all = true,
        .exclude_callchain_kernel = !wants_kernel_frames(request),
        .exclude_callchain_user = !wants_user_chain(request),
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .sample_regs_user = request->stack_bytes ? KERNEL_SAMPLED_REGISTERS : 0,
        .sample_stack_user = request->stack_bytes,
    };
}

/* Returns 0 or an errno value. */
static int open_event(struct rings *rings, struct ring_source *source, pid_t tid,
                      struct lane_ring *ring)
{
    if (!kernel_event_describe(source->request.event, ring->cpu, &source->attr)) {
        source->may_multiplex = false; /* time on the other cores would look like sharing */
        return 0;
    }
    int descriptor = kernel_event_open(&source->attr, tid, ring->cpu);
    if (descriptor < 0 && errno == EINVAL && (source->attr.read_format & FORMAT_LOST)) {
        source->attr.read_format &= ~(uint64_t)FORMAT_LOST;
        descriptor = kernel_event_open(&source->attr, tid, ring->cpu);
    }
    if (descriptor < 0)
        return errno;
    ARRAY_PUSH(&source->events, (struct opened_event){descriptor, tid, ring});
    uint64_t id = 0;
    if (ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0 ||
        ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->ring.descriptor) != 0)
        return errno;
    *table_insert(&rings->source_by_id, id) = source->index;
    return 0;
}

static int open_for_thread(struct rings *rings, struct ring_source *source, pid_t tid)
{
    ARRAY_FOREACH(ring, &rings->rings) {
        int number = ring->lane == source->request.lane ? open_event(rings, source, tid, ring) : 0;
        if (number != 0 && number != ESRCH) /* a thread may have just ended */
            return number;
    }
    return 0;
}

static int open_events(struct rings *rings, struct ring_source *source)
{
    AUTO_ARRAY pid_array threads = {0};
    if (rings->target.starts_empty)
        return 0;
    if (rings->target.pid == RINGS_WHOLE_MACHINE)
        ARRAY_PUSH(&threads, RINGS_WHOLE_MACHINE);
    else
        procfs_list_threads(rings->target.pid, &threads);
    ARRAY_FOREACH(tid, &threads) {
        int number = open_for_thread(rings, source, *tid);
        if (number != 0)
            return number;
    }
    return source->events.count > 0 ? 0 : ESRCH;
}

struct error *rings_open(struct rings *rings, const struct ring_request *request,
                         struct ring_source **result)
{
    struct ring_source *source = memory_allocate(sizeof *source);
    source->request = *request;
    source->event = *request->event;
    source->request.event = &source->event;
    source->index = rings->sources.count;
    source->is_enabled = !request->paused;
    source->attr = attributes_for(&rings->target, request);
    source->may_multiplex = request->event->kind == KERNEL_EVENT_HARDWARE;
    ARRAY_PUSH(&rings->sources, source);
    int number = open_events(rings, source);
    source->is_open = number == 0;
    if (number != 0) {
        close_source(source);
        return kernel_event_explain(request->event, number);
    }
    if (!request->paused && !rings->target.from_exec)
        ring_source_enable(source, true);
    if (result)
        *result = source;
    return NULL;
}

struct error *rings_add_thread(struct rings *rings, pid_t tid)
{
    ARRAY_FOREACH(each, &rings->sources) {
        struct ring_source *source = *each;
        size_t first = source->events.count;
        source->attr.enable_on_exec = false;
        int number = source->is_open ? open_for_thread(rings, source, tid) : 0;
        if (number != 0)
            return kernel_event_explain(&source->event, number);
        for (size_t i = first; source->is_enabled && i < source->events.count; i++)
            ioctl(source->events.items[i].descriptor, PERF_EVENT_IOC_ENABLE, 0);
    }
    return NULL;
}

int rings_descriptor(const struct rings *rings)
{
    return rings->poller;
}

void ring_source_enable(struct ring_source *source, bool enabled)
{
    source->is_enabled = enabled;
    ARRAY_FOREACH(event, &source->events)
        ioctl(event->descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

struct event_reading {
    uint64_t events, enabled_ns, running_ns, lost;
};

static struct event_reading read_event(const struct opened_event *event)
{
    struct event_reading reading = {0};
    return read(event->descriptor, &reading, sizeof reading) > 0 ? reading
                                                                 : (struct event_reading){0};
}

struct ring_count ring_source_count(const struct ring_source *source)
{
    struct ring_count count = {.throttles = source->throttles};
    uint64_t thread_enabled_ns = 0;
    ARRAY_FOREACH(event, &source->events) {
        struct event_reading reading = read_event(event);
        count.events += reading.events;
        count.lost += reading.lost;
        if (!(source->attr.read_format & FORMAT_LOST) && event->tid == source->events.items->tid)
            count.lost += event->ring->reported_lost;
        count.running_ns += reading.running_ns;
        /* A thread's event for one CPU is enabled, but not running, while it is on another. */
        if (event == source->events.items || event->tid != event[-1].tid ||
            event->tid == RINGS_WHOLE_MACHINE)
            thread_enabled_ns = 0;
        if (reading.enabled_ns > thread_enabled_ns) {
            count.enabled_ns += reading.enabled_ns - thread_enabled_ns;
            thread_enabled_ns = reading.enabled_ns;
        }
    }
    if (!source->may_multiplex)
        count.enabled_ns = count.running_ns;
    return count;
}

static uint64_t lost_in(const struct lane_ring *ring)
{
    return MAX(ring->reported_lost, ring->counted_lost);
}

static void sum_losses(struct rings *rings)
{
    memset(rings->lost, 0, sizeof rings->lost);
    ARRAY_FOREACH(ring, &rings->rings)
        rings->lost[ring->lane] += lost_in(ring);
}

void rings_update_losses(struct rings *rings)
{
    ARRAY_FOREACH(ring, &rings->rings)
        ring->counted_lost = 0;
    ARRAY_FOREACH(source, &rings->sources)
        ARRAY_FOREACH(event, &(*source)->events)
            event->ring->counted_lost += read_event(event).lost;
    sum_losses(rings);
}

uint64_t rings_lost(const struct rings *rings, enum ring_lane lane)
{
    return rings->lost[lane];
}

uint64_t rings_lost_on_cpu(const struct rings *rings, enum ring_lane lane, int cpu)
{
    ARRAY_FOREACH(ring, &rings->rings)
        if (ring->lane == lane && ring->cpu == cpu)
            return lost_in(ring);
    return 0;
}

static void deliver(struct rings *rings, struct lane_ring *ring)
{
    const struct perf_event_header *header = ring->next;
    if (header->type == PERF_RECORD_LOST) {
        ring->reported_lost += ((const uint64_t *)header)[2];
        sum_losses(rings);
        return;
    }
    const uint64_t *index = table_find(&rings->source_by_id, ring_record_id(header));
    if (!index)
        return;
    struct ring_source *source = rings->sources.items[*index];
    source->throttles += header->type == PERF_RECORD_THROTTLE;
    struct ring_record record;
    if (!ring_record_decode(header, &source->attr, &record))
        return;
    record.cpu = ring->cpu;
    record.time_ns = ring->next_time_ns;
    source->request.consume(source->request.context, &record);
}

static bool load_next(const struct rings *rings, struct lane_ring *ring, uint64_t until_ns)
{
    ring->next = ring_peek(&ring->ring);
    if (ring->next)
        ring->next_time_ns = ring_record_time(ring->next) + (uint64_t)rings->clock_ahead_ns;
    return ring->next && ring->next_time_ns <= until_ns;
}

/*
 * `until_ns` was read before the rings are. Whatever led to a record stamped before then was
 * complete by then, on any CPU, so a sample is never delivered ahead of its mapping or its thread's
 * birth.
 */
void rings_drain(struct rings *rings, uint64_t until_ns)
{
    if (!rings)
        return;
    ARRAY_FOREACH(ring, &rings->rings) {
        ring_refresh(&ring->ring);
        if (load_next(rings, ring, until_ns))
            ARRAY_PUSH(&rings->waiting, ring);
    }
    while (rings->waiting.count > 0) {
        struct lane_ring **oldest = rings->waiting.items;
        ARRAY_FOREACH(ring, &rings->waiting)
            if ((*ring)->next_time_ns < (*oldest)->next_time_ns)
                oldest = ring;
        deliver(rings, *oldest);
        ring_advance(&(*oldest)->ring, (*oldest)->next);
        if (!load_next(rings, *oldest, until_ns))
            *oldest = rings->waiting.items[--rings->waiting.count];
    }
}
