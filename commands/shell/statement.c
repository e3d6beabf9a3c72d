/* The running of one statement: aliases, substitution, redirection, and then its command. */
#include "commands/shell/redirection.h"
#include "commands/shell/results.h"
#include "commands/shell/shell_state.h"
#include "commands/shell/substitution.h"
#include "common/text.h"

/* Blocks and functions may nest deeper than other commands, since a function may walk a list. */
enum { DEEPEST_RUNNING = 1600 };

static struct error *enter_level(struct shell *shell, bool counts)
{
    shell->is_abandoning = shell->depth >= SHELL_DEEPEST_NESTING;
    if (shell->is_abandoning)
        return error_format("commands nest more than %d deep; does a file or a handler run itself?",
                            SHELL_DEEPEST_NESTING);
    shell->is_abandoning = shell->running_count >= DEEPEST_RUNNING;
    if (shell->is_abandoning)
        return error_format("blocks and functions nest more than %d deep", DEEPEST_RUNNING);
    shell->depth += counts;
    return NULL;
}

struct error *shell_check_interrupt(struct shell *shell, struct error *error)
{
    bool is_interrupted =
        shell->hooks.is_interrupted && shell->hooks.is_interrupted(shell->context);

    if (!is_interrupted && !shell->ends_loops)
        return error;
    shell->is_abandoning = true;
    return error ?: error_of_kind(ERROR_INTERRUPTED, "interrupted");
}

/* Each statement of a block or function has a result of its own. */
static struct error *run_compound(struct shell *shell, const struct invocation *call)
{
    RESULT_COMMANDS(RESULT_AS_EVENTS);
    return call->command->run(shell, call);
}

static struct error *invoke(struct shell *shell, const struct invocation *call)
{
    const struct command *command = call->command;
    bool has_arguments =
        call->body || (command->flags & COMMAND_RAW ? *call->text : call->argc > 1);
    bool is_typed = shell->is_typed && shell->running_count == 0;
    bool counts = !(command->flags & (COMMAND_CONTROL | COMMAND_FUNCTION));

    if (command->flags & (has_arguments ? COMMAND_NO_ARGUMENTS : COMMAND_NEEDS_ARGUMENTS))
        return command_usage_error(command);
    if (is_typed && shell->hooks.confirm)
        TRY(shell->hooks.confirm(shell->context, command));
    TRY(enter_level(shell, counts));
    shell->running_count++;

    struct error *error = (counts ? command->run : run_compound)(shell, call);
    shell->running_count--;
    shell->depth -= counts;
    fflush(stdout);
    if (is_typed)
        repeat_note_command(shell, call);
    return shell_check_interrupt(shell, error);
}

/* Runs `prefix` and `rest` as new text, in which the names of this scope have been replaced. */
static struct error *run_rewritten(struct shell *shell, const char *prefix, struct slice rest,
                                   unsigned flags)
{
    AUTO_BUFFER struct buffer text = {0};

    buffer_append_string(&text, prefix);
    TRY(substitution_append(shell, rest.start, rest.length, flags, &text));
    TRY(enter_level(shell, true));

    struct error *error = shell_run_text(shell, text.bytes);
    shell->depth--;
    return error;
}

static struct error *run_rewritten_list(struct shell *shell, const char *prefix, struct slice rest,
                                        unsigned flags)
{
    RESULT_COMMANDS(RESULT_AS_EVENTS);
    return run_rewritten(shell, prefix, rest, flags);
}

static unsigned word_flag(unsigned command_flags)
{
    return command_flags & COMMAND_RAW ? 0 : SUBSTITUTE_WORDS;
}

static struct error *run_alias(struct shell *shell, const struct shell_definition *alias,
                               const struct statement *statement)
{
    AUTO_FREE char *name = string_copy(alias->name);
    unsigned flags = word_flag(shell_flags_of(shell, statement->name)) | SUBSTITUTE_ONLY_SCOPE;
    struct expansion expansion = {name, shell->expansion};

    shell->expansion = &expansion;
    bool is_list = alias->value[text_unnested_length(alias->value, ";\n")];
    struct error *error = (is_list ? run_rewritten_list : run_rewritten)(
        shell, alias->value, statement->after_name, flags);
    shell->expansion = expansion.outer;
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

/* A test is substituted anew at each turn of its loop, and an inner command when it runs. */
static struct error *substitute_arguments(struct shell *shell, unsigned flags, const char *text,
                                          struct buffer *out)
{
    const char *inner = flags & COMMAND_RUNS_COMMAND ? shell_inner_command(shell, text) : "";
    size_t length = *inner ? (size_t)(inner - text) : strlen(text);
    unsigned how = word_flag(flags) | (flags & COMMAND_FOR_SYSTEM ? SUBSTITUTE_NO_EXPRESSIONS : 0);

    if (flags & COMMAND_CONTROL) {
        buffer_append_string(out, text);
        return NULL;
    }
    if ((flags & COMMAND_MESSAGE) && syntax_is_escaped_message(text))
        how = SUBSTITUTE_ONLY_SCOPE;
    TRY(substitution_append(shell, text, length, how, out));
    return substitution_append(shell, inner, strlen(inner), SUBSTITUTE_ONLY_SCOPE, out);
}

static struct error *substitute_body(struct shell *shell, unsigned flags, struct slice body,
                                     struct buffer *out)
{
    if (!(flags & (COMMAND_CONTROL | COMMAND_TEXT_BLOCK)))
        return substitution_append(shell, body.start, body.length, SUBSTITUTE_ONLY_SCOPE, out);
    buffer_append(out, body.start, body.length);
    return NULL;
}

/* Cuts the redirection off the arguments, or takes it from after the end of a block. */
static struct error *take_redirection(struct shell *shell, unsigned flags, struct slice tail,
                                      struct buffer *arguments, struct buffer *where)
{
    const char *text = buffer_string(arguments);

    if (flags & COMMAND_BLOCK)
        return substitution_append(shell, tail.start ?: "", tail.length, SUBSTITUTE_WORDS, where);

    const char *start = redirection_find(shell, text, flags), *end = start;
    if (!*start)
        return NULL;
    buffer_append_string(where, start);
    while (end > text && text_blank_length(end - 1))
        end--;
    buffer_truncate(arguments, end - text);
    return NULL;
}

static struct error *run_command(struct shell *shell, const struct command *command,
                                 const struct statement *statement)
{
    AUTO_FREE char *typed =
        string_copy_part(statement->arguments.start, statement->arguments.length);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer body = {0};
    AUTO_BUFFER struct buffer where = {0};
    AUTO_WORDS struct words words = {0};
    struct output_redirection redirection;

    if (command->flags & COMMAND_RAW)
        make_blanks_plain(typed);
    TRY(substitute_arguments(shell, command->flags, typed, &text));
    if (statement->body.start)
        TRY(substitute_body(shell, command->flags, statement->body, &body));
    TRY(take_redirection(shell, command->flags, statement->tail, &text, &where));
    words_add(&words, command->name);
    if (!(command->flags & COMMAND_RAW))
        words_split(&words, shell, buffer_string(&text), command->flags);

    struct invocation call = {command,
                              words.count,
                              words.items,
                              words.is_operator,
                              buffer_string(&text),
                              .body = statement->body.start ? buffer_string(&body) : NULL};
    script_body_place(shell, statement, &call.path, &call.body_line);
    TRY(redirection_begin(shell, buffer_string(&where), &redirection));
    return redirection_end(shell, &redirection, invoke(shell, &call));
}

static struct error *define_function(struct shell *shell, const char *name,
                                     const struct statement *statement)
{
    AUTO_FREE char *body = string_copy_part(statement->body.start, statement->body.length);
    const char *path;
    unsigned line;

    script_body_place(shell, statement, &path, &line);
    return user_function_define(shell, name, body, path, line, true);
}

/* A function may run its arguments as a command. */
static struct error *run_named_by_variable(struct shell *shell, const struct statement *statement)
{
    struct slice whole = {statement->name.start,
                          statement->name.length + statement->after_name.length};

    return run_rewritten(shell, "", whole, SUBSTITUTE_ONLY_SCOPE);
}

struct error *shell_run_statement(struct shell *shell, const struct statement *statement)
{
    AUTO_FREE char *name = string_copy_part(statement->name.start, statement->name.length);
    const struct shell_definition *alias = shell_find_alias(shell, statement->name);
    const struct command *command;

    if (shell->flags & SHELL_SCRIPTING) {
        if (statement->kind == STATEMENT_ASSIGNMENT)
            return blocks_run_assignment(shell, statement);
        if (statement->kind == STATEMENT_FUNCTION)
            return define_function(shell, name, statement);
        if (blocks_take_jump(shell, statement) || strcmp(name, ":") == 0)
            return NULL;
        if (user_function_has_word(shell, statement))
            return user_function_run_word(shell, statement);
        if (*name == '$' && shell->scope)
            return run_named_by_variable(shell, statement);
    }
    if (alias && !(shell->repeat.is_repeating && shell->running_count == 0))
        return run_alias(shell, alias, statement);
    TRY(shell_find_command(shell, name, &command));
    results_name_command(command->name);
    return run_command(shell, command, statement);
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

    results_begin_command(command->name);
    results_name_command(command->name);
    struct error *error = invoke(shell, &(struct invocation){command, words.count, words.items,
                                                             words.is_operator, .text = text});
    results_end_command(error, NULL, 0);
    return error;
}
