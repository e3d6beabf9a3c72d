/* The commands that belong to the language itself. */
#include "commands/shell/results.h"
#include "commands/shell/shell_state.h"
#include "commands/shell/terminal.h"
#include "common/units.h"

enum { HIGHEST_STATUS = 255 };

static struct error *run_echo(UNUSED struct shell *shell, const struct invocation *call)
{
    if (syntax_is_escaped_message(call->text)) {
        AUTO_FREE char *message = words_unescape(call->text);

        /* Only escapes that the user has spelled out may reach a terminal as they are. */
        if (strstr(call->text, "\\033") || strstr(call->text, "\\e"))
            fputs(message, stdout);
        else
            terminal_print(stdout, "%s", message);
        return NULL;
    }

    bool ends_line = call->argc == 1 || strcmp(call->argv[1], "-n") != 0;
    int first = ends_line ? 1 : 2;
    AUTO_FREE char *text = words_join(call->argc - first, call->argv + first);

    terminal_print(stdout, "%s%s", text, ends_line ? "\n" : "");
    return NULL;
}

static struct error *run_quit(struct shell *shell, const struct invocation *call)
{
    uint64_t status = 0;

    if (call->argc > 2)
        return command_usage_error(call->command);
    if (call->argc == 2)
        TRY(error_prefix(units_parse_count(call->argv[1], 0, HIGHEST_STATUS, &status), "quit"));
    shell_quit(shell, call->argc == 2 ? (int)status : SHELL_USUAL_STATUS);
    return NULL;
}

const struct command builtin_commands[] = {
    {
        .name = "echo",
        .arguments = "[-n] [WORD...]",
        .summary = "Print words",
        .help =
            "-n leaves out the newline. Text with an unquoted \\n is read as by gdb: C's escapes\n"
            "apply, nothing else is special but ;, and no newline is added.",
        .example = "echo \"home is $HOME\"",
        .flags = COMMAND_REDIRECTS | COMMAND_MESSAGE,
        .run = run_echo,
    },
    {
        .name = "quit",
        .synonyms = "exit q",
        .arguments = "[STATUS]",
        .summary = "Leave the program",
        .example = "quit",
        .flags = COMMAND_ENDS_RUN,
        .run = run_quit,
    },
    {0},
};

static void print_alias(const struct shell_definition *alias)
{
    AUTO_FREE char *value = words_quote(1, &alias->value);
    RESULT_ITEM("aliases");
    result_text("name", alias->name);
    result_text("value", alias->value);

    terminal_print(stdout, "alias %s=%s\n", alias->name, value);
}

static struct error *find_alias(const struct shell *shell, const char *name,
                                struct shell_definition **alias)
{
    HASH_FIND_STR(shell->aliases, name, *alias);
    return *alias ? NULL
                  : error_of_kind(ERROR_NOT_FOUND, "no alias is named \"%s\"; \"alias\" lists them",
                                  name);
}

/* Takes NAME=TEXT, NAME = TEXT and NAME TEXT. gdb's -a and --, before the name, change nothing. */
static struct error *define_alias(struct shell *shell, const struct invocation *call)
{
    int first = 1;

    while (first + 1 < call->argc &&
           (strcmp(call->argv[first], "-a") == 0 || strcmp(call->argv[first], "--") == 0))
        first++;

    AUTO_FREE char *whole = words_join(call->argc - first, call->argv + first);
    size_t length = strcspn(whole, "= ");
    AUTO_FREE char *name = string_copy_part(whole, length);
    const char *value = whole + length + strspn(whole + length, "= ");

    if (length == 0 || syntax_name_length(name) != length)
        return error_of_kind(ERROR_USAGE,
                             "\"%s\" cannot name an alias; use letters, digits, _ and -", name);
    if (*value == '\0')
        return error_of_kind(ERROR_USAGE, "the alias has no text; \"unalias %s\" removes one",
                             name);
    definition_set(&shell->aliases, name, value);
    return NULL;
}

static struct error *run_alias(struct shell *shell, const struct invocation *call)
{
    struct shell_definition *alias;

    if (call->argc == 1) {
        result_list("aliases");
        for (alias = shell->aliases; alias; alias = alias->hh.next)
            print_alias(alias);
        return NULL;
    }
    if (call->argc > 2 || strchr(call->argv[1], '='))
        return define_alias(shell, call);
    TRY(find_alias(shell, call->argv[1], &alias));
    print_alias(alias);
    return NULL;
}

static struct error *run_unalias(struct shell *shell, const struct invocation *call)
{
    struct shell_definition *alias;

    for (int i = 1; i < call->argc; i++)
        TRY(find_alias(shell, call->argv[i], &alias));
    for (int i = 1; i < call->argc; i++)
        definition_set(&shell->aliases, call->argv[i], NULL);
    return NULL;
}

static void complete_alias(struct shell *shell, struct completion *completion)
{
    for (const struct shell_definition *alias = shell->aliases; alias; alias = alias->hh.next)
        completion_offer(completion, alias->name);
}

const struct command alias_commands[] = {
    {
        .name = "alias",
        .synonyms = "dalias",
        .arguments = "NAME=TEXT\n[NAME]",
        .summary = "Define or show a word that stands for the start of a command",
        .help = "What follows the alias is appended to its text. Quote text that holds ; or $.",
        .example = "alias hot='analyze -last functions'",
        .flags = COMMAND_OWNS_OPERATORS | COMMAND_FOR_SYSTEM,
        .run = run_alias,
        .complete = complete_alias,
    },
    {
        .name = "unalias",
        .arguments = "NAME...",
        .summary = "Remove aliases",
        .example = "unalias hot",
        .flags = COMMAND_NEEDS_ARGUMENTS,
        .run = run_unalias,
        .complete = complete_alias,
    },
    {0},
};
