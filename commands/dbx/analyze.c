/* `analyze`: the commands of cdbx-print, on the experiment of this session. */
#include "commands/dbx/analyze.h"

#include "commands/dbx/analyze_cost.h"
#include "commands/dbx/collector.h"
#include "commands/print/question.h"
#include "commands/shell/terminal.h"
#include "debugger/control/observer.h"

enum { SUMMARY_FUNCTIONS = 10 };

struct analyze_state {
    struct print_session *print;
    unsigned opened_number; /* counts the experiments */
    unsigned loaded_number; /* the one that `print` holds, or 0 */
};

static const struct session_family family;

struct print_session *analyze_print_session(const struct session *session)
{
    return ((struct analyze_state *)session_state(session, &family))->print;
}

unsigned analyze_experiment_number(const struct session *session)
{
    return ((struct analyze_state *)session_state(session, &family))->opened_number;
}

/* The user's own files can be overwritten by a rebuild, so those come from the archive. */
static struct symbols *lend_symbols(void *debugger, const struct symbols_build_id *id)
{
    const struct process *process = debugger_process(debugger);

    for (struct module *module = process ? process->modules : NULL; module; module = module->next) {
        struct symbols *symbols = live_is_system_file(module) ? module_symbols(module) : NULL;

        if (symbols && symbols_build_id_equal(symbols_build_id(symbols), id))
            return symbols;
    }
    return NULL;
}

/* Reads no events. */
static struct error *load_experiment(struct session *session)
{
    struct analyze_state *state = session_state(session, &family);
    const char *path = extension_last_path(collector_extension(session));

    if (state->loaded_number && state->loaded_number == state->opened_number)
        return NULL;
    if (!path)
        return error_format("there is no experiment to ask; \"collector enable\" starts one");
    print_session_clear(state->print);
    analysis_borrow_symbols(print_session_view(state->print)->analysis, lend_symbols,
                            session->debugger);
    TRY(print_session_add(state->print, path));
    state->loaded_number = state->opened_number;
    return NULL;
}

static struct error *prepare_experiment(struct session *session)
{
    struct recording *recording = extension_recording(collector_extension(session));

    if (recording)
        recording_flush(recording);
    return load_experiment(session);
}

struct error *analyze_view(struct session *session, struct view **view)
{
    TRY(prepare_experiment(session));
    *view = print_session_view(analyze_print_session(session));
    return analysis_update((*view)->analysis);
}

static struct error *provide_analysis(void *session, struct analysis **result)
{
    struct view *view;

    TRY(analyze_view(session, &view));
    *result = view->analysis;
    return NULL;
}

uint64_t analyze_select_last(struct session *session, struct selection *selection)
{
    const struct live *live = analyze_live(session);
    const struct slow_call *call = &live->slow_call;
    struct window window = window_of_process(ANY_PROCESS);

    if (!call->tid) {
        window.from_ns = live->stopwatch.resumed.time_ns;
        selection_set(selection, SELECT_STRETCH, "the stretch since the previous stop", &window, 1);
        return stopwatch_stretch_ns(&live->stopwatch);
    }

    /* The thread has not run since, and the window must take the CPU time settled at the stop. */
    const struct analysis *analysis = print_session_view(analyze_print_session(session))->analysis;
    window.from_ns = call->start_ns;
    window.process = analysis_find_process(analysis, live->recorded_pid);
    if (window.process != ANY_PROCESS)
        window.thread = analysis_find_thread(analysis, window.process, call->tid);
    selection_set(selection, SELECT_STRETCH, "the slow call", &window, window.thread != ANY_THREAD);
    return call->wall_ns;
}

/* The experiment's length, less the time that it was paused or stopped. */
static uint64_t recorded_ns(const struct catalog *catalog)
{
    const struct catalog_experiment *experiment = &catalog->experiments.items[0];
    uint64_t total_ns = experiment->end_ns - experiment->start_ns;

    ARRAY_FOREACH(gap, &experiment->gaps)
        total_ns -= MIN(gap->to_ns, experiment->end_ns) - MIN(gap->from_ns, experiment->end_ns);
    return total_ns;
}

static void print_further_commands(const struct catalog *catalog)
{
    printf("More: analyze functions | calltree | lines | threads%s%s | spans | advice | help\n",
           catalog->metrics[METRIC_HEAP_ALLOC_COUNT].is_recorded ? " | allocs | leaks" : "",
           catalog->metrics[METRIC_SYNC_TIME].is_recorded ? " | locks" : "");
}

static struct error *summarize(struct session *session, struct view *view, uint64_t wall_ns)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    const struct profile *profile;

    TRY(view_profile(view, &profile));

    struct cost cost = {.wall_ns = wall_ns, .heap_bytes = cost_heap_bytes(profile)};
    AUTO_FREE char *line = cost_describe(view->analysis, profile, &cost);
    if (!view->is_for_programs)
        terminal_print(stdout, "%s: %s\n\n", basename(catalog->experiments.items[0].path), line);

    size_t limit = view->limit;
    view->limit = limit ? MIN(limit, SUMMARY_FUNCTIONS) : SUMMARY_FUNCTIONS;
    struct error *error =
        print_session_run_words(analyze_print_session(session), 1, (char *[]){"functions", NULL});
    view->limit = limit;
    if (!error && !view->is_for_programs)
        print_further_commands(catalog);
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
    struct session *session = session_of(shell);
    struct print_session *print = analyze_print_session(session);
    bool is_last = call->argc > 1 && strcmp(call->argv[1], "-last") == 0;
    int count = call->argc - 1 - is_last;
    char *const *words = call->argv + 1 + is_last;
    struct view *view;

    if (!analyze_experiment_number(session) && count > 0 && works_without_experiment(words[0]))
        return print_session_run_words(print, count, words);
    TRY(analyze_view(session, &view));
    cost_forget_lines(session);

    uint64_t wall_ns = is_last ? analyze_select_last(session, &view->selection)
                               : recorded_ns(analysis_catalog(view->analysis));
    struct error *error =
        count > 0 ? question_ask(print, count, words) : summarize(session, view, wall_ns);
    selection_set(&view->selection, SELECT_STRETCH, NULL, NULL, 0);
    return error;
}

static void complete_analyze(struct shell *shell, struct completion *completion)
{
    bool is_last = completion->argc > 1 && strcmp(completion->argv[1], "-last") == 0;

    if (completion->argc == 1)
        completion_offer(completion, "-last");
    shell_complete(print_session_shell(analyze_print_session(session_of(shell))), completion,
                   1 + is_last);
}

/* Announcing the stretch lets the analysis sum it as it reads, with no second pass. */
static void on_resuming(void *data)
{
    struct session *session = data;
    struct selection stretch = {0};

    if (!extension_recording(collector_extension(session)))
        return;

    AUTO_ERROR struct error *error = load_experiment(session);
    if (error)
        return; /* the next question gets the same error, and shows it */
    analyze_select_last(session, &stretch);
    analysis_prepare(print_session_view(analyze_print_session(session))->analysis, &stretch);
    selection_deinit(&stretch);
}

static void on_opened(void *context, UNUSED struct recording *recording)
{
    ((struct analyze_state *)context)->opened_number++;
}

static const struct observer observer = {.resuming = on_resuming};
static const struct extension_listener listener = {.opened = on_opened};

static void init(struct session *session, void *data)
{
    struct analyze_state *state = data;

    state->print = print_session_create(session->options->buildid_dir);
    extension_listen(collector_extension(session), &listener, state);
    live_connect(analyze_live(session), collector_extension(session), provide_analysis, session);
    debugger_subscribe(session->debugger, &observer, session);
}

static void deinit(struct session *session, void *state)
{
    debugger_unsubscribe(session->debugger, &observer, session);
    terminal_report(print_session_destroy(((struct analyze_state *)state)->print));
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

static const struct session_family family = {
    .title = ANALYZE_TITLE,
    .order = ANALYZE_FAMILY_ORDER,
    .commands = commands,
    .state_size = sizeof(struct analyze_state),
    .init = init,
    .deinit = deinit,
};
SESSION_FAMILY(family);
