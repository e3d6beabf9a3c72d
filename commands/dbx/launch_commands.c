#include "commands/dbx/launch_commands.h"

#include "commands/dbx/stops.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "commands/shell/words.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { REPLACE = O_WRONLY | O_CREAT | O_TRUNC, APPEND = O_WRONLY | O_CREAT | O_APPEND };

static const struct redirector {
    const char *text;
    struct redirection redirection;
    bool takes_errors_too;
} operators[] = {
    {"<", {STDIN_FILENO, .flags = O_RDONLY}, false},
    {">", {STDOUT_FILENO, .flags = REPLACE}, false},
    {">>", {STDOUT_FILENO, .flags = APPEND}, false},
    {"2>", {STDERR_FILENO, .flags = REPLACE}, false},
    {"2>>", {STDERR_FILENO, .flags = APPEND}, false},
    {"2>&1", {STDERR_FILENO, .source = STDOUT_FILENO}, false},
    {">&2", {STDOUT_FILENO, .source = STDERR_FILENO}, false},
    {"&>", {STDOUT_FILENO, .flags = REPLACE}, true},
};

static const struct redirection errors_to_output = {STDERR_FILENO, .source = STDOUT_FILENO};

typedef ARRAY(struct redirection) redirection_array;

static struct error *take_redirection(redirection_array *redirections,
                                      const struct invocation *call, int *index)
{
    const char *text = call->argv[*index] + (call->argv[*index][0] == '1');
    for (const struct redirector *known = operators; known < operators + COUNT_OF(operators);
         known++) {
        if (strcmp(known->text, text) != 0)
            continue;
        struct redirection redirection = known->redirection;
        if (!redirection.source) {
            if (++*index == call->argc || call->is_operator[*index])
                return error_of_kind(ERROR_USAGE, "a file name must follow %s", text);
            redirection.path = call->argv[*index];
        }
        ARRAY_PUSH(redirections, redirection);
        if (known->takes_errors_too)
            ARRAY_PUSH(redirections, errors_to_output);
        return NULL;
    }
    return error_of_kind(ERROR_USAGE,
                         "%s is not supported here; quote it to pass it to the program", text);
}

/* Changes nothing unless every argument and redirection is valid. */
static struct error *run_runargs(struct shell *shell, const struct invocation *call)
{
    AUTO_ARRAY ARRAY(char *) arguments = {0};
    AUTO_ARRAY redirection_array redirections = {0};
    for (int index = 1; index < call->argc; index++) {
        if (call->is_operator[index])
            TRY(take_redirection(&redirections, call, &index));
        else
            ARRAY_PUSH(&arguments, call->argv[index]);
    }
    ARRAY_PUSH(&arguments, NULL);
    session_set_arguments(session_of(shell), arguments.items, redirections.items,
                          redirections.count);
    return NULL;
}

char *launch_commands_describe(const struct launch *launch)
{
    int count = 0;
    while (launch->arguments[count])
        count++;
    struct buffer text = {0};
    AUTO_FREE char *arguments = words_quote(count, launch->arguments);
    buffer_format(&text, "%s%s", count ? " " : "", arguments);
    ARRAY_FOREACH(used, &launch->redirections) {
        const struct redirector *known = operators;
        while (known->redirection.descriptor != used->descriptor ||
               known->redirection.flags != used->flags)
            known++;
        AUTO_FREE char *path = used->path ? words_quote(1, &used->path) : NULL;
        buffer_format(&text, " %s%s%s", known->text, path ? " " : "", path ? path : "");
    }
    return buffer_take(&text);
}

static struct error *run_run(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    if (call->argc > 1 || call->command->data)
        TRY(run_runargs(shell, call));
    fflush(stdout); /* The program writes to the same place. */
    return stops_await(dbx, session_run(dbx->session), false);
}

static void set_variable(struct shell *shell, const char *name, const char *value)
{
    launch_set_variable(session_launch(session_of(shell)), name, value);
    shell_set_variable(shell, name, value);
}

static void show_entry(const char *entry)
{
    size_t length = strcspn(entry, "=");
    AUTO_FREE char *name = string_copy_part(entry, length);
    AUTO_FREE char *key = text_safe(name);
    result_text(key, entry + length + (entry[length] == '='));
    terminal_print(stdout, "%s\n", entry);
}

static struct error *run_setenv(struct shell *shell, const struct invocation *call)
{
    const struct launch *launch = session_launch(session_of(shell));
    if (call->argc == 1) {
        RESULT_OBJECT("environment");
        for (char **entry = launch->environment; *entry; entry++)
            show_entry(*entry);
        return NULL;
    }
    const char *first = call->argv[1], *equals = strchr(first, '=');
    if (call->argc > (equals ? 2 : 3) || equals == first || !*first)
        return command_usage_error(call->command);
    AUTO_FREE char *name = string_copy_part(first, strcspn(first, "="));
    const char *value = equals ? equals + 1 : call->argc == 3 ? call->argv[2] : "";
    set_variable(shell, name, value);
    return NULL;
}

static struct error *run_unsetenv(struct shell *shell, const struct invocation *call)
{
    for (int index = 1; index < call->argc; index++)
        set_variable(shell, call->argv[index], NULL);
    return NULL;
}

static struct error *run_cd(struct shell *shell, const struct invocation *call)
{
    const char *folder = call->argc > 1 ? call->argv[1] : getenv("HOME");
    if (call->argc > 2 || !folder)
        return command_usage_error(call->command);
    if (chdir(folder) != 0)
        return error_system(errno, "cannot enter %s", folder);
    AUTO_FREE char *here = getcwd(NULL, 0);
    set_variable(shell, "PWD", here);
    return NULL;
}

static struct error *run_pwd(UNUSED struct shell *shell, UNUSED const struct invocation *call)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    if (!here)
        return error_system(errno, "cannot tell the current folder");
    result_text("folder", here);
    terminal_print(stdout, "%s\n", here);
    return NULL;
}

static struct error *run_rundir(struct shell *shell, const struct invocation *call)
{
    const struct launch *launch = session_launch(session_of(shell));
    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 1 && !launch->directory)
        return run_pwd(shell, call);
    if (call->argc == 1) {
        result_text("folder", launch->directory);
        terminal_print(stdout, "%s\n", launch->directory);
        return NULL;
    }
    return session_set_directory(session_of(shell),
                                 strcmp(call->argv[1], "-") ? call->argv[1] : NULL);
}

static const struct command commands[] = {
    {
        .name = "run",
        .arguments = "[ARGUMENT...] [< FILE] [> FILE]",
        .summary = "Start the program, with the last arguments if none are given",
        .help =
            "The redirections are <, >, >>, 2>, 2>>, 2>&1, >&2 and &>. Wildcards are expanded.\n"
            "A process that is running already is killed first.",
        .example = "run -v input.txt > output.txt",
        .flags = COMMAND_ENDS_RUN | COMMAND_PROGRAM_WORDS,
        .run = run_run,
        .complete = completion_files,
    },
    {
        .name = "rerun",
        .arguments = "[ARGUMENT...] [< FILE] [> FILE]",
        .summary = "Start the program, with no arguments if none are given",
        .example = "rerun",
        .flags = COMMAND_ENDS_RUN | COMMAND_PROGRAM_WORDS,
        .data = "forgets the arguments",
        .run = run_run,
        .complete = completion_files,
    },
    {
        .name = "runargs",
        .arguments = "[ARGUMENT...] [< FILE] [> FILE]",
        .summary = "Set or clear the arguments for the next run",
        .example = "runargs --port 8080 < requests.txt",
        .flags = COMMAND_PROGRAM_WORDS,
        .run = run_runargs,
        .complete = completion_files,
    },
    {
        .name = "setenv",
        .synonyms = "export",
        .arguments = "[NAME [VALUE]]\nNAME=VALUE",
        .summary = "Set a variable in the environment of the next run, or list them",
        .example = "setenv LANG C",
        .flags = COMMAND_OWNS_OPERATORS,
        .run = run_setenv,
    },
    {
        .name = "unsetenv",
        .arguments = "NAME...",
        .summary = "Take variables out of the environment of the next run",
        .example = "unsetenv DISPLAY",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_unsetenv,
    },
    {
        .name = "cd",
        .arguments = "[FOLDER]",
        .summary = "Change the working folder of cdbx, and so of the next run",
        .example = "cd ../tests",
        .run = run_cd,
        .complete = completion_files,
    },
    {
        .name = "pwd",
        .summary = "Show the working folder of cdbx",
        .example = "pwd",
        .flags = COMMAND_NO_ARGUMENTS,
        .run = run_pwd,
    },
    {
        .name = "rundir",
        .arguments = "[FOLDER | -]",
        .summary = "Set or show the working folder of the next run alone",
        .help = "With -, the program starts in the folder of cdbx again.",
        .example = "rundir /srv/data",
        .run = run_rundir,
        .complete = completion_files,
    },
    {0},
};

static void set_randomization(struct dbx *dbx, const char *value)
{
    session_launch(dbx->session)->randomize = strcmp(value, "on") == 0;
}

static const struct dbx_setting settings[] = {
    {"address_randomization", "off", "on|off", "Whether addresses differ from run to run",
     set_randomization},
    {0},
};

static const struct dbx_family family = {
    .title = "Running", .order = 11, .commands = commands, .settings = settings};
DBX_FAMILY(family);
