/* cdbx-trace: Perfetto's command line, with no daemon. */
#include "collector/trace/session.h"
#include "collector/trace/state.h"
#include "commands/shell/terminal.h"
#include "commands/trace/arguments.h"
#include "commands/trace/background.h"
#include "commands/trace/query.h"
#include "common/file.h"
#include "common/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct job {
    struct trace_arguments arguments;
    trace_config *config;
    struct notifier notifier;
    FILE *channel; /* in the background, until the trace has started */
    char *path;    /* NULL for standard output */
    int descriptor;
    bool is_new_file, has_started;
};

static void deliver(void *context, enum notice_kind kind, const char *text)
{
    const struct job *job = context;
    if (job->channel)
        background_notify(job->channel, kind, text);
    else if (kind == NOTICE_WARNING)
        terminal_warning("%s", text);
    else if (kind == NOTICE_INFORMATION || isatty(STDERR_FILENO))
        terminal_note("%s", text);
}

/* What a launched program prints then goes to standard error, and not into the trace. */
static struct error *take_standard_output(struct job *job)
{
    if (isatty(STDOUT_FILENO))
        return error_format("a trace is binary; send standard output to a file or a pipe");
    job->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (job->descriptor < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_system(errno, "cannot write to standard output");
    return NULL;
}

/* A file that exists keeps its contents until the trace has started. */
static struct error *open_output(struct job *job)
{
    const char *name = job->arguments.output ?: job->config->output_path;
    if (job->arguments.dropbox_tag)
        TRY(trace_dropbox_path(job->arguments.dropbox_tag, &job->path));
    else if (!name)
        return error_format("say where the trace goes, with -o FILE or --dropbox TAG; "
                            "`cdbx-trace --help` lists the options");
    else if (strcmp(name, "-") == 0)
        return take_standard_output(job);
    else
        job->path = string_copy(name);
    job->descriptor = open(job->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    job->is_new_file = job->descriptor >= 0;
    if (!job->is_new_file && errno == EEXIST && !job->arguments.keeps_old_file)
        job->descriptor = open(job->path, O_WRONLY | O_CLOEXEC);
    return job->descriptor < 0 ? error_system(errno, "cannot write %s", job->path) : NULL;
}

static struct error *on_started(void *context)
{
    struct job *job = context;
    struct stat status;
    if (job->path && fstat(job->descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        ftruncate(job->descriptor, 0) != 0)
        return error_system(errno, "cannot write %s", job->path);
    job->has_started = true;
    if (job->arguments.dropbox_tag)
        notifier_send(&job->notifier, NOTICE_INFORMATION, "the trace is filed as %s", job->path);
    if (job->channel)
        background_succeed(TAKE(job->channel));
    else if (!job->arguments.command)
        notifier_send(&job->notifier, NOTICE_PROGRESS, "tracing; Ctrl-C ends the trace");
    return NULL;
}

static struct error *record(struct job *job)
{
    const struct trace_arguments *arguments = &job->arguments;
    bool is_guarded = arguments->dropbox_tag && !arguments->has_no_guardrails;
    struct trace_request request = {.config = job->config,
                                    .pid = (pid_t)arguments->pid,
                                    .command = arguments->command,
                                    .limit = UINT64_MAX,
                                    .notifier = &job->notifier,
                                    .started = on_started,
                                    .context = job};
    if (is_guarded)
        TRY(trace_dropbox_allowance(&request.limit));
    TRY(open_output(job));
    request.descriptor = job->descriptor;
    request.path = job->path ?: "standard output";
    CLEANUP(trace_entry_deinit) struct trace_entry entry;
    TRY(trace_entry_init(&entry, job->config));
    uint64_t size;
    TRY(trace_run(&request, &size));
    notifier_send(&job->notifier, NOTICE_PROGRESS,
                  "wrote %s to %s; https://ui.perfetto.dev opens it", units_format_size(size).text,
                  request.path);
    return is_guarded ? trace_dropbox_charge(size) : NULL;
}

static struct error *configure_and_record(struct job *job)
{
    const struct trace_arguments *arguments = &job->arguments;
    if (arguments->names_app)
        notifier_send(
            &job->notifier, NOTICE_WARNING,
            "--app means nothing here and is ignored; for a program's markers, name their "
            "categories and give --pid or -- PROGRAM");
    if (arguments->config_path)
        TRY(trace_config_read(arguments->config_path, arguments->is_text, &job->notifier,
                              &job->config));
    else
        job->config = trace_config_from_light(&arguments->light);
    if (arguments->in_background)
        TRY(background_enter(&job->notifier, &job->channel));
    if (arguments->in_background && !job->channel)
        return NULL;
    struct error *error = record(job);
    if (job->is_new_file && !job->has_started)
        unlink(job->path);
    if (error && job->channel)
        background_fail(TAKE(job->channel), error->message);
    return error;
}

static struct error *act(struct job *job)
{
    switch (job->arguments.action) {
    case TRACE_QUERY:
        trace_print_query();
        return NULL;
    case TRACE_QUERY_RAW:
        trace_print_raw_query();
        return NULL;
    case TRACE_RESET_GUARDRAILS:
        return trace_dropbox_reset();
    default:
        return configure_and_record(job);
    }
}

int main(int argc, char **argv)
{
    struct options options = {.program = "cdbx-trace", .usage = trace_usage};
    struct job job = {.notifier = {deliver, &job}, .descriptor = -1};
    bool failed = terminal_report(options_init(&options)
                                      ?: trace_arguments_parse(&job.arguments, &options, argc, argv)
                                      ?: act(&job));
    descriptor_cleanup(&job.descriptor);
    free(job.path);
    trace_config_destroy(job.config);
    ARRAY_DEINIT(&job.arguments.words);
    options_deinit(&options);
    return terminal_finish(failed ? EXIT_FAILURE : EXIT_SUCCESS);
}
