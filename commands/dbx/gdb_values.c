/* gdb's words for values and types. */
#include "commands/dbx/completers.h"
#include "commands/dbx/value_commands.h"
#include "commands/shell/terminal.h"
#include "common/text.h"

static bool is_expression(struct dbx *dbx, const char *text)
{
    return !error_occurred(
        session_inspect_expression(dbx->session, text, &(struct expression_facts){0}));
}

/* `p -d - 1` negates a variable, if there is one of that name. */
static struct error *run_p(struct shell *shell, const struct invocation *call)
{
    const char *text = *call->text ? call->text : "$";
    bool has_no_option = !strchr("-+", *text) ||
                         (!text_starts_with(text, "-- ") && is_expression(dbx_of(shell), text));

    return dbx_run_formatted(shell, "print %s%s", has_no_option ? "-- " : "", text);
}

/* At a terminal, the definition of an object's type follows its declaration. */
static struct error *run_ptype(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    size_t flag_count = *call->text == '/' ? strspn(call->text + 1, "orxdmMtT") : 0;
    const char *text = call->text + (flag_count ? 1 + flag_count : 0);
    AUTO_FREE char *declaration = NULL;
    AUTO_FREE char *definition = NULL;

    text += strspn(text, " \t");
    if (memchr(call->text, 'o', flag_count ? flag_count + 1 : 0))
        return dbx_run_formatted(shell, "whatis -o %s", text);
    TRY(dbx_run_formatted(shell, "whatis %s", text));
    if (terminal_is_screen(stdout) &&
        !error_occurred(session_declare(session, text, false, &declaration)
                            ?: session_declare(session, text, true, &definition)) &&
        strchr(definition, ';') && strcmp(declaration, definition) != 0)
        terminal_print(stdout, "%s\n", definition);
    return NULL;
}

static struct error *run_init(struct shell *shell, const struct invocation *call)
{
    size_t length = strcspn(call->text, "=");

    if (*call->text != '$' || !call->text[length])
        return command_usage_error(call->command);
    return dbx_run_formatted(shell, "if $_isvoid(%.*s); assign %s; end", (int)length, call->text,
                             call->text);
}

static struct error *run_python(UNUSED struct shell *shell, UNUSED const struct invocation *call)
{
    return error_of_kind(
        ERROR_USAGE, "cdbx has no Python; \"help function\" and \"help while\" show its language");
}

static const struct command commands[] = {
    {
        .name = "p",
        .arguments = "[OPTION...] [/FORMAT] [EXPRESSION]",
        .summary = "The same as \"print\"; alone, the last value again",
        .example = "p/x flags",
        .flags = COMMAND_RAW | COMMAND_REPEATS,
        .run = run_p,
        .complete = complete_expression,
    },
    {
        .name = "ptype",
        .arguments = "[/o] NAME | EXPRESSION | TYPE",
        .summary = "The same as \"whatis\"; /o is its -o",
        .example = "ptype/o struct table",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS | COMMAND_REDIRECTS,
        .run = run_ptype,
        .complete = complete_expression,
    },
    {
        .name = "init-if-undefined",
        .arguments = "$NAME = EXPRESSION",
        .summary = "Set a variable, unless it has a value",
        .example = "init-if-undefined $limit = 10",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_init,
        .complete = complete_expression,
    },
    {
        .name = "python",
        .arguments = "[CODE]",
        .summary = "Not supported; the lines up to its `end` are skipped",
        .example = "python print(1)",
        .flags = COMMAND_TEXT_BLOCK | COMMAND_CONTROL | COMMAND_OWNS_OPERATORS,
        .run = run_python,
    },
    {0},
};

static const struct dbx_family family = {.title = "gdb's words", .order = 81, .commands = commands};
DBX_FAMILY(family);
