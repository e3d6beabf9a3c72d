/* The commands that read and write files. */
#include "analyzer/export/export.h"
#include "commands/print/interpreter_state.h"
#include "common/file.h"
#include "common/text.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* If the user leaves out FILE, the next word, which is the experiment's name, would be
 * overwritten. */
static struct error *check_output_name(const char *path)
{
    if (text_ends_with(path, ".er") || text_ends_with(path, ".erg"))
        return error_format("%s is the name of an experiment or a group; name a file to write",
                            path);
    return NULL;
}

/* The command's `data` is the mode for fopen(). */
static struct error *run_redirect(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    if (call->argc != 2)
        return command_usage_error(call->command);
    const char *path = call->argv[1];
    if (!strcmp(path, "-"))
        return print_close_output(interpreter);
    TRY(check_output_name(path));
    FILE *file = fopen(path, call->command->data);
    if (!file)
        return error_system(errno, "cannot write %s", path);
    struct error *error = print_close_output(interpreter);
    interpreter->output = file;
    interpreter->output_path = string_copy(path);
    return error;
}

static struct error *run_script(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    if (call->argc != 2)
        return command_usage_error(call->command);
    interpreter->has_reported = true;
    return shell_run_file(shell, strcmp(call->argv[1], "-") ? call->argv[1] : "/dev/stdin");
}

static struct error *run_add(struct shell *shell, const struct invocation *call)
{
    const struct print_interpreter *interpreter = shell_context(shell);
    for (int i = 1; i < call->argc; i++)
        TRY(view_add_experiment(interpreter->view, call->argv[i]));
    return NULL;
}

static struct error *find_exporter(const char *name, const struct exporter **result)
{
    AUTO_ARRAY ARRAY(const char *) names = {0};
    REGISTRY_FOREACH(exporter, exporters) {
        *result = *exporter;
        if (!strcasecmp((*exporter)->name, name))
            return NULL;
        ARRAY_PUSH(&names, (*exporter)->name);
    }
    ARRAY_SORT(&names, text_compare_items);
    AUTO_BUFFER struct buffer list = {0};
    ARRAY_FOREACH(known, &names)
        buffer_format(&list, "%s%s", list.size ? ", " : "", *known);
    return error_of_kind(ERROR_USAGE, "\"%s\" is not a format to export; choose from %s", name,
                         buffer_string(&list));
}

/* `shown_path` is for messages. */
static struct error *write_file(const struct exporter *exporter, const struct view *view,
                                const char *path, const char *mode, const char *shown_path)
{
    AUTO_FCLOSE FILE *file = fopen(path, mode);
    if (!file)
        return error_system(errno, "cannot write %s", shown_path);
    TRY(exporter->write(view, file));
    return file_close_written(TAKE(file), shown_path);
}

/* A device, a pipe or a link is written in place. A regular file is replaced only once the new one
 * is complete. */
static struct error *export_file(const struct exporter *exporter, const struct view *view,
                                 const char *path)
{
    TRY(check_output_name(path));
    struct stat status;
    if (!lstat(path, &status) && !S_ISREG(status.st_mode))
        return write_file(exporter, view, path, "we", path);
    AUTO_FREE char *temporary = string_format("%s.%d.part", path, getpid());
    struct error *error = write_file(exporter, view, temporary, "wxe", path);
    if (!error && rename(temporary, path))
        error = error_system(errno, "cannot write %s", path);
    if (error)
        unlink(temporary);
    return error;
}

static struct error *run_export(struct shell *shell, const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    if (call->argc != 3)
        return command_usage_error(call->command);
    const struct exporter *exporter;
    const char *path = call->argv[2];
    interpreter->has_reported = true;
    TRY(find_exporter(call->argv[1], &exporter));
    TRY(print_update(interpreter));
    TRY(view_refresh(interpreter->view));
    print_new_warnings(interpreter);
    if (exporter->write_folder)
        return exporter->write_folder(interpreter->view, path);
    if (!strcmp(path, "-"))
        return exporter->write(interpreter->view, stdout);
    return export_file(exporter, interpreter->view, path);
}

static void complete_export(struct shell *shell, struct completion *completion)
{
    if (completion->argc > 1)
        return completion_files(shell, completion);
    REGISTRY_FOREACH(exporter, exporters)
        completion_offer(completion, (*exporter)->name);
}

const struct command print_file_commands[] = {
    {
        .name = "export",
        .arguments = "FORMAT FILE",
        .summary = "Write the selection for a browser or another tool",
        .help = "FORMAT is html, perfetto, pprof, firefox, speedscope, folded, callgrind or\n"
                "gprofng. A FILE of - is standard output.",
        .example = "export html profile.html",
        .run = run_export,
        .complete = complete_export,
    },
    {
        .name = "outfile",
        .arguments = "FILE|-",
        .summary = "Send later reports to a file, or back to standard output",
        .example = "outfile profile.txt",
        .data = "we",
        .run = run_redirect,
        .complete = completion_files,
    },
    {
        .name = "appendfile",
        .arguments = "FILE",
        .summary = "Add later reports to the end of a file",
        .example = "appendfile profile.txt",
        .data = "ae",
        .run = run_redirect,
        .complete = completion_files,
    },
    {
        .name = "script",
        .arguments = "FILE",
        .summary = "Run the commands of a file",
        .example = "script reports.txt",
        .run = run_script,
        .complete = completion_files,
    },
    {
        .name = "add_exp",
        .arguments = "EXPERIMENT...",
        .summary = "Add experiments or groups to those being summed",
        .example = "add_exp test.2.er",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_add,
        .complete = completion_files,
    },
    {0},
};
