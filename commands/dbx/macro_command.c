/* macro. */
#include "commands/dbx/completers.h"
#include "commands/shell/results.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "engine/macro_names.h"

static void show_macro(UNUSED void *context, const struct macro_definition *macro)
{
    AUTO_FREE char *name = string_copy_part(macro->text, strcspn(macro->text, " ("));
    RESULT_ITEM("macros");
    result_text("name", name);
    result_text("definition", macro->text);
    result_text("file", macro->file);
    if (macro->file)
        result_number("line", macro->line);
    if (macro->file)
        terminal_print(stdout, "#define %s  /* %s:%d */\n", macro->text, basename(macro->file),
                       macro->line);
    else
        terminal_print(stdout, "#define %s  /* from the compiler or its command line */\n",
                       macro->text);
}

static struct error *run_macro(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    size_t length = strcspn(call->text, " \t");
    const char *rest = call->text + length + strspn(call->text + length, " \t");
    AUTO_FREE char *expansion = NULL;
    if (!*rest)
        return session_each_macro(session, length ? call->text : NULL, show_macro, NULL);
    if (strncmp(call->text, "expand", length) != 0)
        return command_usage_error(call->command);
    TRY(session_expand_macros(session, rest, &expansion));
    result_text("expansion", expansion);
    terminal_print(stdout, "expands to: %s\n", expansion);
    return NULL;
}

static const struct command commands[] = {
    {
        .name = "macro",
        .arguments = "[NAME | expand TEXT]",
        .summary = "Show the macros that the current line sees, or expand them in a text",
        .help = "The program must be built with -g3, or by Clang with -g -fdebug-macro.",
        .example = "macro expand MAX(a, b)",
        .flags = COMMAND_RAW,
        .run = run_macro,
    },
    {0},
};

static const struct dbx_family family = {.title = "Data", .order = 44, .commands = commands};
DBX_FAMILY(family);
