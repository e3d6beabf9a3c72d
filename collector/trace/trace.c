#include "collector/trace/trace.h"

#include "collector/supervisor/supervisor.h"
#include "collector/trace/source.h"
#include "common/clock.h"
#include "common/units.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_WRITE_PERIOD_MS = 5000, SHORTEST_WRITE_PERIOD_MS = 100, MOST_SOURCES = 64 };

static const struct data_source_type *const types[] = {
    &trace_ftrace_source, &trace_process_stats_source, &trace_system_stats_source,
    &trace_perf_source,   &trace_heap_source,          &trace_track_event_source,
};

struct tracer {
    const struct trace_request *request;
    struct trace trace;
    struct supervisor supervisor;
    struct trace_source entries[MOST_SOURCES];
    data_source_array sources;
    char *program;
};

const char *trace_source_name(size_t index)
{
    return index < COUNT_OF(types) ? types[index]->name : NULL;
}

static bool runs_command(pid_t pid, const char *pattern)
{
    AUTO_BUFFER struct buffer words = {0};
    return pid != getpid() && procfs_read_text(&words, "/proc/%d/cmdline", pid) &&
           (fnmatch(pattern, words.bytes, 0) == 0 ||
            fnmatch(pattern, basename(words.bytes), 0) == 0);
}

pid_t trace_find_process(const struct trace *trace, pid_t pid, char *const *commands,
                         size_t command_count)
{
    if (trace->target.pid != RINGS_WHOLE_MACHINE)
        return 0;
    AUTO_ARRAY pid_array pids = {0};
    procfs_list_processes(&pids);
    pid_t found = 0;
    ARRAY_FOREACH(each, &pids) {
        bool matches = *each == pid;
        for (size_t i = 0; i < command_count; i++)
            matches = matches || runs_command(*each, commands[i]);
        if (matches && found)
            notifier_send(trace->notifier, NOTICE_WARNING,
                          "process %d matches too, but only %d is profiled", *each, found);
        else if (matches)
            found = *each;
    }
    return found;
}

void trace_source_warn(const struct trace_source *source, struct error *error)
{
    notifier_warn(source->trace->notifier, error_prefix(error, "%s", source->config->name));
}

static void drop_if_failed(struct data_source *source, struct error *error)
{
    source->is_idle |= error != NULL;
    trace_source_warn(source->entry, error);
}

static void store_packet(void *context, const void *packet, size_t size)
{
    struct trace_source *source = context;
    trace_output_add(&source->trace->output, source->buffer, packet, size, source->time_ns);
}

static struct error *add_source(struct tracer *tracer, const trace_source_config *config)
{
    struct trace *trace = &tracer->trace;
    if (!config || !config->name)
        return error_format("each of the data_sources needs a config with a name");
    const struct data_source_type *type = NULL;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(config->name, types[i]->name) == 0)
            type = types[i];
    if (!type && strcmp(config->name, "linux.system_info") != 0) /* every trace has that */
        notifier_send(trace->notifier, NOTICE_WARNING,
                      "the data source %s means nothing here and is ignored", config->name);
    if (!type)
        return NULL;
    if (config->target_buffer >= trace->output.buffers.count)
        return error_format("%s has target_buffer %u, but the buffers are numbered 0 to %zu",
                            config->name, config->target_buffer, trace->output.buffers.count - 1);
    if (tracer->sources.count == MOST_SOURCES)
        return error_format("a configuration may have at most %d data sources", MOST_SOURCES);
    struct trace_source *entry = &tracer->entries[tracer->sources.count];
    struct data_source *source =
        data_sources_add(&tracer->sources, (struct data_source){type, .entry = entry}, 0);
    *entry = (struct trace_source){.trace = trace,
                                   .config = config,
                                   .writer = {.sink = store_packet, .context = entry},
                                   .buffer = &trace->output.buffers.items[config->target_buffer],
                                   .state = source->state};
    if (type->plan)
        drop_if_failed(source, type->plan(source));
    return NULL;
}

static void drain(void *context)
{
    rings_drain(((struct trace *)context)->rings, clock_now_ns());
}

static void tick(void *context)
{
    drain(context);
    trace_output_trim(&((struct trace *)context)->output);
}

static void flush(void *context)
{
    drain(context);
    trace_output_flush(&((struct trace *)context)->output);
}

static void open_rings(struct trace *trace)
{
    uint64_t bytes[RING_LANE_COUNT] = {
        [RING_LANE_TASKS] = 128 * KILOBYTE, [RING_LANE_EVENTS] = trace->event_lane_bytes};
    struct kernel_event event = kernel_event_dummy("kernel events");
    struct ring_request request = {.event = &event,
                                   .lane = RING_LANE_TASKS,
                                   .tasks = true,
                                   .consume = trace_names_follow,
                                   .context = &trace->output.names};
    trace->rings_error = rings_create(trace->target, bytes, &trace->rings)
                             ?: rings_open(trace->rings, &request, NULL);
    if (trace->rings_error)
        rings_destroy(TAKE(trace->rings));
    else
        loop_add_descriptor(trace->loop, rings_descriptor(trace->rings), drain, trace);
}

static void give_up_library(struct trace *trace, struct error *error)
{
    if (error)
        trace->library.buffer = NULL;
    notifier_warn(trace->notifier, error);
}

static void start_library(struct tracer *tracer)
{
    struct trace *trace = &tracer->trace;
    struct trace_library *library = &trace->library;
    pid_t pid = trace->target.pid == RINGS_WHOLE_MACHINE ? library->named_pid : trace->target.pid;
    if (library->buffer && pid != 0)
        give_up_library(trace,
                        trace_library_start(library, trace->loop, pid, tracer->request->command));
    if (pid != 0)
        return;
    static const char remedy[] = "markers need a target: give --pid or -- PROGRAM";
    if (library->markers)
        notifier_send(trace->notifier, NOTICE_WARNING, "track_event: %s", remedy);
    ARRAY_FOREACH(category, &library->categories)
        notifier_send(trace->notifier, NOTICE_WARNING, "`%s` is no kernel category, and %s",
                      category->name, remedy);
}

/* The library goes in first, so that the kernel's events do not show its loading. */
static struct error *start_sources(void *context)
{
    struct tracer *tracer = context;
    struct trace *trace = &tracer->trace;
    trace->target.pid = tracer->supervisor.pid ?: RINGS_WHOLE_MACHINE;
    start_library(tracer);
    open_rings(trace);
    trace_names_scan(&trace->output.names, trace->target.pid);
    DATA_SOURCES_FOREACH(each, &tracer->sources, start)
        drop_if_failed(*each, (*each)->type->start(*each));
    return NULL;
}

static struct error *launch(struct tracer *tracer)
{
    struct trace *trace = &tracer->trace;
    CLEANUP(launch_deinit) struct launch launch;
    launch_init(&launch);
    if (trace->library.buffer)
        give_up_library(trace, trace_library_prepare(&trace->library, tracer->program, &launch));
    struct child_request request = {.program = tracer->program,
                                    .arguments = tracer->request->command,
                                    .environment = launch.environment};
    TRY(supervisor_launch(&tracer->supervisor, request, start_sources, tracer));
    if (!trace->rings)
        trace_names_scan(&trace->output.names, trace->target.pid);
    return NULL;
}

static struct error *attach(struct tracer *tracer)
{
    pid_t pid = tracer->request->pid;
    int failure = pid ? supervisor_follow(&tracer->supervisor, pid) : 0;
    return failure ? error_system(failure, "cannot trace process %d", pid) : start_sources(tracer);
}

static bool cannot_write(void *context)
{
    const struct trace_output *output = context;
    return output->is_full || output->error;
}

static struct error *record(struct tracer *tracer)
{
    struct trace *trace = &tracer->trace;
    const trace_config *config = tracer->request->config;
    signal(SIGPIPE, SIG_IGN); /* `started` may write to a pipe */
    TRY(tracer->request->started(tracer->request->context));
    loop_add_timer(trace->loop, trace->drain_period_ns, tick, trace);
    uint64_t period_ms = config->file_write_period_ms ?: config->flush_period_ms ?: DEFAULT_WRITE_PERIOD_MS;
    if (trace->output.streams)
        loop_add_timer(trace->loop, MAX(period_ms, SHORTEST_WRITE_PERIOD_MS) * NS_PER_MS, flush,
                       trace);
    return supervisor_run(&tracer->supervisor, config->duration_ms * NS_PER_MS, cannot_write,
                          &trace->output);
}

static void tell_of_target(struct tracer *tracer)
{
    const struct trace *trace = &tracer->trace;
    bool has_ended = supervisor_reap(&tracer->supervisor);
    int status = tracer->supervisor.wait_status;
    const char *name = tracer->request->command[0];
    if (!has_ended)
        notifier_send(trace->notifier, NOTICE_INFORMATION, "%s runs on as process %d", name,
                      trace->target.pid);
    else if (WIFSIGNALED(status))
        notifier_send(trace->notifier, NOTICE_INFORMATION, "%s was ended by signal %d (%s)", name,
                      WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        notifier_send(trace->notifier, NOTICE_INFORMATION, "%s exited with status %d", name,
                      WEXITSTATUS(status));
}

static void tell_of_buffers(const struct trace *trace)
{
    if (trace->output.is_full) {
        notifier_send(trace->notifier, NOTICE_INFORMATION, "the trace stopped at its limit of %s",
                      units_format_size(trace->output.limit).text);
        return;
    }
    ARRAY_FOREACH(buffer, &trace->output.buffers)
        if (buffer->bytes_dropped > 0)
            notifier_send(trace->notifier, NOTICE_INFORMATION,
                          "the buffer of %s was full, so the %s %s of the trace are left out",
                          units_format_size(buffer->capacity).text,
                          buffer->keeps_oldest ? "last" : "first",
                          units_format_size(buffer->bytes_dropped).text);
}

static struct error *finish(struct tracer *tracer)
{
    struct trace *trace = &tracer->trace;
    DATA_SOURCES_CALL(&tracer->sources, set_state, true, false);
    drain(trace);
    trace->output.end_ns = clock_now_ns();
    trace_library_stop(&trace->library);
    DATA_SOURCES_CALL(&tracer->sources, flush);
    notifier_warn(trace->notifier, trace_library_finish(&trace->library, &trace->output));
    if (tracer->request->command)
        tell_of_target(tracer);
    TRY(trace_output_finish(&trace->output));
    tell_of_buffers(trace);
    return NULL;
}

static struct error *run(struct tracer *tracer)
{
    static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
    const struct trace_request *request = tracer->request;
    struct trace *trace = &tracer->trace;
    TRY(supervisor_init(&tracer->supervisor));
    trace->loop = tracer->supervisor.loop;
    TRY(trace_output_init(&trace->output, request->config, request->descriptor, request->path,
                          request->limit));
    if (request->command)
        TRY(launch_find_program(request->command[0], &tracer->program));
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        supervisor_end_at_signal(&tracer->supervisor, ending_signals[i]);
    for (size_t i = 0; i < request->config->n_data_sources; i++)
        TRY(add_source(tracer, request->config->data_sources[i]->config));
    TRY(request->command ? launch(tracer) : attach(tracer));
    TRY(record(tracer));
    return finish(tracer);
}

static void release(struct tracer *tracer)
{
    struct trace *trace = &tracer->trace;
    size_t count = tracer->sources.count;
    data_sources_stop(&tracer->sources);
    for (size_t i = 0; i < count; i++)
        perfetto_writer_deinit(&tracer->entries[i].writer);
    trace_library_deinit(&trace->library);
    rings_destroy(trace->rings);
    error_destroy(trace->rings_error);
    supervisor_deinit(&tracer->supervisor);
    trace_output_deinit(&trace->output);
    free(tracer->program);
    free(tracer);
}

struct error *trace_run(const struct trace_request *request, uint64_t *size)
{
    struct tracer *tracer = memory_allocate(sizeof *tracer);
    tracer->request = request;
    tracer->trace.notifier = request->notifier;
    tracer->trace.drain_period_ns = 100 * NS_PER_MS;
    tracer->trace.target = (struct rings_target){
        .pid = request->pid || request->command ? request->pid : RINGS_WHOLE_MACHINE,
        .from_exec = request->command != NULL,
        .follow = true};
    trace_library_init(&tracer->trace.library, request->notifier);
    struct error *error = run(tracer);
    *size = tracer->trace.output.size + tracer->trace.output.lasting.size;
    release(tracer);
    return error;
}
