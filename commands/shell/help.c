/* The `help` command, made from the command tables. */

#include "commands/shell/results.h"
#include "commands/shell/shell_state.h"
#include "commands/shell/terminal.h"

/* Prints each line of `text` after `lead` and `name`. */
static void print_lines(const char *lead, const char *name, const char *text)
{
    do {
        int length = (int)strcspn(text, "\n");

        terminal_print(stdout, "%s%s%s%.*s\n", length || *name ? lead : "", name,
                       *name && length ? " " : "", length, text);
        text += length + (text[length] == '\n');
    } while (*text);
}

static char *further_lines(const struct command *command)
{
    struct buffer lines = {0};

    buffer_format(&lines, "%s", command->help ?: "");
    if (command->add_help)
        command->add_help(&lines);
    return buffer_take(&lines);
}

static void name_parts(const char *list, const char *text, const char *separator)
{
    AUTO_FREE char *copy = string_copy(text);

    result_list(list);
    for (char *rest = copy; rest;)
        result_text(list, strsep(&rest, separator));
}

static void name_command(const struct command *command, const char *help)
{
    RESULT_ITEM("commands");
    result_text("name", command->name);
    result_text("summary", command->summary);
    name_parts("synonyms", command->synonyms, " ");
    name_parts("forms", command->arguments, "\n");
    result_text("help", help);
    result_text("example", help ? command->example : NULL);
}

static void describe(const struct command *command)
{
    AUTO_FREE char *help = further_lines(command);

    name_command(command, help);

    terminal_set_style(stdout, TERMINAL_BOLD);
    print_lines("", command->name, command->arguments ?: "");
    terminal_set_style(stdout, TERMINAL_PLAIN);
    printf("    %s.\n", command->summary);
    if (*help)
        print_lines("    ", "", help);
    if (command->synonyms)
        printf("Also named: %s\n", command->synonyms);
    if (command->example) {
        printf("Example:\n");
        print_lines("    ", "", command->example);
    }
}

static void print_summary(const struct command *command)
{
    name_command(command, NULL);
    printf("  %-16s %s\n", command->name, command->summary);
}

static const struct command_table *first_with_title(const struct shell *shell, const char *title)
{
    const struct command_table *table = shell->tables.items;

    while (strcmp(table->title, title) != 0)
        table++;
    return table;
}

static void list_under_title(const struct shell *shell, const char *title)
{
    terminal_set_style(stdout, TERMINAL_BOLD);
    printf("%s:", title);
    terminal_set_style(stdout, TERMINAL_PLAIN);
    printf("\n");
    ARRAY_FOREACH(table, &shell->tables)
        if (strcmp(table->title, title) == 0)
            for (const struct command *command = table->commands; command->name; command++)
                print_summary(command);
    printf("\n");
}

/* The shell's own commands are added first, and listed last. */
static void list_commands(const struct shell *shell)
{
    ARRAY_FOREACH(table, &shell->tables)
        if (table != shell->tables.items && table == first_with_title(shell, table->title))
            list_under_title(shell, table->title);
    list_under_title(shell, SHELL_LANGUAGE_TITLE);
    printf("\"help COMMAND\" gives details and an example; \"help -k WORD\" searches.\n");
}

static bool matches_word(const struct command *command, const char *word)
{
    AUTO_FREE char *help = further_lines(command);

    return strcasestr(command->name, word) || strcasestr(command->summary, word) ||
           strcasestr(command->arguments ?: "", word) || strcasestr(help, word);
}

static struct error *search(const struct shell *shell, const char *word)
{
    bool found = false;

    ARRAY_FOREACH(table, &shell->tables) {
        for (const struct command *command = table->commands; command->name; command++) {
            if (matches_word(command, word)) {
                print_summary(command);
                found = true;
            }
        }
    }
    return found ? NULL
                 : error_of_kind(ERROR_NOT_FOUND,
                                 "no help mentions \"%s\"; \"help\" lists the commands", word);
}

static struct error *run_help(struct shell *shell, const struct invocation *call)
{
    const struct command *command;

    if (call->argc == 1) {
        list_commands(shell);
        return NULL;
    }
    if (strcmp(call->argv[1], "-k") == 0)
        return call->argc == 3 ? search(shell, call->argv[2]) : command_usage_error(call->command);

    const char *alias = definition_get(shell->aliases, call->argv[1]);
    if (alias) {
        RESULT_ITEM("aliases");
        result_text("name", call->argv[1]);
        result_text("value", alias);
        terminal_print(stdout, "%s is an alias for: %s\n", call->argv[1], alias);
        return NULL;
    }
    AUTO_ERROR struct error *unknown = shell_find_command(shell, call->argv[1], &command);
    if (!unknown) {
        describe(command);
        return NULL;
    }
    /* The word is not a command, but some command's help may mention it, as it does an event. */
    return error_occurred(search(shell, call->argv[1])) ? TAKE(unknown) : NULL;
}

const struct command help_commands[] = {
    {
        .name = "help",
        .synonyms = "h ?",
        .arguments = "[COMMAND]\n-k WORD",
        .summary = "List the commands, describe one, or search their help",
        .example = "help quit",
        .run = run_help,
        .complete = shell_complete_names,
    },
    {0},
};
