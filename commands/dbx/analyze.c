/* Asking the profiler: `analyze`, which runs the commands of cdbx-print, and the heap's commands.
 */
#include "commands/dbx/analyze_cost.h"
#include "commands/dbx/completers.h"
#include "commands/dbx/fields.h"
#include "commands/print/interpreter.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "engine/collection.h"
#include "engine/heap_questions.h"

enum { SUMMARY_FUNCTIONS = 10 };

static struct error *summarize(struct dbx *dbx)
{
    struct view *view = session_view(dbx->session);
    struct cost cost;

    TRY(session_view_cost(dbx->session, &cost));

    result_text("experiment", session_collection_status(dbx->session).last_path);
    fields_of_cost(&cost);
    AUTO_FREE char *line = analyze_cost_describe(&cost);
    if (!view->is_for_programs)
        terminal_print(stdout, "%s: %s\n\n",
                       basename(session_collection_status(dbx->session).last_path), line);

    size_t limit = view->limit;
    view->limit = limit ? MIN(limit, SUMMARY_FUNCTIONS) : SUMMARY_FUNCTIONS;
    enum selection_frames frames = view->selection.frames;
    struct error *error =
        view_prefer_python(view)
            ?: print_interpreter_run_words(dbx->printer, 1, (char *[]){"functions", NULL});
    view->limit = limit;
    view->selection.frames = frames;
    if (!error && !view->is_for_programs)
        printf("More: analyze functions | calltree | lines | threads%s%s | spans | advice | help\n",
               cost.has_heap ? " | allocs | leaks" : "", cost.has_locks ? " | locks" : "");
    return error;
}

/* `help` and the settings of the printer work before there is an experiment. */
static bool works_without_experiment(const char *word)
{
    static const char *const names[] = {"help", "limit", "printmode", "pathmap", "outfile"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(word + (*word == '-'), names[i]) == 0)
            return true;
    return false;
}

static struct error *run_analyze(struct shell *shell, const struct invocation *call)
{
    struct dbx *dbx = dbx_of(shell);
    bool is_last = call->argc > 1 && strcmp(call->argv[1], "-last") == 0;
    int count = call->argc - 1 - is_last;
    char *const *words = call->argv + 1 + is_last;

    if (!session_has_experiment(dbx->session) && count > 0 && works_without_experiment(words[0]))
        return print_interpreter_run_words(dbx->printer, count, words);
    TRY(session_update_view(dbx->session));
    session_narrow_view(dbx->session, is_last);

    struct error *error =
        count > 0 ? print_interpreter_ask(dbx->printer, count, words) : summarize(dbx);
    session_narrow_view(dbx->session, false);
    return error;
}

static void complete_analyze(struct shell *shell, struct completion *completion)
{
    bool is_last = completion->argc > 1 && strcmp(completion->argv[1], "-last") == 0;

    if (completion->argc == 1)
        completion_offer(completion, "-last");
    shell_complete(print_interpreter_shell(dbx_of(shell)->printer), completion, 1 + is_last);
}

static struct error *run_showblock(struct shell *shell, const struct invocation *call)
{
    const char *text = call->text;
    AUTO_REPORT struct report report = {0};

    if (strcmp(text, "-a") == 0)
        return command_usage_error(call->command);
    if (text_starts_with(text, "-a ") || text_starts_with(text, "-a\t"))
        text += strlen("-a ");
    TRY(session_heap_block(session_of(shell), text, &report));
    return print_interpreter_show(dbx_of(shell)->printer, &report);
}

/* showmemuse and showleaks take `-a` for all rows, or `-n COUNT`, in place of the view's limit. */
static struct error *run_listing(struct shell *shell, const struct invocation *call)
{
    bool is_of_leaks = strcmp(call->command->name, "showleaks") == 0;
    AUTO_REPORT struct report report = {0};
    uint64_t limit = call->argc == 1 ? SIZE_MAX : 0;

    TRY(session_require_heap(session_of(shell), call->command->name));
    if (call->argc == 3 && strcmp(call->argv[1], "-n") == 0)
        TRY(error_prefix(units_parse_count(call->argv[2], 1, UINT32_MAX, &limit), "%s -n",
                         call->argv[0]));
    else if (call->argc > 2 || (call->argc == 2 && strcmp(call->argv[1], "-a") != 0))
        return command_usage_error(call->command);
    TRY((is_of_leaks ? session_heap_leaks : session_heap_use)(session_of(shell), limit, &report));
    return print_interpreter_show(dbx_of(shell)->printer, &report);
}

static void explain_fault(struct dbx *dbx)
{
    AUTO_REPORT struct report report = {0};
    bool is_found;
    AUTO_ERROR struct error *error = session_heap_fault(dbx->session, &report, &is_found);

    if (is_found)
        error = print_interpreter_show(dbx->printer, &report);
    if (error)
        terminal_warning("%s", error->message);
}

static const struct command commands[] = {
    {
        .name = "analyze",
        .synonyms = "analyse",
        .arguments = "[-last] [COMMAND...]",
        .summary = "Ask about the open or last experiment, as with cdbx-print",
        .help = "Alone, it gives a summary. \"analyze help\" lists the commands. Settings given\n"
                "with a report hold for it alone; alone, as in \"analyze limit 10\", they stay.\n"
                "-last covers only the stretch since the previous stop or, after \"stop slow\",\n"
                "that one call.",
        .example = "analyze -last functions\nanalyze span_select slowest calltree",
        .run = run_analyze,
        .complete = complete_analyze,
    },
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
    .title = "Asking the profiler", .order = 60, .commands = commands, .stop_shown = explain_fault};
DBX_FAMILY(family);
