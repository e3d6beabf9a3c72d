/*
 * Overflow profiling on hardware events, software events and tracepoints.
 *
 * A whole stack takes 64 KB of a ring, so a burst of page faults or system calls can outrun any
 * reader. Such a counter is therefore opened twice. Its short samples, with only the top of the
 * stack, carry the counts. Its whole samples, which may be lost, give the stack that each top
 * belongs to.
 */
#include "collector/recording/usage.h"
#include "collector/sources/kernel/kernel_reader.h"
#include "common/clock.h"
#include "common/os/procfs.h"
#include "common/units.h"

enum {
    TOP_BYTES = 256,
    LONGEST_BURSTING_PERIOD = 1000,
    SHORTEST_CLOCK_PERIOD_NS = 100 * NS_PER_US, /* below this, copying stacks is all that runs */
};

struct counter {
    struct kernel_reader *reader;
    unsigned number;
    const char *name;
    bool is_hardware, has_warned_of_sharing, has_warned_of_throttling;
    uint64_t period;                  /* where the kernel adapts it, the longest so far */
    struct ring_source *source;       /* carries the counts */
    struct ring_source *stack_source; /* carries whole stacks if `source` does not; or NULL */
    /* For a hardware event, a software one that tells how long the threads have run; or NULL. */
    struct ring_source *time_source;
    struct ring_count count;
    uint64_t count_read_ns; /* the reader's `drained_ns` when `count` was read */
    bool may_overcount;     /* its samples may stand for more events than have happened */
    uint64_t written;       /* charged to stacks or to <Unattributed> so far */
    uint64_t skipped;       /* counted during the program's own pauses */
    uint64_t in_advance;    /* of `written`, what the next samples will count again */
};

struct counters {
    struct kernel_reader *reader;
    struct counter all[SETTINGS_MAX_COUNTERS];
    size_t count;
    bool is_counting;
};

/* Before Linux 6.15, an ended thread's last wait for a hardware counter is left out of the time
 * that the event was enabled, which scales brief threads too little. A software event never waits.
 */
static void read_count(struct counter *counter)
{
    uint64_t run_ns = counter->time_source ? ring_source_count(counter->time_source).running_ns : 0;
    counter->count = ring_source_count(counter->source);
    if (run_ns - run_ns / 100 > counter->count.enabled_ns)
        counter->count.enabled_ns = run_ns;
    counter->count_read_ns = counter->reader->drained_ns;
}

/* A count that is scaled, or less the program's pauses, is an estimate that could fall. */
static uint64_t last_total(const struct counter *counter)
{
    uint64_t total = ring_count_scale(&counter->count, counter->count.events);
    return MAX(total - MIN(counter->skipped, total), counter->written);
}

static uint64_t read_total(struct counter *counter)
{
    read_count(counter);
    return last_total(counter);
}

/* The kernel reports a period that it cut short as whole, and a thread has begun a period on each
 * CPU when a stop is accounted for. So the exact count bounds what is charged. */
static uint64_t limit_to_total(struct counter *counter, uint64_t events)
{
    if (counter->written + events > last_total(counter) &&
        counter->count_read_ns != counter->reader->drained_ns)
        read_count(counter);
    return MIN(events, last_total(counter) - counter->written);
}

static void charge(struct counter *counter, struct task_thread *thread, uint32_t stack,
                   const struct ring_record *record)
{
    uint64_t events = ring_count_scale(&counter->count, record->sample.period);
    counter->period = MAX(counter->period, events);
    uint64_t written_already = MIN(events, counter->in_advance);
    counter->in_advance -= written_already;
    events -= written_already;
    if (counter->may_overcount)
        events = limit_to_total(counter, events);
    counter->written += events;
    if (events > 0)
        STREAM_WRITE(tasks_stream(&counter->reader->tasks, thread), counter_hit, record->time_ns,
                     .stack = stack, .counter = counter->number, .count = events);
}

/* For the samples that carry the counts. */
static struct task_thread *thread_to_charge(struct counter *counter,
                                            const struct ring_record *record)
{
    if (counter->reader->paused && counter->reader->pauses_itself)
        counter->skipped += ring_count_scale(&counter->count, record->sample.period);
    struct task_thread *thread = kernel_reader_sampled_thread(counter->reader, record);
    if (thread)
        kernel_reader_note_no_python(counter->reader, thread, NO_PYTHON_IN_COUNTERS);
    return thread;
}

static uint32_t whole_stack(struct counter *counter, struct task_thread *thread,
                            const struct ring_record *record)
{
    struct tasks *tasks = &counter->reader->tasks;
    return tasks_intern(tasks, thread, tasks_unwind(tasks, thread, &record->sample, true),
                        record->time_ns);
}

static void take_whole_sample(void *context, const struct ring_record *record)
{
    struct counter *counter = context;
    struct task_thread *thread = thread_to_charge(counter, record);
    if (thread)
        charge(counter, thread, whole_stack(counter, thread, record), record);
}

/* Unwinds the top of the stack, and returns a number that stands for it. */
static uint64_t summarize(struct tasks *tasks, struct task_thread *thread,
                          const struct ring_sample *sample, enum unwind_status *status)
{
    struct ring_sample top = *sample;
    top.stack.size = MIN(top.stack.size, TOP_BYTES);
    top.user_return_count = 0;
    *status = tasks_unwind(tasks, thread, &top, false);
    uint64_t summary = hash_number(top.stack.address);
    ARRAY_FOREACH(address, &tasks->addresses)
        summary = hash_number(summary ^ *address);
    return summary >> 1;
}

static void learn_stack(void *context, const struct ring_record *record)
{
    struct counter *counter = context;
    struct task_thread *thread = kernel_reader_sampled_thread(counter->reader, record);
    if (!thread)
        return;
    enum unwind_status status;
    uint64_t summary = summarize(&counter->reader->tasks, thread, &record->sample, &status);
    uint32_t stack = whole_stack(counter, thread, record);
    *table_insert(&thread->process->stack_by_summary, summary) = stack;
}

static void take_short_sample(void *context, const struct ring_record *record)
{
    struct counter *counter = context;
    struct tasks *tasks = &counter->reader->tasks;
    struct task_thread *thread = thread_to_charge(counter, record);
    if (!thread)
        return;
    enum unwind_status status;
    uint64_t summary = summarize(tasks, thread, &record->sample, &status);
    const uint64_t *known = table_find(&thread->process->stack_by_summary, summary);
    charge(counter, thread,
           known ? (uint32_t)*known : tasks_intern(tasks, thread, status, record->time_ns), record);
}

/* The kernel refuses any higher, and lowers this by itself where its interrupts are slow. */
static uint64_t highest_frequency(void)
{
    uint64_t hertz;
    return procfs_read_number(&hertz, "/proc/sys/kernel/perf_event_max_sample_rate") ? hertz
                                                                                     : UINT64_MAX;
}

/*
 * The kernel can adapt a period to a wanted frequency, which suits a steady stream. Software events
 * come in bursts that it would weigh badly, so they get a fixed period from a nominal rate.
 */
static void choose_period(const struct settings_counter *setting, struct ring_request *request)
{
    const struct kernel_event *event = request->event;
    bool is_fault =
        event->kind == KERNEL_EVENT_SOFTWARE && (event->config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                 event->config == PERF_COUNT_SW_PAGE_FAULTS_MIN);
    if (event->counts_time)
        request->period =
            MAX(setting->interval_events ?: setting->interval_ns, SHORTEST_CLOCK_PERIOD_NS);
    else if (setting->interval_events)
        request->period = setting->interval_events;
    else if (event->kind == KERNEL_EVENT_HARDWARE)
        request->frequency = MAX(MIN(NS_PER_S / setting->interval_ns, highest_frequency()), 1);
    else
        request->period = MAX(setting->interval_ns / ((is_fault ? 1 : 10) * NS_PER_MS), 1);
}

/* Of two events that overflow together, the one opened later writes its sample first. */
static struct error *open_bursting(struct counter *counter, struct ring_request request)
{
    struct ring_request tops = request;
    tops.lane = RING_LANE_EVENTS;
    tops.stack_bytes = TOP_BYTES;
    tops.consume = take_short_sample;
    request.consume = learn_stack;
    TRY(rings_open(counter->reader->rings, &tops, &counter->source));
    return rings_open(counter->reader->rings, &request, &counter->stack_source);
}

/* Not every hardware event has precise samples, and only opening one tells. */
static struct error *open_hardware(struct counter *counter, struct kernel_event *event,
                                   const struct ring_request *request)
{
    struct rings *rings = counter->reader->rings;
    event->precision = kernel_event_best_precision();
    while (event->precision > 0 && error_occurred(rings_open(rings, request, &counter->source)))
        event->precision--;
    if (event->precision == 0)
        TRY(rings_open(rings, request, &counter->source));
    if (!kernel_event_is_on_every_cpu(event))
        return NULL;
    struct kernel_event time = kernel_event_dummy(counter->name);
    return rings_open(
        rings,
        &(struct ring_request){.event = &time, .lane = request->lane, .paused = request->paused},
        &counter->time_source);
}

static bool is_steady(const struct kernel_event *event)
{
    return event->kind == KERNEL_EVENT_HARDWARE || event->counts_time;
}

static struct error *open_counter(struct counter *counter, const struct settings_counter *setting)
{
    struct kernel_reader *reader = counter->reader;
    struct kernel_event event;
    TRY(kernel_event_resolve(setting->name, &event));
    bool was_excluded = event.exclude_kernel;
    if (event.kind != KERNEL_EVENT_TRACEPOINT || !event.needs_kernel)
        TRY(kernel_event_probe(&event));
    counter->name = setting->name;
    counter->is_hardware = event.kind == KERNEL_EVENT_HARDWARE;
    counter->may_overcount = is_steady(&event);
    struct ring_request request = {.event = &event,
                                   .lane = RING_LANE_STACKS,
                                   .stack_bytes = RINGS_STACK_BYTES,
                                   .paused = reader->paused,
                                   .kernel_frames =
                                       is_steady(&event) && !reader->request.omits_kernel_frames,
                                   .consume = take_whole_sample,
                                   .context = counter};
    choose_period(setting, &request);
    counter->period = request.period;
    if (request.kernel_frames && !event.exclude_kernel)
        kernel_symbols_load(&reader->tasks.kernel);
    STREAM_WRITE(kernel_reader_stream(reader), counter, clock_now_ns(), .counter = counter->number,
                 .period = request.period, .name = setting->name);
    if (event.exclude_kernel && !was_excluded && counter->is_hardware)
        kernel_reader_warn(reader,
                           "%s leaves out the kernel's code, since "
                           "kernel.perf_event_paranoid is above 1",
                           counter->name);
    if (!kernel_event_is_on_every_cpu(&event))
        kernel_reader_warn(reader,
                           "%s is counted on only one kind of this CPU's cores; keep the "
                           "program on those with taskset",
                           counter->name);
    if (counter->is_hardware)
        return open_hardware(counter, &event, &request);
    if (!is_steady(&event) && request.period <= LONGEST_BURSTING_PERIOD)
        return open_bursting(counter, request);
    return rings_open(reader->rings, &request, &counter->source);
}

static struct error *plan(struct data_source *source)
{
    struct kernel_reader *reader = source->kernel;
    for (size_t i = 0; i < reader->settings->counter_count; i++) {
        const char *name = reader->settings->counters[i].name;
        TRY(kernel_event_check(name));
        if (!kernel_event_counts_quickly(name))
            kernel_needs_lane(&reader->needs, RING_LANE_EVENTS, 16 * MEGABYTE);
    }
    kernel_needs_lane(&reader->needs, RING_LANE_STACKS, 16 * MEGABYTE);
    reader->needs.rings_are_essential = true;
    return NULL;
}

static struct error *start(struct data_source *source)
{
    struct kernel_reader *reader = source->kernel;
    struct counters *counters = source->state;
    const struct settings *settings = reader->settings;
    counters->reader = reader;
    counters->is_counting = !reader->paused;
    for (; counters->count < settings->counter_count; counters->count++) {
        struct counter *counter = &counters->all[counters->count];
        *counter = (struct counter){.reader = reader, .number = (unsigned)counters->count};
        TRY(open_counter(counter, &settings->counters[counters->count]));
    }
    return NULL;
}

static void warn_of_sharing(struct counter *counter)
{
    const struct ring_count *count = &counter->count;
    double share = count->enabled_ns ? (double)count->running_ns / (double)count->enabled_ns : 1;
    if (share > 0.99 || counter->has_warned_of_sharing)
        return;
    counter->has_warned_of_sharing = true;
    kernel_reader_warn(
        counter->reader,
        "%s had a hardware counter for %.0f%% of the time, so %s; count fewer events at once",
        counter->name, 100 * share,
        count->running_ns ? "its counts are estimates" : "nothing was counted");
}

/* A throttled counter stands still, though the kernel reports it as running. */
static void warn_of_throttling(struct counter *counter)
{
    const struct ring_count *count = &counter->count;
    if (counter->has_warned_of_throttling ||
        100 * count->throttles * usage_tick_ns() <= count->running_ns)
        return;
    counter->has_warned_of_throttling = true;
    kernel_reader_warn(counter->reader,
                       "%s overflowed faster than kernel.perf_event_max_sample_rate allows, so "
                       "its counts are too low; give it a longer interval",
                       counter->name);
}

/* Makes the profile add up to the exact total: what no sample stood for is <Unattributed>. */
static void write_unsampled(struct counter *counter, uint64_t time_ns)
{
    uint64_t total = read_total(counter);
    warn_of_sharing(counter);
    warn_of_throttling(counter);
    if (total <= counter->written)
        return;
    uint64_t unsampled = total - counter->written;
    STREAM_WRITE(kernel_reader_stream(counter->reader), counter_hit, time_ns,
                 .counter = counter->number, .count = unsampled);
    counter->written = total;
    counter->may_overcount = true;
    /* Each living thread is part of the way through a period; the remainder was lost. */
    uint64_t begun = MAX(counter->period, 1) - 1;
    counter->in_advance =
        MIN(counter->in_advance + unsampled, begun * counter->reader->tasks.threads.count);
}

static void set_state(void *state, bool paused UNUSED, bool stopped UNUSED)
{
    struct counters *counters = state;
    bool is_counting = kernel_reader_listens(counters->reader) && !counters->reader->stopped;
    if (is_counting == counters->is_counting)
        return;
    counters->is_counting = is_counting;
    for (struct counter *each = counters->all; each < counters->all + counters->count; each++) {
        /* `time_source` must never run while `source` is disabled. */
        if (each->time_source && !is_counting)
            ring_source_enable(each->time_source, false);
        ring_source_enable(each->source, is_counting);
        if (each->time_source && is_counting)
            ring_source_enable(each->time_source, true);
        if (each->stack_source)
            ring_source_enable(each->stack_source, is_counting);
        if (!is_counting)
            write_unsampled(each, counters->reader->drained_ns);
    }
}

/* Keeps the scale for multiplexing up to date. */
static void tick(void *state)
{
    struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++)
        if (counters->all[i].is_hardware && counters->is_counting)
            read_total(&counters->all[i]);
}

static void write_totals(void *state, uint64_t time_ns)
{
    struct counters *counters = state;
    for (size_t i = 0; i < counters->count; i++)
        STREAM_WRITE(kernel_reader_stream(counters->reader), counter_total, time_ns, .counter = i,
                     .total = read_total(&counters->all[i]));
}

/* Counting goes on for a moment after the last sample point, and in descendants for longer. */
static void stop(void *state)
{
    const struct counters *counters = state;
    if (counters->reader && counters->reader->has_started && counters->reader->recording)
        write_totals(state, counters->reader->drained_ns);
}

const struct data_source_type counters_source = {.kinds = DATA_COUNTERS,
                                                 .state_size = sizeof(struct counters),
                                                 .plan = plan,
                                                 .start = start,
                                                 .set_state = set_state,
                                                 .service = tick,
                                                 .write_totals = write_totals,
                                                 .stop = stop};
