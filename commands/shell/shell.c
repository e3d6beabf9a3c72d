/* A shell's tables, and the running of one command. */
#include "commands/shell/shell.h"

#include <stdio.h>

#include "commands/shell/redirection.h"
#include "commands/shell/shell_state.h"
#include "common/suggestion.h"
#include "common/text.h"

enum { DEEPEST_NESTING = 64, LONGEST_NAME_SHOWN = 60 };

void definition_set(struct shell_definition **table, const char *name, const char *value)
{
    struct shell_definition *old;

    HASH_FIND_STR(*table, name, old);
    if (old)
        HASH_DEL(*table, old);
    if (value) {
        struct shell_definition *definition = memory_allocate(sizeof *definition);

        definition->name = string_copy(name);
        definition->value = string_copy(value);
        HASH_ADD_STR(*table, name, definition);
    }
    if (old) {
        free(old->name);
        free(old->value);
        free(old);
    }
}

const char *definition_get(const struct shell_definition *table, const char *name)
{
    const struct shell_definition *found;

    HASH_FIND_STR(table, name, found);
    return found ? found->value : NULL;
}

struct shell *shell_create(const char *name, unsigned flags, void *context)
{
    struct shell *shell = memory_allocate(sizeof *shell);

    *shell = (struct shell){
        .name = name, .flags = flags, .context = context, .exit_status = SHELL_USUAL_STATUS};
    shell_add_commands(shell, SHELL_LANGUAGE_TITLE, help_commands);
    shell_add_commands(shell, SHELL_LANGUAGE_TITLE, builtin_commands);
    if (flags & SHELL_ALIASES)
        shell_add_commands(shell, SHELL_LANGUAGE_TITLE, alias_commands);
    return shell;
}

void shell_destroy(struct shell *shell)
{
    struct command_name *entry = shell->names;
    HASH_CLEAR(hh, shell->names);
    for (struct command_name *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry->name);
        free(entry);
    }
    ARRAY_DEINIT(&shell->tables);
    while (shell->aliases)
        definition_set(&shell->aliases, shell->aliases->name, NULL);
    while (shell->variables)
        definition_set(&shell->variables, shell->variables->name, NULL);
    free(shell);
}

static void add_name(struct shell *shell, const char *name, size_t length,
                     const struct command *command)
{
    struct command_name *entry = memory_allocate(sizeof *entry);

    entry->name = string_copy_part(name, length);
    entry->command = command;
    HASH_ADD_STR(shell->names, name, entry);
}

void shell_add_commands(struct shell *shell, const char *title, const struct command *table)
{
    ARRAY_PUSH(&shell->tables, (struct command_table){title, table});
    for (const struct command *command = table; command->name; command++) {
        add_name(shell, command->name, strlen(command->name), command);
        for (const char *at = command->synonyms ?: ""; *at; at += strspn(at, " ")) {
            size_t length = strcspn(at, " ");

            add_name(shell, at, length, command);
            at += length;
        }
    }
}

static const struct command *look_up(const struct shell *shell, struct slice name)
{
    const struct command *only = NULL;
    const struct command_name *entry;

    HASH_FIND(hh, shell->names, name.start, name.length, entry);
    if (entry)
        return entry->command;
    if (!(shell->flags & SHELL_PREFIXES))
        return NULL;
    for (entry = shell->names; entry; entry = entry->hh.next) {
        if (strncmp(entry->name, name.start, name.length) != 0)
            continue;
        if (only && only != entry->command)
            return NULL;
        only = entry->command;
    }
    return only;
}

static struct error *unknown_command_error(const struct shell *shell, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    AUTO_WORDS struct words longer = {0};

    for (const struct command_name *entry = shell->names; entry; entry = entry->hh.next) {
        suggestion_consider(&suggestion, entry->name);
        if (text_starts_with(entry->name, name))
            words_add(&longer, entry->name);
    }
    for (const struct shell_definition *alias = shell->aliases; alias; alias = alias->hh.next)
        suggestion_consider(&suggestion, alias->name);
    if (longer.count == 1)
        suggestion.best = longer.items[0];

    if (longer.count > 1 && (shell->flags & SHELL_PREFIXES)) {
        AUTO_FREE char *choices = words_join(longer.count, longer.items);

        return error_of_kind(ERROR_USAGE, "command \"%s\" is ambiguous; it could be: %s", name,
                             choices);
    }
    if (suggestion.best)
        return error_of_kind(ERROR_NOT_FOUND, "unknown command \"%s\"; did you mean \"%s\"?", name,
                             suggestion.best);
    return error_of_kind(ERROR_NOT_FOUND, "unknown command \"%.*s\"; \"help\" lists the commands",
                         LONGEST_NAME_SHOWN, name);
}

struct error *shell_find_command(struct shell *shell, const char *name,
                                 const struct command **result)
{
    *result = look_up(shell, (struct slice){name, strlen(name)});
    return *result ? NULL : unknown_command_error(shell, name);
}

static const struct shell_definition *find_alias(const struct shell *shell, struct slice name)
{
    const struct shell_definition *alias;

    HASH_FIND(hh, shell->aliases, name.start, name.length, alias);
    for (const struct expansion *open = shell->expansion; alias && open; open = open->outer)
        if (strcmp(open->alias, alias->name) == 0)
            return NULL;
    return alias;
}

unsigned shell_flags_of(void *shell, struct slice name)
{
    const struct shell_definition *alias;

    for (int step = 0; step < DEEPEST_NESTING && (alias = find_alias(shell, name)); step++) {
        const char *target = alias->value + strspn(alias->value, " \t");

        name = (struct slice){target, syntax_name_length(target)};
    }

    const struct command *command = look_up(shell, name);
    return command ? command->flags : 0;
}

struct error *command_usage_error(const struct command *command)
{
    const char *forms = command->arguments;

    if (!forms)
        return error_of_kind(ERROR_USAGE, "%s takes no arguments", command->name);
    if (strchr(forms, '\n'))
        return error_of_kind(ERROR_USAGE, "usage: %s %.*s; \"help %s\" shows the other forms",
                             command->name, (int)strcspn(forms, "\n"), forms, command->name);
    return error_of_kind(ERROR_USAGE, "usage: %s %s", command->name, forms);
}

static struct error *enter_level(struct shell *shell)
{
    shell->is_abandoning = shell->depth >= DEEPEST_NESTING;
    if (shell->is_abandoning)
        return error_format("commands nest more than %d deep; does a file or a handler run itself?",
                            DEEPEST_NESTING);
    shell->depth++;
    return NULL;
}

static struct error *invoke(struct shell *shell, const struct command *command,
                            const struct words *words, const char *text, const char *body)
{
    struct invocation call = {command, words->count, words->items, words->is_operator, text, body};
    bool has_arguments = body || (command->flags & COMMAND_RAW ? *text : words->count > 1);

    if (command->flags & (has_arguments ? COMMAND_NO_ARGUMENTS : COMMAND_NEEDS_ARGUMENTS))
        return command_usage_error(command);
    TRY(enter_level(shell));

    struct error *error = command->run(shell, &call);
    shell->depth--;
    fflush(stdout);
    if (!shell->hooks.is_interrupted || !shell->hooks.is_interrupted(shell->context))
        return error;
    shell->is_abandoning = true;
    return error ?: error_of_kind(ERROR_INTERRUPTED, "interrupted");
}

static struct error *run_alias(struct shell *shell, const struct shell_definition *alias,
                               struct slice after_name)
{
    TRY(enter_level(shell));

    AUTO_FREE char *name = string_copy(alias->name);
    AUTO_FREE char *text =
        string_format("%s%.*s", alias->value, (int)after_name.length, after_name.start);
    struct expansion expansion = {name, shell->expansion};

    shell->expansion = &expansion;
    struct error *error = shell_run_text(shell, text);
    shell->expansion = expansion.outer;
    shell->depth--;
    return error;
}

/* Turns escaped line ends and unusual blanks into spaces. words_split() does that for the arguments
 * of other commands, but an expression is not split. */
static void make_blanks_plain(char *text)
{
    char *out = text, quote = 0;

    while (*text) {
        size_t blank = text[0] == '\\' && text[1] == '\n' ? 2 : quote ? 0 : text_blank_length(text);

        if (blank > 0) {
            *out++ = ' ';
            text += blank;
            continue;
        }
        if (*text == '\\' && text[1])
            *out++ = *text++;
        else if (quote ? *text == quote : *text == '"' || *text == '\'')
            quote = quote ? 0 : *text;
        *out++ = *text++;
    }
    *out = '\0';
}

struct error *shell_run_statement(struct shell *shell, const struct statement *statement)
{
    const struct shell_definition *alias = find_alias(shell, statement->name);
    const struct command *command;

    if (alias)
        return run_alias(shell, alias, statement->after_name);

    AUTO_FREE char *name = string_copy_part(statement->name.start, statement->name.length);
    TRY(shell_find_command(shell, name, &command));

    AUTO_FREE char *text =
        string_copy_part(statement->arguments.start, statement->arguments.length);
    AUTO_FREE char *body = statement->body.start
                               ? string_copy_part(statement->body.start, statement->body.length)
                               : NULL;
    AUTO_WORDS struct words words = {0};

    words_add(&words, command->name);
    if (command->flags & COMMAND_RAW)
        make_blanks_plain(text);
    else
        words_split(&words, shell, text, command->flags);
    if (!(command->flags & COMMAND_REDIRECTS))
        return invoke(shell, command, &words, text, body);

    int saved;
    struct error *error =
        redirection_begin(&words, &saved) ?: invoke(shell, command, &words, text, body);
    AUTO_ERROR struct error *unwritten = redirection_end(saved);
    return error ?: TAKE(unwritten);
}

struct error *shell_run_words(struct shell *shell, int argc, char *const *argv)
{
    const struct command *command;
    AUTO_WORDS struct words words = {0};

    TRY(shell_find_command(shell, argv[0], &command));

    bool is_raw = command->flags & COMMAND_RAW;
    AUTO_FREE char *text =
        is_raw ? words_join(argc - 1, argv + 1) : words_quote(argc - 1, argv + 1);
    words_add(&words, command->name);
    for (int i = 1; i < argc && !is_raw; i++)
        words_add(&words, argv[i]);

    return invoke(shell, command, &words, text, NULL);
}

void *shell_context(const struct shell *shell)
{
    return shell->context;
}

void shell_set_hooks(struct shell *shell, struct shell_hooks hooks)
{
    shell->hooks = hooks;
}

void shell_set_echo(struct shell *shell, bool echo)
{
    shell->echo = echo;
}

void shell_set_keep_going(struct shell *shell, bool keep_going)
{
    shell->keeps_going = keep_going;
}

void shell_quit(struct shell *shell, int status)
{
    shell->is_quitting = true;
    shell->exit_status = status;
}

bool shell_is_quitting(const struct shell *shell)
{
    return shell->is_quitting;
}

int shell_exit_status(const struct shell *shell, int usual)
{
    return shell->exit_status == SHELL_USUAL_STATUS ? usual : shell->exit_status;
}

void shell_set_variable(struct shell *shell, const char *name, const char *value)
{
    definition_set(&shell->variables, name, value);
}

const char *shell_variable(const struct shell *shell, const char *name)
{
    return definition_get(shell->variables, name);
}

void shell_export_variables(const struct shell *shell)
{
    for (const struct shell_definition *variable = shell->variables; variable;
         variable = variable->hh.next)
        setenv(variable->name, variable->value, true);
}
