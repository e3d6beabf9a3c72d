/* cdbx-trace: Perfetto's command line, with no daemon. */
#include "collector/trace/state.h"
#include "collector/trace/trace.h"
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

struct trace_command {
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
    const struct trace_command *command = context;
    if (command->channel)
        background_send(command->channel, kind, text);
    else if (kind == NOTICE_WARNING)
        terminal_warning("%s", text);
    else if (kind == NOTICE_INFORMATION || isatty(STDERR_FILENO))
        terminal_note("%s", text);
}

/* What a launched program prints then goes to standard error, and not into the trace. */
static struct error *take_standard_output(struct trace_command *command)
{
    if (isatty(STDOUT_FILENO))
        return error_format("a trace is binary; send standard output to a file or a pipe");
    command->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (command->descriptor < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return error_system(errno, "cannot write to standard output");
    return NULL;
}

/* A file that exists keeps its contents until the trace has started. */
static struct error *open_output(struct trace_command *command)
{
    const char *name = command->arguments.output ?: command->config->output_path;
    if (command->arguments.dropbox_tag)
        TRY(trace_dropbox_path(command->arguments.dropbox_tag, &command->path));
    else if (!name)
        return error_format("say where the trace goes, with -o FILE or --dropbox TAG; "
                            "`cdbx-trace --help` lists the options");
    else if (strcmp(name, "-") == 0)
        return take_standard_output(command);
    else
        command->path = string_copy(name);
    command->descriptor = open(command->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    command->is_new_file = command->descriptor >= 0;
    if (!command->is_new_file && errno == EEXIST && !command->arguments.keeps_old_file)
        command->descriptor = open(command->path, O_WRONLY | O_CLOEXEC);
    return command->descriptor < 0 ? error_system(errno, "cannot write %s", command->path) : NULL;
}

static struct error *on_started(void *context)
{
    struct trace_command *command = context;
    struct stat status;
    if (command->path && fstat(command->descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        ftruncate(command->descriptor, 0) != 0)
        return error_system(errno, "cannot write %s", command->path);
    command->has_started = true;
    if (command->arguments.dropbox_tag)
        notifier_send(&command->notifier, NOTICE_INFORMATION, "the trace is filed as %s",
                      command->path);
    if (command->channel)
        background_send(TAKE(command->channel), BACKGROUND_STARTED, "");
    else if (!command->arguments.command)
        notifier_send(&command->notifier, NOTICE_PROGRESS, "tracing; Ctrl-C ends the trace");
    return NULL;
}

static struct error *record(struct trace_command *command)
{
    const struct trace_arguments *arguments = &command->arguments;
    bool has_quota = arguments->dropbox_tag && !arguments->has_no_guardrails;
    struct trace_request request = {.config = command->config,
                                    .pid = (pid_t)arguments->pid,
                                    .command = arguments->command,
                                    .limit = UINT64_MAX,
                                    .notifier = &command->notifier,
                                    .started = on_started,
                                    .context = command};
    if (has_quota)
        TRY(trace_dropbox_allowance(&request.limit));
    TRY(open_output(command));
    request.descriptor = command->descriptor;
    request.path = command->path ?: "standard output";
    CLEANUP(trace_registration_deinit) struct trace_registration entry;
    TRY(trace_registration_init(&entry, command->config));
    uint64_t size;
    TRY(trace_run(&request, &size));
    notifier_send(&command->notifier, NOTICE_PROGRESS,
                  "wrote %s to %s; https://ui.perfetto.dev opens it", units_format_size(size).text,
                  request.path);
    return has_quota ? trace_dropbox_charge(size) : NULL;
}

static struct error *configure_and_record(struct trace_command *command)
{
    const struct trace_arguments *arguments = &command->arguments;
    if (arguments->names_app)
        notifier_send(
            &command->notifier, NOTICE_WARNING,
            "--app means nothing here and is ignored; for a program's markers, name their "
            "categories and give --pid or -- PROGRAM");
    if (arguments->config_path)
        TRY(trace_config_read(arguments->config_path, arguments->is_text, &command->notifier,
                              &command->config));
    else
        command->config = trace_config_from_light(&arguments->light);
    if (arguments->in_background)
        TRY(background_enter(&command->notifier, &command->channel));
    if (arguments->in_background && !command->channel)
        return NULL;
    struct error *error = record(command);
    if (command->is_new_file && !command->has_started)
        unlink(command->path);
    if (error && command->channel)
        background_send(TAKE(command->channel), BACKGROUND_FAILED, error->message);
    return error;
}

static struct error *act(struct trace_command *command)
{
    switch (command->arguments.action) {
    case TRACE_QUERY:
        trace_print_query();
        return NULL;
    case TRACE_QUERY_RAW:
        trace_print_raw_query();
        return NULL;
    case TRACE_RESET_GUARDRAILS:
        return trace_dropbox_reset();
    default:
        return configure_and_record(command);
    }
}

int main(int argc, char **argv)
{
    struct options options = {.program = "cdbx-trace", .usage = trace_usage};
    struct trace_command command = {.notifier = {deliver, &command}, .descriptor = -1};
    bool failed = terminal_error(options_init(&options)
                                      ?: trace_arguments_parse(&command.arguments, &options, argc, argv)
                                      ?: act(&command));
    descriptor_cleanup(&command.descriptor);
    free(command.path);
    trace_config_destroy(command.config);
    ARRAY_DEINIT(&command.arguments.words);
    options_deinit(&options);
    return terminal_finish(failed ? EXIT_FAILURE : EXIT_SUCCESS);
}
