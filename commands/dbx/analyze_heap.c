/* Questions about the traced heap: showblock, showmemuse and showleaks. */
#include "commands/dbx/analyze.h"
#include "commands/dbx/completers.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "engine/heap_questions.h"

static struct error *run_showblock(struct shell *shell, const struct invocation *call)
{
    const char *text = call->text;
    AUTO_REPORT struct report report = {0};

    if (strcmp(text, "-a") == 0)
        return command_usage_error(call->command);
    if (text_starts_with(text, "-a ") || text_starts_with(text, "-a\t"))
        text += strlen("-a ");
    TRY(session_heap_block(session_of(shell), text, &report));
    return print_interpreter_show(analyze_printer(dbx_of(shell)), &report);
}

/* showmemuse and showleaks take `-a` for all rows, or `-n COUNT`, in place of the view's limit. */
static struct error *run_listing(struct shell *shell, const struct invocation *call)
{
    bool is_of_leaks = strcmp(call->command->name, "showleaks") == 0;
    AUTO_REPORT struct report report = {0};
    uint64_t limit = call->argc == 1 ? SIZE_MAX : 0;

    if (call->argc == 3 && strcmp(call->argv[1], "-n") == 0)
        TRY(error_prefix(units_parse_count(call->argv[2], 1, UINT32_MAX, &limit), "%s -n",
                         call->argv[0]));
    else if (call->argc > 2 || (call->argc == 2 && strcmp(call->argv[1], "-a") != 0))
        return command_usage_error(call->command);
    TRY((is_of_leaks ? session_heap_leaks : session_heap_use)(session_of(shell), limit, &report));
    return print_interpreter_show(analyze_printer(dbx_of(shell)), &report);
}

static void explain_fault(struct dbx *dbx, UNUSED void *state)
{
    AUTO_REPORT struct report report = {0};
    bool is_found;
    AUTO_ERROR struct error *error = session_heap_fault(dbx->session, &report, &is_found);

    if (is_found)
        error = print_interpreter_show(analyze_printer(dbx), &report);
    if (error)
        terminal_warning("%s", error->message);
}

static const struct command commands[] = {
    {
        .name = "showblock",
        .arguments = "-a EXPRESSION",
        .summary = "Show the heap block at an address, and who allocated or released it",
        .help = "Needs \"collector heaptrace on\".",
        .example = "showblock -a request->body",
        .flags = COMMAND_RAW | COMMAND_NEEDS_ARGUMENTS,
        .run = run_showblock,
        .complete = complete_expression,
    },
    {
        .name = "showmemuse",
        .arguments = "[-a | -n COUNT]",
        .summary = "List live memory by stack, and its growth since the last time",
        .help = "-a shows all stacks, and -n so many. Needs \"collector heaptrace on\".",
        .example = "showmemuse -n 5",
        .run = run_listing,
    },
    {
        .name = "showleaks",
        .arguments = "[-a | -n COUNT]",
        .summary = "Search the stopped process for blocks that nothing points to",
        .help = "Blocks that only a pointer into their middle leads to are listed separately.\n"
                "-a shows all stacks, and -n so many. Needs \"collector heaptrace on\".",
        .example = "showleaks",
        .run = run_listing,
    },
    {0},
};

static const struct dbx_family family = {
    .title = ANALYZE_TITLE,
    .order = 62,
    .commands = commands,
    .stop_shown = explain_fault,
};
DBX_FAMILY(family);
