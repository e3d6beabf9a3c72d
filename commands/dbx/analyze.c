/* `analyze`: the commands of cdbx-print, on the experiment of this session. */
#include "commands/dbx/analyze.h"

#include "commands/dbx/analyze_cost.h"
#include "commands/print/question.h"
#include "commands/shell/terminal.h"
#include "engine/collection.h"

enum { SUMMARY_FUNCTIONS = 10 };

static const struct dbx_family family;

struct print_interpreter *analyze_printer(const struct dbx *dbx)
{
    return *(struct print_interpreter **)dbx_state(dbx, &family);
}

static struct error *summarize(struct dbx *dbx)
{
    struct view *view = session_view(dbx->session);
    struct cost cost;

    TRY(session_view_cost(dbx->session, &cost));

    AUTO_FREE char *line = analyze_cost_describe(&cost);
    if (!view->is_for_programs)
        terminal_print(stdout, "%s: %s\n\n",
                       basename(session_collection_status(dbx->session).last_path), line);

    size_t limit = view->limit;
    view->limit = limit ? MIN(limit, SUMMARY_FUNCTIONS) : SUMMARY_FUNCTIONS;
    struct error *error =
        print_interpreter_run_words(analyze_printer(dbx), 1, (char *[]){"functions", NULL});
    view->limit = limit;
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
    struct print_interpreter *printer = analyze_printer(dbx);
    bool is_last = call->argc > 1 && strcmp(call->argv[1], "-last") == 0;
    int count = call->argc - 1 - is_last;
    char *const *words = call->argv + 1 + is_last;

    if (!session_has_experiment(dbx->session) && count > 0 && works_without_experiment(words[0]))
        return print_interpreter_run_words(printer, count, words);
    TRY(session_update_view(dbx->session));
    session_narrow_view(dbx->session, is_last);

    struct error *error = count > 0 ? question_ask(printer, count, words) : summarize(dbx);
    session_narrow_view(dbx->session, false);
    return error;
}

static void complete_analyze(struct shell *shell, struct completion *completion)
{
    bool is_last = completion->argc > 1 && strcmp(completion->argv[1], "-last") == 0;

    if (completion->argc == 1)
        completion_offer(completion, "-last");
    shell_complete(print_interpreter_shell(analyze_printer(dbx_of(shell))), completion,
                   1 + is_last);
}

static void init(struct dbx *dbx, void *state)
{
    *(struct print_interpreter **)state = print_interpreter_create(session_view(dbx->session));
}

static void deinit(struct dbx *dbx, UNUSED void *state)
{
    terminal_report(print_interpreter_destroy(analyze_printer(dbx)));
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
    {0},
};

static const struct dbx_family family = {
    .title = ANALYZE_TITLE,
    .order = 60,
    .commands = commands,
    .state_size = sizeof(struct print_interpreter *),
    .init = init,
    .deinit = deinit,
};
DBX_FAMILY(family);
