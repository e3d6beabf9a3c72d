/* printf, eval, output and rprint. */
#include "commands/dbx/printf_commands.h"

#include "commands/dbx/completers.h"
#include "commands/dbx/value_commands.h"
#include "commands/shell/results.h"
#include "common/text.h"
#include "engine/value_words.h"

/* The format must be a literal: its control characters reach the terminal as they are. */
static struct error *format_text(struct dbx *dbx, const char *text, struct buffer *out)
{
    AUTO_WORDS struct words parts = {0};
    words_split_expressions(&parts, text);
    char *literal = parts.items[0], *end = literal + 1;
    while (*literal == '"' && *end && *end != '"')
        end += 1 + (*end == '\\' && end[1]);
    if (*literal != '"' || strcmp(end, "\"") != 0)
        return error_of_kind(ERROR_USAGE, "give a format in double quotes, and a comma before each "
                                          "argument, as in \"%%d\\n\", count");
    *end = '\0';
    for (int i = 1; i < parts.count && !out; i++)
        TRY(session_check_syntax(parts.items[i]));
    AUTO_FREE char *format = words_unescape(literal + 1);
    return session_printf(dbx->session, format, parts.count - 1, parts.items + 1, out);
}

struct error *printf_commands_check(struct dbx *dbx, const char *text)
{
    return format_text(dbx, text, NULL);
}

static struct error *run_printf(struct shell *shell, const struct invocation *call)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(format_text(dbx_of(shell), call->text, &text));
    fputs(buffer_string(&text), stdout);
    return NULL;
}

static struct error *run_eval(struct shell *shell, const struct invocation *call)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(format_text(dbx_of(shell), call->text, &text));
    RESULT_COMMANDS(RESULT_AS_EVENTS);
    return shell_run_in_scope(shell, buffer_string(&text));
}

static struct error *run_output(struct shell *shell, const struct invocation *call)
{
    CLEANUP(print_request_deinit) struct print_request request;
    TRY(print_request_init(&request, dbx_of(shell), call->text));
    if (request.expressions.count != 1)
        return command_usage_error(call->command);
    request.has_no_name = request.ends_no_line = true;
    return print_expression(dbx_of(shell), &request, request.expressions.items[0]);
}

/* The first > or | outside brackets that is not a part of ->, >=, |= or ||. */
static const char *find_sign(const char *text)
{
    const char *at = text;
    while (*(at += text_unnested_length(at, ">|")) &&
           (at[1] == '=' || (*at == '|' ? at[1] == '|' : at > text && at[-1] == '-')))
        at += 1 + (*at == '|');
    return at;
}

static struct error *run_rprint(struct shell *shell, const struct invocation *call)
{
    const char *sign = find_sign(call->text);
    AUTO_WORDS struct words file = {0};
    if (*sign != '>')
        return dbx_run_formatted(shell, "%sprint %s", *sign ? "pipe " : "", call->text);
    words_split(&file, shell, sign + 1 + (sign[1] == '>'), 0);
    if (file.count != 1)
        return command_usage_error(call->command);
    return dbx_run_formatted(shell, "%s print %.*s", sign, (int)(sign - call->text), call->text);
}

static const struct command commands[] = {
    {
        .name = "printf",
        .arguments = "\"FORMAT\"[, EXPRESSION...]",
        .summary = "Show values by a format of C's printf",
        .help = "%s takes a std::string too. Without a length modifier, a long is shown whole.",
        .example = "printf \"%s has %d\\n\", node->name, node->count",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS | COMMAND_REPEATS,
        .run = run_printf,
        .complete = complete_expression,
    },
    {
        .name = "output",
        .arguments = "[/FORMAT] EXPRESSION",
        .summary = "Show a value with no name and no newline, and keep it out of the history",
        .example = "output/x flags",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_output,
        .complete = complete_expression,
    },
    {
        .name = "rprint",
        .arguments = "[OPTION...] EXPRESSION[, ...] > FILE | >> FILE | '|' SHELL-COMMAND",
        .summary = "Like \"print\", but > and | outside brackets redirect the output",
        .example = "rprint *table > table.txt",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_rprint,
        .complete = complete_expression,
    },
    {
        .name = "eval",
        .arguments = "\"FORMAT\"[, EXPRESSION...]",
        .summary = "Run the text that \"printf\" would show as a command",
        .example = "eval \"stop at %d\", $lineno + 2",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_eval,
        .complete = complete_expression,
    },
    {0},
};

static const struct dbx_family family = {.title = "Data", .order = 42, .commands = commands};
DBX_FAMILY(family);
