/* Commands about cdbx itself: its settings, its scripts and the system's shell. */
#include "commands/dbx/dbx.h"
#include "commands/shell/results.h"
#include "commands/shell/system_shell.h"
#include "commands/shell/terminal.h"
#include "common/os/signal_names.h"
#include "common/suggestion.h"
#include "common/text.h"
#include "common/units.h"

#include <sys/wait.h>
#include <unistd.h>

static struct setting_value *find_setting(const struct dbx *dbx, struct suggestion *name)
{
    ARRAY_FOREACH(setting, &dbx->settings) {
        if (strcmp(setting->description->name, name->typed) == 0)
            return setting;
        suggestion_consider(name, setting->description->name);
    }
    return NULL;
}

/* Prints a line that can be read back as a command. */
static void print_setting(const struct setting_value *setting)
{
    RESULT_ITEM("settings");
    result_text("name", setting->description->name);
    result_text("value", setting->text);
    result_text("choices", setting->description->choices);
    result_text("summary", setting->description->summary);
    printf("dbxenv %-26s %-8s # %s (%s)\n", setting->description->name, setting->text,
           setting->description->summary, setting->description->choices ?: "a number");
}

/* Gives the value in the spelling that readers of the setting compare with. */
static struct error *parse_value(const struct dbx_setting *setting, const char *typed, char **value)
{
    if (!setting->choices ||
        (text_ends_with(setting->choices, "NUMBER") && text_is_number(typed))) {
        uint64_t number;

        TRY(error_prefix(units_parse_count(typed, 0, INT_MAX, &number), "%s", setting->name));
        *value = string_format("%d", (int)number);
        return NULL;
    }

    AUTO_FREE char *choices = string_copy(setting->choices);
    for (char *rest = choices; rest;) {
        const char *choice = strsep(&rest, "|");

        if (strcasecmp(choice, typed) == 0 && strcmp(choice, "NUMBER") != 0) {
            *value = string_copy(choice);
            return NULL;
        }
    }
    return error_of_kind(ERROR_USAGE, "%s cannot be \"%s\"; it takes %s", setting->name, typed,
                         setting->choices);
}

static struct error *change_setting(struct dbx *dbx, struct setting_value *setting,
                                    const char *typed)
{
    char *text = NULL;

    TRY(parse_value(setting->description, typed, &text));
    free(setting->text);
    setting->text = text;
    if (setting->description->changed)
        setting->description->changed(dbx, text);
    return NULL;
}

static struct error *run_dbxenv(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);

    if (call->argc == 1) {
        ARRAY_FOREACH(setting, &dbx->settings)
            print_setting(setting);
        return NULL;
    }
    if (call->argc > 3)
        return command_usage_error(call->command);

    struct suggestion name = {.typed = call->argv[1]};
    struct setting_value *setting = find_setting(dbx, &name);
    if (setting && call->argc == 3)
        return change_setting(dbx, setting, call->argv[2]);
    if (setting)
        print_setting(setting);
    else if (name.best)
        return error_of_kind(ERROR_NOT_FOUND, "no setting is named \"%s\"; did you mean \"%s\"?",
                             name.typed, name.best);
    else if (call->argc == 2)
        return error_of_kind(ERROR_NOT_FOUND, "no setting is named \"%s\"; \"dbxenv\" lists them",
                             name.typed);
    else /* Start-up files written for dbx set many variables that mean nothing here. */
        terminal_warning("ignoring the unknown setting \"%s\"; \"dbxenv\" lists the settings",
                         name.typed);
    return NULL;
}

static void complete_dbxenv(struct shell *shell, struct completion *completion)
{
    ARRAY_FOREACH(each, &dbx_of(shell)->settings) {
        const struct dbx_setting *setting = each->description;

        if (completion->argc == 1)
            completion_offer(completion, setting->name);
        else if (completion->argc == 2 && setting->choices &&
                 strcmp(setting->name, completion->argv[1]) == 0)
            completion_offer_words(completion, setting->choices);
    }
}

static struct error *run_source(struct shell *shell, const struct invocation *call)
{
    RESULT_COMMANDS(RESULT_AS_EVENTS);
    return call->argc == 2 ? shell_run_file(shell, call->argv[1])
                           : command_usage_error(call->command);
}

static struct error *run_sh(struct shell *shell, const struct invocation *call)
{
    int status = 0;

    TRY(system_shell_run(shell, *call->text ? call->text : NULL, STDIN_FILENO, &status));
    if (WIFSIGNALED(status))
        return error_format("sh: the command was ended by signal %s",
                            signals_name(WTERMSIG(status)).text);
    if (WEXITSTATUS(status) != 0 && *call->text)
        return error_format("sh: the command ended with status %d", WEXITSTATUS(status));
    return NULL;
}

static const struct command commands[] = {
    {
        .name = "dbxenv",
        .arguments = "[NAME [VALUE]]",
        .summary = "Show or change the debugger's settings",
        .example = "dbxenv output_base 16",
        .run = run_dbxenv,
        .complete = complete_dbxenv,
    },
    {
        .name = "source",
        .synonyms = ".",
        .arguments = "FILE",
        .summary = "Run the commands in a file",
        .example = "source breakpoints.dbx",
        .run = run_source,
        .complete = completion_files,
    },
    {
        .name = "sh",
        .synonyms = "shell !",
        .arguments = "[COMMAND]",
        .summary = "Run a command of the system's shell, or start that shell",
        .help = "The command ends at an unquoted ; and sees variables such as $pid.",
        .example = "sh grep VmRSS /proc/$pid/status",
        .flags = COMMAND_OWNS_OPERATORS | COMMAND_FOR_SYSTEM,
        .run = run_sh,
        .complete = completion_files,
    },
    {0},
};

static const struct dbx_family family = {
    .title = SHELL_LANGUAGE_TITLE, .order = 90, .commands = commands};
DBX_FAMILY(family);
