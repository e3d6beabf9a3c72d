/* The commands that read and write files. */
#include "analyzer/export/export.h"
#include "analyzer/reports/coverage.h"
#include "commands/print/browser.h"
#include "commands/print/interpreter_state.h"
#include "commands/print/staging.h"
#include "common/file.h"
#include "common/text.h"

#include <errno.h>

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

static struct error *export_file(const struct exporter *exporter, const struct view *view,
                                 const char *path)
{
    TRY(check_output_name(path));
    CLEANUP(staging_deinit) struct staging staging = {0};
    TRY(staging_open_file(&staging, path));
    TRY(exporter->write(view, staging.file));
    return staging_commit(&staging);
}

static struct error *export_folder(const struct exporter *exporter, const struct view *view,
                                   const char *path)
{
    if (!text_ends_with(path, exporter->folder_suffix))
        return error_format("cannot export to %s: %s needs a name that ends in %s", path,
                            exporter->name, exporter->folder_suffix);
    CLEANUP(staging_deinit) struct staging staging = {0};
    TRY(staging_open_folder(&staging, path));
    TRY(error_prefix(exporter->write_folder(view, staging.temporary), "cannot export to %s", path));
    return staging_commit(&staging);
}

static struct error *warn_of_missing_stacks(const struct view *view)
{
    AUTO_REPORT struct report report = {0};
    TRY(coverage_check(view, &report));
    ARRAY_FOREACH(warning, &report.warnings)
        print_sentence(terminal_warning, *warning);
    return NULL;
}

/* An exporter may need a descriptor, which the debugger's `stdout` lacks. */
static struct error *export_to_screen(const struct exporter *exporter, const struct view *view)
{
    char chunk[BUFSIZ];
    if (fileno(stdout) >= 0)
        return exporter->write(view, stdout);
    CLEANUP(file_cleanup) FILE *spool = tmpfile();
    if (!spool)
        return error_system(errno, "cannot keep the export in a temporary file");
    TRY(exporter->write(view, spool));
    if (fflush(spool) != 0)
        return error_system(errno, "cannot keep the export in a temporary file");
    rewind(spool);
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, spool)) > 0;)
        fwrite(chunk, 1, size, stdout);
    return NULL;
}

static struct error *export(struct print_interpreter *interpreter, const char *format,
                            const char *path)
{
    const struct exporter *exporter;
    interpreter->has_reported = true;
    TRY(find_exporter(format, &exporter));
    TRY(print_update(interpreter));
    TRY(view_refresh(interpreter->view));
    print_new_warnings(interpreter);
    TRY(warn_of_missing_stacks(interpreter->view));
    if (exporter->write_folder)
        return export_folder(exporter, interpreter->view, path);
    if (!strcmp(path, "-"))
        return export_to_screen(exporter, interpreter->view);
    return export_file(exporter, interpreter->view, path);
}

static struct error *run_export(struct shell *shell, const struct invocation *call)
{
    if (call->argc != 3)
        return command_usage_error(call->command);
    return export(shell_context(shell), call->argv[1], call->argv[2]);
}

/* The page goes in the current folder, since a confined browser may not read the temporary one. */
static struct error *run_open(struct shell *shell, UNUSED const struct invocation *call)
{
    struct print_interpreter *interpreter = shell_context(shell);
    TRY(print_update(interpreter));
    AUTO_FREE char *input =
        string_copy(analysis_catalog(interpreter->view->analysis)->inputs.items[0]);
    while (text_ends_with(input, "/"))
        input[strlen(input) - 1] = '\0';
    AUTO_FREE char *path = string_format("%s.html", basename(input));
    TRY(export(interpreter, "html", path));
    TRY(browser_open(path));
    AUTO_FREE char *note = string_format("opened %s", path);
    print_sentence(terminal_note, note);
    return NULL;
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
        .name = "open",
        .summary = "Write the HTML page and open it in your browser",
        .help = "The page for test.1.er is test.1.er.html, in the current folder. $BROWSER\n"
                "names the browser; without it, xdg-open chooses.",
        .example = "open",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_open,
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
