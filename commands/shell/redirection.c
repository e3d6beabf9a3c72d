#include "commands/shell/redirection.h"

#include "commands/shell/shell_state.h"
#include "commands/shell/system_shell.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Skips a quoted string, an escape or one character. */
static const char *skip_element(const char *at)
{
    char quote = *at;

    if (quote != '"' && quote != '\'')
        return at + 1 + (at[0] == '\\' && at[1]);
    for (at++; *at && *at != quote; at++)
        at += quote == '"' && at[0] == '\\' && at[1];
    return at + (*at != '\0');
}

/* Whether `at` is in the name of a C++ operator. */
static bool is_in_operator_name(const char *text, const char *at)
{
    while (at > text && strchr(" |>", at[-1]))
        at--;
    return at - text >= (int)strlen("operator") &&
           text_starts_with(at - strlen("operator"), "operator");
}

/* In a message, "->" or ">>>" is text and not a redirection, and so is `|`. */
static const char *find_in_words(const char *text, unsigned flags)
{
    const char *at = text;

    for (bool starts_word = true; *at;) {
        size_t blank = text_blank_length(at);
        bool is_operator = *at == '>' ? starts_word && strspn(at, ">") <= 2
                                      : *at == '|' && !(flags & COMMAND_MESSAGE);

        if (is_operator && ((flags & COMMAND_MESSAGE) || !is_in_operator_name(text, at)))
            break;
        starts_word = blank > 0;
        at = blank ? at + blank : skip_element(at);
    }
    return at;
}

static bool closes_template(const char *text, const char *at)
{
    int depth = 0;

    for (; text < at; text++)
        depth += (*text == '<') - (*text == '>' && depth > 0);
    return *at == '>' && depth > 0;
}

/* The sign must stand between blanks, and before something that is no operand. */
static const char *find_in_expression(struct shell *shell, const char *text)
{
    const char *at = text;

    for (; *(at += text_unnested_length(at, ">|")); at++) {
        const char *after = at + 1 + text_starts_with(at, ">>");
        const char *operand = after + strspn(after, " \t");

        if ((at == text || isblank((unsigned char)at[-1])) && operand > after &&
            !closes_template(text, at) && !isdigit((unsigned char)*operand) &&
            !strchr("($*&", *operand) &&
            !(shell->hooks.is_expression && shell->hooks.is_expression(shell->context, operand)))
            break;
    }
    return at;
}

const char *redirection_find(struct shell *shell, const char *text, unsigned flags)
{
    if (!strpbrk(text, ">|") || (flags & (COMMAND_PROGRAM_WORDS | COMMAND_OWNS_OPERATORS)))
        return strchr(text, '\0');
    if (flags & COMMAND_RUNS_COMMAND) {
        const char *inner = shell_inner_command(shell, text);
        struct slice name = {inner, syntax_name_length(inner)};

        if (*inner)
            return redirection_find(shell, inner + name.length,
                                    shell_flags_of(shell, name) & ~COMMAND_RUNS_COMMAND);
    }
    if (flags & COMMAND_RAW)
        return flags & COMMAND_REDIRECTS ? find_in_expression(shell, text) : strchr(text, '\0');
    if ((flags & COMMAND_MESSAGE) && syntax_is_escaped_message(text) && text_ends_with(text, "\\n"))
        return strchr(text, '\0');
    return (flags & COMMAND_REDIRECTS) || (shell->flags & SHELL_SCRIPTING)
               ? find_in_words(text, flags)
               : strchr(text, '\0');
}

static struct error *open_file(const struct shell *shell, const char *text, int *file)
{
    bool appends = text[1] == '>';
    AUTO_WORDS struct words words = {0};

    words_split(&words, shell, text + 1 + appends, 0);
    if (words.count != 1 || text[1 + appends] == '&')
        return error_of_kind(ERROR_USAGE,
                             "%s takes one file name, at the end of the command; quote it if it is "
                             "text",
                             appends ? ">>" : ">");
    *file =
        open(words.items[0], O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_TRUNC), 0666);
    return *file < 0 ? error_system(errno, "cannot write to %s", words.items[0]) : NULL;
}

/* The reader of a pipe starts only when the command has ended. So it cannot block the debugger, end
 * it with SIGPIPE, or compete with the target for the terminal. */
struct error *redirection_begin(struct shell *shell, const char *text,
                                struct output_redirection *result)
{
    *result = (struct output_redirection){0};
    if (!*text)
        return NULL;
    if (*text == '|' && !text[1 + strspn(text + 1, " \t")])
        return error_of_kind(ERROR_USAGE, "a command of the system's shell must follow |");
    TRY(*text == '|' ? system_shell_create_input(&result->file)
                     : open_file(shell, text, &result->file));
    result->reader = *text == '|' ? string_copy(text + 1 + strspn(text + 1, " \t")) : NULL;
    result->earlier = standard_output_divert(result->file);
    result->is_open = true;
    shell_forbid_repeat(shell);
    return NULL;
}

/* A status such as grep's for no match is not an error. */
static struct error *run_reader(struct shell *shell, const char *reader, int input)
{
    int status = 0;

    TRY(system_shell_run(shell, reader, input, &status));
    return system_shell_could_not_run(status) ? error_format("cannot run \"%s\"", reader) : NULL;
}

struct error *redirection_end(struct shell *shell, struct output_redirection *redirection,
                              struct error *outcome)
{
    if (!redirection->is_open)
        return outcome;

    AUTO_ERROR struct error *error = standard_output_restore(redirection->earlier);
    bool has_output = !outcome || lseek(redirection->file, 0, SEEK_END) > 0;
    if (!error && redirection->reader && has_output)
        error = run_reader(shell, redirection->reader, redirection->file);
    close(redirection->file);
    free(redirection->reader);
    return outcome ?: TAKE(error);
}

static struct error *run_redirected(struct shell *shell, const char *command, const char *where)
{
    struct output_redirection redirection;

    TRY(redirection_begin(shell, where, &redirection));
    return redirection_end(shell, &redirection, shell_run_text(shell, command));
}

static struct error *run_pipe(struct shell *shell, const struct invocation *call)
{
    const char *text = call->text, *end = text + text_unnested_length(text, "|");
    size_t length = 1;

    while (text_starts_with(end, "||"))
        end += 2 + text_unnested_length(end + 2, "|");
    if (text_starts_with(text, "-d ")) {
        const char *start = text + 2 + strspn(text + 2, " ");
        AUTO_FREE char *delimiter = string_copy_part(start, length = strcspn(start, " "));

        text = start + length;
        end = strstr(text, delimiter) ?: "";
    }
    if (!*end || end == text)
        return command_usage_error(call->command);

    AUTO_FREE char *command = string_copy_part(text, end - text);
    AUTO_FREE char *where = string_format("|%s", end + length);
    return run_redirected(shell, command, where);
}

static struct error *run_into_file(struct shell *shell, const struct invocation *call)
{
    const char *end = call->text + (*call->text == '>');

    for (end += strspn(end, " \t"); *end && !text_blank_length(end);)
        end = skip_element(end);
    if (!*end)
        return command_usage_error(call->command);

    AUTO_FREE char *where = string_format(">%.*s", (int)(end - call->text), call->text);
    return run_redirected(shell, end, where);
}

static void complete_command(struct shell *shell, struct completion *completion)
{
    shell_complete(shell, completion, 1);
}

const struct command redirection_commands[] = {
    {
        .name = "pipe",
        .synonyms = "|",
        .arguments = "[-d DELIMITER] COMMAND | SHELL-COMMAND",
        .summary = "Send the output of any command to a command of the system's shell",
        .help =
            "The first | outside brackets, or the DELIMITER, ends COMMAND. A command that takes\n"
            "no expression needs no `pipe`: where | grep parse",
        .example = "pipe print *table | grep name",
        .flags =
            COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS | COMMAND_RUNS_COMMAND | COMMAND_OWNS_OPERATORS,
        .run = run_pipe,
        .complete = complete_command,
    },
    {
        .name = "redirect",
        .synonyms = ">",
        .arguments = "FILE COMMAND",
        .summary = "Send the output of any command to a file; >> in place of > appends",
        .help = "After a command that takes no expression it may also come last: where > stack.txt",
        .example = "> table.txt print *table",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS | COMMAND_OWNS_OPERATORS,
        .run = run_into_file,
        .complete = completion_files,
    },
    {0},
};
