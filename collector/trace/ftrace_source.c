/* linux.ftrace: tracepoints, read through perf rings, so that tracefs itself is never changed. */
#include "analyzer/export/perfetto/ftrace.h"
#include "collector/sources/kernel/tracefs.h"
#include "collector/sources/kernel/tracepoints.h"
#include "collector/trace/source.h"
#include "common/clock.h"
#include "common/text.h"
#include "common/units.h"

#include <unistd.h>

enum trace_phase { START_OF_TRACE = 1, END_OF_TRACE = 2 };

struct ftrace_source {
    struct trace_source *source;
    int last_failure; /* the errno value behind the last warning, or 0 */
    string_array names;
    struct tracepoints tracepoints;
    struct perfetto_ftrace converter;
    uint64_t lost, lost_on_cpu[CPU_SETSIZE]; /* as far as the trace says so */
};

/* Warns unless the last error had the same cause, as a missing privilege is for every event. */
static void warn_once(struct trace_source *source, struct error *error)
{
    struct ftrace_source *ftrace = source->state;
    if (!error)
        return;
    bool repeats = error->number && error->number == ftrace->last_failure;
    ftrace->last_failure = error->number;
    notifier_warn(repeats ? NULL : source->trace->notifier, error);
}

static void want(struct trace_source *source, const char *pattern)
{
    struct ftrace_source *ftrace = source->state;
    bool is_whole_machine = source->trace->target.pid == RINGS_WHOLE_MACHINE;
    warn_once(source, tracepoints_expand(pattern, is_whole_machine, &ftrace->names));
}

static const char *call_name(const char *listed)
{
    return listed + (text_starts_with(listed, "sys_") ? strlen("sys_") : 0);
}

static struct error *plan(struct data_source *data_source)
{
    struct trace_source *source = data_source->entry;
    struct trace *trace = source->trace;
    const Perfetto__Config__FtraceConfig *config = source->config->ftrace_config;
    if (!config)
        return error_format("it has no ftrace_config");
    for (size_t i = 0; i < config->n_ftrace_events; i++)
        if (i == 0 || strcmp(config->ftrace_events[i], config->ftrace_events[i - 1]) != 0)
            want(source, config->ftrace_events[i]);
    for (size_t i = 0; i < config->n_syscall_events; i++) {
        const char *call = call_name(config->syscall_events[i]);
        AUTO_FREE char *entry = string_format("syscalls/sys_enter_%s", call);
        AUTO_FREE char *exit = string_format("syscalls/sys_exit_%s", call);
        want(source, entry);
        want(source, exit);
    }
    for (size_t i = 0; i < config->n_atrace_categories; i++) {
        if (tracefs_is_category(config->atrace_categories[i]))
            want(source, config->atrace_categories[i]);
        else
            trace_library_want_category(&trace->library, config->atrace_categories[i],
                                        source->buffer);
    }
    /* An ordinary user's locked memory must also serve linux.perf. */
    uint64_t usual_bytes = geteuid() == 0 ? 4 * MEGABYTE : MEGABYTE;
    uint64_t bytes = config->buffer_size_kb ? config->buffer_size_kb * KILOBYTE : usual_bytes;
    trace->event_lane_bytes = MAX(trace->event_lane_bytes, bytes);
    if (config->drain_period_ms)
        trace->drain_period_ns = MIN(trace->drain_period_ns, config->drain_period_ms * NS_PER_MS);
    return NULL;
}

/* Perfetto makes slices only of raw_syscalls' events, so a tracepoint of `syscall_events` is given
 * their layout. NULL for any other tracepoint. */
static const char *layout_as_any_call(const Perfetto__Config__FtraceConfig *config,
                                      const char *name)
{
#define CALL_LAYOUT(name, result)                                                                  \
    "name: " name "\nID: 1\nformat:\n"                                                             \
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"                       \
    "\tfield:int id;\toffset:8;\tsize:4;\tsigned:1;\n" result "\n"
    static const struct {
        const char *prefix, *layout;
    } edges[] = {
        {"sys_enter_", CALL_LAYOUT("sys_enter", "")},
        {"sys_exit_",
         CALL_LAYOUT("sys_exit", "\tfield:long ret;\toffset:16;\tsize:8;\tsigned:1;\n")},
    };
#undef CALL_LAYOUT
    for (size_t i = 0; i < config->n_syscall_events; i++)
        for (size_t edge = 0; edge < COUNT_OF(edges); edge++)
            if (text_starts_with(name, edges[edge].prefix) &&
                strcmp(name + strlen(edges[edge].prefix), call_name(config->syscall_events[i])) ==
                    0)
                return edges[edge].layout;
    return NULL;
}

static void declare(void *context, const struct tracepoint *tracepoint)
{
    struct trace_source *source = context;
    struct ftrace_source *ftrace = source->state;
    const char *layout = layout_as_any_call(source->config->ftrace_config, tracepoint->name)
                             ?: buffer_string(&tracepoint->format);
    notifier_warn(source->trace->notifier,
                  perfetto_ftrace_define(&ftrace->converter, tracepoint->id, tracepoint->group,
                                         layout, strlen(layout)));
}

static void write_losses(struct trace_source *source)
{
    struct ftrace_source *ftrace = source->state;
    ftrace->lost = rings_lost(source->trace->rings, RING_LANE_EVENTS);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        uint64_t lost = rings_lost_on_cpu(source->trace->rings, RING_LANE_EVENTS, cpu);
        if (lost > ftrace->lost_on_cpu[cpu])
            perfetto_ftrace_write_loss(&ftrace->converter, (uint32_t)cpu);
        ftrace->lost_on_cpu[cpu] = lost;
    }
}

static void write_hit(void *context, const struct tracepoint_hit *hit)
{
    struct trace_source *source = context;
    struct ftrace_source *ftrace = source->state;
    source->time_ns = hit->time_ns;
    if (rings_lost(source->trace->rings, RING_LANE_EVENTS) != ftrace->lost)
        write_losses(source);
    perfetto_ftrace_write(&ftrace->converter,
                          &(struct perfetto_hit){hit->tracepoint->id, hit->time_ns,
                                                 (uint32_t)hit->cpu, (uint32_t)MAX(hit->tid, 0),
                                                 hit->data, hit->size});
}

static const char *thread_name(void *context, pid_t tid)
{
    return trace_names_thread(&((struct trace_source *)context)->trace->output.names, tid);
}

static void write_statistics(struct trace_source *source, enum trace_phase phase)
{
    struct ftrace_source *ftrace = source->state;
    cpu_set_t cpus;
    cpus_online(&cpus);
    AUTO_FREE Perfetto__FtraceCpuStats *all = memory_allocate_array(CPU_SETSIZE, sizeof *all);
    AUTO_ARRAY ARRAY(Perfetto__FtraceCpuStats *) online = {0};
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        all[cpu] = *PERFETTO(FtraceCpuStats, ftrace_cpu_stats, .cpu = (uint64_t)cpu,
                             .overrun = ftrace->lost_on_cpu[cpu]);
        if (CPU_ISSET(cpu, &cpus))
            ARRAY_PUSH(&online, &all[cpu]);
    }
    PERFETTO_WRITE(&source->trace->output.writer,
                   .ftrace_stats =
                       PERFETTO(FtraceStats, ftrace_stats, .phase = phase,
                                .n_cpu_stats = online.count, .cpu_stats = online.items));
}

static struct error *start(struct data_source *data_source)
{
    struct trace_source *source = data_source->entry;
    struct trace *trace = source->trace;
    struct ftrace_source *ftrace = source->state;
    data_source->is_idle = ftrace->names.count == 0;
    if (data_source->is_idle)
        return NULL;
    if (!trace->rings)
        return error_format("%s", trace->rings_error->message);
    ftrace->converter.writer = &source->writer;
    ftrace->tracepoints =
        (struct tracepoints){.rings = trace->rings,
                             .is_whole_machine = trace->target.pid == RINGS_WHOLE_MACHINE,
                             .consumer = {declare, write_hit, thread_name, source}};
    ftrace->source = source;
    ftrace->last_failure = 0;
    ARRAY_FOREACH(name, &ftrace->names)
        warn_once(source, tracepoints_add(&ftrace->tracepoints, *name));
    write_statistics(source, START_OF_TRACE);
    return NULL;
}

static void set_state(void *state, bool paused, bool stopped UNUSED)
{
    tracepoints_enable(&((struct ftrace_source *)state)->tracepoints, !paused);
}

static void flush(void *state)
{
    struct ftrace_source *ftrace = state;
    struct trace_source *source = ftrace->source;
    rings_update_losses(source->trace->rings);
    write_losses(source);
    write_statistics(source, END_OF_TRACE);
    if (ftrace->lost)
        trace_source_warn(
            source,
            error_format("%lu events were lost because the kernel's buffers were full; raise "
                         "buffer_size_kb, or trace fewer events",
                         ftrace->lost));
}

static void stop(void *state)
{
    struct ftrace_source *ftrace = state;
    string_array_deinit(&ftrace->names);
    tracepoints_deinit(&ftrace->tracepoints);
    perfetto_ftrace_deinit(&ftrace->converter);
}

const struct data_source_type trace_ftrace_source = {.name = "linux.ftrace",
                                                     .state_size = sizeof(struct ftrace_source),
                                                     .plan = plan,
                                                     .start = start,
                                                     .set_state = set_state,
                                                     .flush = flush,
                                                     .stop = stop};
