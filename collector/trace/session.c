#include "collector/trace/session.h"

#include "collector/sources/supervisor.h"
#include "collector/trace/source.h"
#include "common/clock.h"
#include "common/file.h"
#include "common/os/child.h"
#include "common/units.h"
#include "debugger/process/launch.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_WRITE_PERIOD_MS = 5000, SHORTEST_WRITE_PERIOD_MS = 100, MOST_SOURCES = 64 };

static const struct trace_source_kind *const kinds[] = {
    &trace_ftrace_source, &trace_process_stats_source, &trace_system_stats_source,
    &trace_perf_source,   &trace_heap_source,          &trace_track_event_source,
};

struct running_source {
    const struct trace_source_kind *kind;
    struct trace_source source;
    bool has_failed;
};

struct session {
    const struct trace_request *request;
    struct trace trace;
    struct running_source sources[MOST_SOURCES];
    size_t source_count;
    char *program;
    int target_descriptor;
    bool is_over;
};

#define FOREACH_SOURCE(each, session)                                                              \
    for (struct running_source *each = (session)->sources;                                         \
         each < (session)->sources + (session)->source_count; each++)

const char *trace_source_name(size_t index)
{
    return index < COUNT_OF(kinds) ? kinds[index]->name : NULL;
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

static void note_failure(struct session *session, struct running_source *running,
                         struct error *error)
{
    running->has_failed |= error != NULL;
    notifier_warn(session->trace.notifier, error_prefix(error, "%s", running->kind->name));
}

static struct error *add_source(struct session *session, const trace_source_config *config)
{
    struct trace *trace = &session->trace;
    if (!config || !config->name)
        return error_format("each of the data_sources needs a config with a name");
    const struct trace_source_kind *kind = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(config->name, kinds[i]->name) == 0)
            kind = kinds[i];
    if (!kind && strcmp(config->name, "linux.system_info") != 0) /* every trace has that */
        notifier_send(trace->notifier, NOTICE_WARNING,
                      "the data source %s means nothing here and is ignored", config->name);
    if (!kind)
        return NULL;
    if (config->target_buffer >= trace->output.buffers.count)
        return error_format("%s has target_buffer %u, but the buffers are numbered 0 to %zu",
                            config->name, config->target_buffer, trace->output.buffers.count - 1);
    if (session->source_count == MOST_SOURCES)
        return error_format("a configuration may have at most %d data sources", MOST_SOURCES);
    struct running_source *running = &session->sources[session->source_count++];
    running->kind = kind;
    running->source = (struct trace_source){
        .trace = trace, .config = config, .state = memory_allocate(kind->state_size + 1)};
    trace_lane_init(&running->source.lane, &trace->output, config->target_buffer);
    if (kind->plan)
        note_failure(session, running, kind->plan(&running->source));
    return NULL;
}

static struct error *plan_sources(struct session *session)
{
    const trace_config *config = session->request->config;
    for (size_t i = 0; i < config->n_data_sources; i++)
        TRY(add_source(session, config->data_sources[i]->config));
    return NULL;
}

static void end(void *context)
{
    ((struct session *)context)->is_over = true;
}

static void end_by_signal(void *context, const struct signalfd_siginfo *signal UNUSED)
{
    end(context);
}

static void drain(void *context)
{
    struct trace *trace = context;
    if (trace->rings)
        rings_drain(trace->rings);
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
    struct kernel_event event = kernel_event_software("kernel events", PERF_COUNT_SW_DUMMY);
    event.exclude_kernel = true;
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

static void start_library(struct session *session)
{
    struct trace *trace = &session->trace;
    struct trace_library *library = &trace->library;
    pid_t pid = trace->target.pid == RINGS_WHOLE_MACHINE ? library->named_pid : trace->target.pid;
    if (library->buffer && pid != 0) {
        give_up_library(trace,
                        trace_library_start(library, trace->loop, pid, session->request->command));
        return;
    }
    if (pid != 0)
        return;
    static const char remedy[] = "markers need a target: give --pid or -- PROGRAM";
    if (library->markers)
        notifier_send(trace->notifier, NOTICE_WARNING, "track_event: %s", remedy);
    ARRAY_FOREACH(category, &library->categories)
        notifier_send(trace->notifier, NOTICE_WARNING, "`%s` is no kernel category, and %s",
                      category->name, remedy);
}

/* The library goes in first, so that the kernel's events do not show that. */
static struct error *start_sources(struct session *session)
{
    struct trace *trace = &session->trace;
    if (trace->target.pid != RINGS_WHOLE_MACHINE) {
        session->target_descriptor = pidfd_open(trace->target.pid, 0);
        if (session->target_descriptor < 0)
            return error_system(errno, "cannot trace process %d", trace->target.pid);
        loop_add_descriptor(trace->loop, session->target_descriptor, end, session);
    }
    start_library(session);
    open_rings(trace);
    trace_names_scan(&trace->output.names, trace->target.pid);
    FOREACH_SOURCE(each, session)
        if (each->kind->start && !each->has_failed)
            note_failure(session, each, each->kind->start(&each->source));
    return NULL;
}

static struct error *launch(struct session *session)
{
    struct trace *trace = &session->trace;
    CLEANUP(launch_deinit) struct launch launch;
    launch_init(&launch);
    if (trace->library.buffer)
        give_up_library(trace, trace_library_prepare(&trace->library, session->program, &launch));
    struct child child;
    TRY(child_fork(&(struct child_request){.program = session->program,
                                           .arguments = session->request->command,
                                           .environment = launch.environment,
                                           .loop = trace->loop},
                   &child));
    trace->target.pid = child.pid;
    struct error *error = start_sources(session);
    if (error)
        child_abandon(&child);
    TRY(error ?: child_release(&child));
    if (!trace->rings)
        trace_names_scan(&trace->output.names, child.pid);
    return NULL;
}

static struct error *record(struct session *session)
{
    struct trace *trace = &session->trace;
    const trace_config *config = session->request->config;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    TRY(session->request->started(session->request->context));
    loop_add_timer(trace->loop, trace->drain_period_ns, tick, trace);
    if (config->duration_ms)
        loop_add_timer(trace->loop, config->duration_ms * NS_PER_MS, end, session);
    uint64_t period_ms = config->file_write_period_ms ?: config->flush_period_ms ?: DEFAULT_WRITE_PERIOD_MS;
    if (trace->output.streams)
        loop_add_timer(trace->loop, MAX(period_ms, SHORTEST_WRITE_PERIOD_MS) * NS_PER_MS, flush,
                       trace);
    while (!session->is_over && !trace->output.is_full && !trace->output.error)
        TRY(loop_run_once(trace->loop, -1));
    return NULL;
}

static void report_target(const struct session *session)
{
    const struct trace *trace = &session->trace;
    int status;
    pid_t ended = waitpid(trace->target.pid, &status, WNOHANG);
    const char *name = session->request->command[0];
    if (ended == 0)
        notifier_send(trace->notifier, NOTICE_INFORMATION, "%s runs on as process %d", name,
                      trace->target.pid);
    else if (ended > 0 && WIFSIGNALED(status))
        notifier_send(trace->notifier, NOTICE_INFORMATION, "%s was ended by signal %d (%s)", name,
                      WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (ended > 0 && WEXITSTATUS(status) != 0)
        notifier_send(trace->notifier, NOTICE_INFORMATION, "%s exited with status %d", name,
                      WEXITSTATUS(status));
}

static void report_buffers(const struct trace *trace)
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

static struct error *finish(struct session *session)
{
    struct trace *trace = &session->trace;
    FOREACH_SOURCE(each, session)
        if (each->kind->stop && !each->has_failed)
            each->kind->stop(&each->source);
    drain(trace);
    trace->output.end_ns = clock_now_ns();
    trace_library_stop(&trace->library);
    FOREACH_SOURCE(each, session)
        if (each->kind->finish && !each->has_failed)
            note_failure(session, each, each->kind->finish(&each->source));
    notifier_warn(trace->notifier, trace_library_finish(&trace->library, &trace->output));
    if (session->request->command)
        report_target(session);
    TRY(trace_output_finish(&trace->output));
    report_buffers(trace);
    return NULL;
}

static struct error *run(struct session *session)
{
    static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
    const struct trace_request *request = session->request;
    struct trace *trace = &session->trace;
    TRY(trace_output_init(&trace->output, request->config, request->descriptor, request->path,
                          request->limit));
    if (request->command)
        TRY(launch_find_program(request->command[0], &session->program));
    TRY(loop_create(&trace->loop));
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        if (ending_signals[i] != SIGHUP || supervisor_heeds_hangup())
            loop_add_signal(trace->loop, ending_signals[i], end_by_signal, session);
    TRY(plan_sources(session));
    TRY(request->command ? launch(session) : start_sources(session));
    TRY(record(session));
    return finish(session);
}

static void release(struct session *session)
{
    struct trace *trace = &session->trace;
    FOREACH_SOURCE(each, session) {
        if (each->kind->release)
            each->kind->release(&each->source);
        perfetto_writer_deinit(&each->source.lane.writer);
        free(each->source.state);
    }
    trace_library_deinit(&trace->library);
    rings_destroy(trace->rings);
    error_destroy(trace->rings_error);
    if (trace->loop)
        loop_destroy(trace->loop);
    trace_output_deinit(&trace->output);
    descriptor_cleanup(&session->target_descriptor);
    free(session->program);
    free(session);
}

struct error *trace_run(const struct trace_request *request, uint64_t *size)
{
    struct session *session = memory_allocate(sizeof *session);
    session->request = request;
    session->target_descriptor = -1;
    session->trace.notifier = request->notifier;
    session->trace.drain_period_ns = 100 * NS_PER_MS;
    session->trace.target = (struct rings_target){
        .pid = request->pid || request->command ? request->pid : RINGS_WHOLE_MACHINE,
        .from_exec = request->command != NULL,
        .follow = true};
    trace_library_init(&session->trace.library, request->notifier);
    struct error *error = run(session);
    *size = session->trace.output.size + session->trace.output.lasting.size;
    release(session);
    return error;
}
