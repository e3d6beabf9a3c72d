/* linux.perf: sampled stacks on a clock, a counter or a tracepoint, taken from outside. */
#include "collector/sources/kernel/kernel_reader.h"
#include "collector/trace/source.h"
#include "common/clock.h"
#include "common/format/experiment.h"

#include <stdio.h>

enum { DEFAULT_HERTZ = 10, HIGHEST_HERTZ = 10000 };

struct perf_source {
    struct trace_source *source;
    struct settings settings;
    char *folder;
    struct events_header *events;
    struct kernel_reader reader;
};

#define COUNTER(name) [PERFETTO__CONFIG__TIMEBASE__COUNTER__##name]

static const char *const counter_names[] = {
    COUNTER(UNKNOWN_COUNTER) = "cpu-clock",
    COUNTER(SW_CPU_CLOCK) = "cpu-clock",
    COUNTER(SW_PAGE_FAULTS) = "page-faults",
    COUNTER(SW_TASK_CLOCK) = "task-clock",
    COUNTER(SW_CONTEXT_SWITCHES) = "context-switches",
    COUNTER(SW_CPU_MIGRATIONS) = "cpu-migrations",
    COUNTER(SW_PAGE_FAULTS_MIN) = "minor-faults",
    COUNTER(SW_PAGE_FAULTS_MAJ) = "major-faults",
    COUNTER(SW_ALIGNMENT_FAULTS) = "alignment-faults",
    COUNTER(SW_EMULATION_FAULTS) = "emulation-faults",
    COUNTER(HW_CPU_CYCLES) = "cycles",
    COUNTER(HW_INSTRUCTIONS) = "instructions",
    COUNTER(HW_CACHE_REFERENCES) = "cache-references",
    COUNTER(HW_CACHE_MISSES) = "cache-misses",
    COUNTER(HW_BRANCH_INSTRUCTIONS) = "branches",
    COUNTER(HW_BRANCH_MISSES) = "branch-misses",
    COUNTER(HW_BUS_CYCLES) = "bus-cycles",
    COUNTER(HW_STALLED_CYCLES_FRONTEND) = "stalled-cycles-frontend",
    COUNTER(HW_STALLED_CYCLES_BACKEND) = "stalled-cycles-backend",
    COUNTER(HW_REF_CPU_CYCLES) = "ref-cycles",
};

static const Perfetto__Config__PerfEventConfig *config_of(const struct trace_source *source)
{
    static const Perfetto__Config__PerfEventConfig usual =
        PERFETTO__CONFIG__PERF_EVENT_CONFIG__INIT;
    return source->config->perf_event_config ?: &usual;
}

static struct error *name_counter(const Perfetto__Config__Timebase *timebase,
                                  struct settings_counter *counter)
{
    if (timebase->tracepoint && timebase->tracepoint->name)
        snprintf(counter->name, sizeof counter->name, "%s", timebase->tracepoint->name);
    else if (timebase->raw_event && timebase->raw_event->type == PERF_TYPE_RAW)
        snprintf(counter->name, sizeof counter->name, "r%lx", timebase->raw_event->config);
    else if (timebase->raw_event)
        return error_format("a raw_event must have type %d, the CPU's own", PERF_TYPE_RAW);
    else if ((size_t)timebase->counter < COUNT_OF(counter_names))
        snprintf(counter->name, sizeof counter->name, "%s", counter_names[timebase->counter]);
    else
        return error_format("its counter cannot be sampled");
    return NULL;
}

static struct error *plan(struct data_source *data_source)
{
    struct trace_source *source = data_source->entry;
    struct perf_source *perf = source->state;
    struct trace *trace = source->trace;
    const Perfetto__Config__PerfEventConfig *config = config_of(source);
    const Perfetto__Config__Timebase *timebase =
        config->timebase ?: TRACE_CONFIG(Timebase, timebase, .period = 0);
    uint64_t hertz = timebase->frequency ?: config->sampling_frequency ?: DEFAULT_HERTZ;
    struct settings_counter *counter = &perf->settings.counters[0];
    perf->settings.kinds = DATA_COUNTERS;
    perf->settings.counter_count = 1;
    counter->interval_events = timebase->period;
    counter->interval_ns = timebase->period ? 0 : NS_PER_S / MIN(hertz, HIGHEST_HERTZ);
    TRY(name_counter(timebase, counter));
    struct kernel_event event;
    TRY(kernel_event_resolve(counter->name, &event));
    struct error *error = kernel_event_probe(&event);
    if (!error || !event.counts_time || trace->target.pid == RINGS_WHOLE_MACHINE)
        return error;
    /* Where perf_event_open is refused, the library's signal engine can still sample a target. */
    error_destroy(error);
    data_source->is_idle = true;
    trace->library.settings.kinds |= DATA_CLOCK;
    trace->library.settings.profile_interval_ns =
        MAX(timebase->period ?: counter->interval_ns, NS_PER_S / HIGHEST_HERTZ);
    trace->library.buffer = trace->library.buffer ?: source->buffer;
    return NULL;
}

static struct error *choose_target(const struct trace_source *source, struct rings_target *target)
{
    const Perfetto__Config__PerfEventConfig *config = config_of(source);
    const Perfetto__Config__Scope *scope =
        config->callstack_sampling && config->callstack_sampling->scope
            ? config->callstack_sampling->scope
            : TRACE_CONFIG(Scope, scope, .n_target_pid = config->n_target_pid,
                           .target_pid = config->target_pid,
                           .n_target_cmdline = config->n_target_cmdline,
                           .target_cmdline = config->target_cmdline);
    *target = source->trace->target;
    if (target->pid != RINGS_WHOLE_MACHINE || scope->n_target_pid + scope->n_target_cmdline == 0)
        return NULL;
    target->pid = trace_find_process(source->trace, scope->n_target_pid ? scope->target_pid[0] : 0,
                                     scope->target_cmdline, scope->n_target_cmdline);
    return target->pid ? NULL : error_format("no running process is in its scope");
}

static struct error *start(struct data_source *data_source)
{
    struct trace_source *source = data_source->entry;
    struct perf_source *perf = source->state;
    const Perfetto__Config__PerfEventConfig *config = config_of(source);
    perf->source = source;
    struct kernel_reader_request request = {
        .omits_kernel_frames =
            !config->kernel_frames &&
            !(config->callstack_sampling && config->callstack_sampling->kernel_frames),
    };
    TRY(choose_target(source, &request.target));
    TRY(trace_scratch_create(&perf->folder));
    TRY(experiment_create_events(perf->folder, 0, &perf->events));
    request.events = perf->events;
    CLEANUP(stream_deinit) struct stream stream;
    stream_init(&stream, perf->events);
    STREAM_WRITE(&stream, experiment, clock_now_ns(), .contents = DATA_COUNTERS,
                 .realtime_ns = clock_read_ns(CLOCK_REALTIME));
    TRY(kernel_reader_plan(&perf->reader, &perf->settings));
    return kernel_reader_start(&perf->reader, &request, source->trace->loop);
}

static void set_state(void *state, bool paused, bool stopped)
{
    struct perf_source *perf = state;
    kernel_reader_drain(&perf->reader);
    kernel_reader_set_state(&perf->reader, paused, stopped);
}

static void flush(void *state)
{
    struct perf_source *perf = state;
    struct trace_source *source = perf->source;
    kernel_reader_flush(&perf->reader);
    CLEANUP(stream_deinit) struct stream stream;
    stream_init(&stream, perf->events);
    STREAM_WRITE(&stream, state, clock_now_ns(), .state = STATE_CLOSED);
    trace_source_warn(source, trace_scratch_convert(
                                  perf->folder, &(struct perfetto_options){.omits_samples = true},
                                  &source->trace->output, source->buffer, source->trace->notifier));
}

static void stop(void *state)
{
    struct perf_source *perf = state;
    kernel_reader_deinit(&perf->reader);
    events_unmap(perf->events, EVENTS_PAGE);
    trace_scratch_destroy(perf->folder);
}

const struct data_source_type trace_perf_source = {.name = "linux.perf",
                                                   .state_size = sizeof(struct perf_source),
                                                   .plan = plan,
                                                   .start = start,
                                                   .set_state = set_state,
                                                   .flush = flush,
                                                   .stop = stop};
