/* A shell's tables and settings. */
#include "commands/shell/shell.h"

#include <ctype.h>

#include "commands/shell/shell_state.h"
#include "common/suggestion.h"
#include "common/text.h"

enum { LONGEST_NAME_SHOWN = 60 };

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
    if (flags & SHELL_SCRIPTING) {
        shell_add_commands(shell, SHELL_LANGUAGE_TITLE, block_commands);
        shell_add_commands(shell, SHELL_LANGUAGE_TITLE, function_commands);
        shell_add_commands(shell, SHELL_LANGUAGE_TITLE, redirection_commands);
        shell->pages = true;
    }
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
    while (shell->texts)
        definition_set(&shell->texts, shell->texts->name, NULL);
    user_functions_deinit(shell);
    buffer_deinit(&shell->repeat.text);
    free(shell->repeat.continuation);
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

void shell_set_vocabulary(struct shell *shell, const struct shell_vocabulary *vocabulary)
{
    shell->vocabulary = *vocabulary;
}

static const struct command_name *find_abbreviated(const struct shell *shell, struct slice name)
{
    const struct command_name *entry = NULL;

    for (const struct shell_abbreviation *each = shell->vocabulary.abbreviations;
         !entry && each && each->name; each++)
        if (name.length >= strlen(each->shortest) &&
            strncmp(each->name, name.start, name.length) == 0)
            HASH_FIND_STR(shell->names, each->name, entry);
    return entry;
}

static const char *find_advice(const struct shell *shell, const char *name)
{
    AUTO_FREE char *wanted = string_format(" %s ", name);

    for (const struct shell_advice *each = shell->vocabulary.advice; each && each->names; each++) {
        AUTO_FREE char *names = string_format(" %s ", each->names);

        if (strstr(names, wanted))
            return each->text;
    }
    return NULL;
}

static bool may_suggest(struct shell *shell, const char *name)
{
    return !(shell->flags & SHELL_SCRIPTING) ||
           !(shell_flags_of(shell, (struct slice){name, strlen(name)}) & COMMAND_ENDS_RUN);
}

static const struct command *look_up(const struct shell *shell, struct slice name)
{
    const struct command *only = NULL;
    const struct command_name *entry;
    const struct user_function *function = user_function_find(shell, name);

    HASH_FIND(hh, shell->names, name.start, name.length, entry);
    /* A function that has the name of a command may use that command. */
    if (function && !(entry && function->running_count))
        return &function->command;
    entry = entry ?: find_abbreviated(shell, name);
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

static struct error *unknown_command_error(struct shell *shell, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    AUTO_WORDS struct words longer = {0};

    if (find_advice(shell, name))
        return error_of_kind(ERROR_NOT_FOUND, "\"%s\" is not supported; %s", name,
                             find_advice(shell, name));
    for (const struct command_name *entry = shell->names; entry; entry = entry->hh.next) {
        if (!may_suggest(shell, entry->name))
            continue;
        suggestion_consider(&suggestion, entry->name);
        if (text_starts_with(entry->name, name))
            words_add(&longer, entry->name);
    }
    for (const struct shell_definition *alias = shell->aliases; alias; alias = alias->hh.next)
        if (may_suggest(shell, alias->name))
            suggestion_consider(&suggestion, alias->name);
    for (const struct user_function *own = shell->functions; own; own = own->hh.next)
        suggestion_consider(&suggestion, own->name);
    if ((shell->flags & SHELL_SCRIPTING) && syntax_is_keyword((struct slice){name, strlen(name)}))
        return error_of_kind(
            ERROR_USAGE,
            "\"%s\" does not belong here; \"help if\" and \"help while\" show the forms", name);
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

const struct shell_definition *shell_find_alias(const struct shell *shell, struct slice name)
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

    for (int step = 0; step < SHELL_DEEPEST_NESTING && (alias = shell_find_alias(shell, name));
         step++) {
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

const char *shell_inner_command(const struct shell *shell, const char *text)
{
    for (; *(text += strspn(text, " \t")); text += strcspn(text, " \t")) {
        struct slice name = {text, syntax_name_length(text)};

        /* `l@7` is a thread, although `l` is a command. */
        if (isalpha((unsigned char)*text) && text[name.length] != '@' &&
            (shell_find_alias(shell, name) || look_up(shell, name)))
            break;
    }
    return text;
}

void *shell_context(const struct shell *shell)
{
    return shell->context;
}

void shell_set_hooks(struct shell *shell, struct shell_hooks hooks)
{
    shell->hooks = hooks;
}

bool shell_is_looping(const struct shell *shell)
{
    return shell->loop_depth > 0;
}

void shell_end_loops(struct shell *shell)
{
    shell->ends_loops = shell_is_looping(shell);
}

struct error *shell_check_abandoned(const struct shell *shell)
{
    return shell->is_abandoning ? error_of_kind(ERROR_INTERRUPTED, "interrupted") : NULL;
}

void shell_set_paging(struct shell *shell, bool pages)
{
    shell->pages = pages;
}

void shell_set_system_input(struct shell *shell, int descriptor)
{
    shell->system_input = descriptor;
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
