/* Questions about the traced heap: showblock, showmemuse and showleaks. */
#include "collector/live/heap_reports.h"
#include "collector/live/leak_roots.h"
#include "commands/dbx/analyze.h"
#include "commands/dbx/visit.h"
#include "common/format/events.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/control/observer.h"

struct heap_state {
    /* What the last `showmemuse` saw, and in which experiment; or 0. */
    struct heap_census census;
    unsigned experiment;
};

struct heap {
    struct view *view;
    uint32_t process;
};

static const struct session_family family;

static struct error *open_heap(struct session *session, const char *command, struct heap *heap)
{
    struct analysis *analysis;

    *heap = (struct heap){print_session_view(analyze_print_session(session)), ANY_PROCESS};
    if (analyze_experiment_number(session)) {
        TRY(analyze_view(session, &heap->view));
        if (analysis_catalog(heap->view->analysis)->metrics[METRIC_HEAP_ALLOC_COUNT].is_recorded)
            return live_analysis(analyze_live(session), &analysis, &heap->process);
    }
    return error_format("%s needs heap tracing; start it with \"collector %sheaptrace on enable\"",
                        command,
                        extension_recording(analyze_live(session)->extension) ? "disable " : "");
}

/* Why some live blocks may be missing from the open experiment, or NULL if none can be. */
static const char *why_blocks_are_missing(const struct recording *recording,
                                          const struct heap *heap)
{
    if (recording_target(recording)->origin == RECORDING_RUNNING)
        return "tracing began after the program did";
    if (recording_settings(recording)->heap_sample_bytes)
        return "the heap is sampled";
    if (recording_control(recording)->losses.events > 0)
        return "events were lost";
    if (analysis_catalog(heap->view->analysis)->experiments.items[0].was_paused)
        return "collection was paused for a time";
    return NULL;
}

static struct error *show_report(struct session *session, const struct heap *heap,
                                 struct report *report)
{
    ARRAY_FOREACH(warning, &analysis_catalog(heap->view->analysis)->warnings)
        report_warn(report, "%s", *warning);
    if (!extension_recording(analyze_live(session)->extension))
        report_note(report, "This is the heap as it was when the experiment closed.");
    return print_session_show(analyze_print_session(session), report);
}

static struct error *run_showblock(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    const char *text = call->text;
    AUTO_REPORT struct report report = {0};
    struct block_history history;
    struct heap heap;
    uint64_t address;

    if (strcmp(text, "-a") == 0)
        return command_usage_error(call->command);
    if (text_starts_with(text, "-a ") || text_starts_with(text, "-a\t"))
        text += strlen("-a ");
    TRY(open_heap(session, "showblock", &heap));
    TRY(visit_evaluate_integer(session, text, &address));
    TRY(analysis_find_block(heap.view->analysis, heap.process, address, &history));

    const struct recording *recording = extension_recording(analyze_live(session)->extension);
    const char *reason =
        recording && !history.is_found ? why_blocks_are_missing(recording, &heap) : NULL;
    heap_reports_block(heap.view, address, &history, &report);
    if (reason)
        report_note(&report, "It may lie in a block that was not traced, as %s.", reason);
    return show_report(session, &heap, &report);
}

/* Takes `-a` for all rows, or `-n COUNT`, in place of the view's limit. */
static struct error *parse_limit(const struct invocation *call, struct view *view)
{
    uint64_t count = 0;

    if (call->argc == 1)
        return NULL;
    if (call->argc == 3 && strcmp(call->argv[1], "-n") == 0)
        TRY(error_prefix(units_parse_count(call->argv[2], 1, UINT32_MAX, &count), "%s -n",
                         call->argv[0]));
    else if (call->argc != 2 || strcmp(call->argv[1], "-a") != 0)
        return command_usage_error(call->command);
    view->limit = count;
    view->has_limit = true;
    return NULL;
}

static struct error *run_showmemuse(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    struct heap_state *state = session_state(session, &family);
    AUTO_REPORT struct report report = {0};
    struct heap_census census = {0};
    struct heap heap;

    TRY(open_heap(session, "showmemuse", &heap));

    struct view view = *heap.view;
    TRY(parse_limit(call, &view));
    heap_census_take(&census, view.analysis, heap.process);
    heap_reports_use(
        &view, &census,
        state->experiment == analyze_experiment_number(session) ? &state->census : NULL, &report);
    heap_census_deinit(&state->census);
    *state = (struct heap_state){census, analyze_experiment_number(session)};
    return show_report(session, &heap, &report);
}

static void add_heap_block(void *blocks, const struct block *block, bool is_mapping,
                           UNUSED double scale)
{
    if (!is_mapping)
        ARRAY_PUSH((judged_block_array *)blocks, (struct judged_block){.block = *block});
}

static struct error *run_showleaks(struct shell *shell, const struct invocation *call)
{
    struct session *session = session_of(shell);
    AUTO_REPORT struct report report = {0};
    AUTO_ARRAY judged_block_array blocks = {0};
    struct heap heap;

    TRY(open_heap(session, "showleaks", &heap));

    struct recording *recording = live_recording_with(analyze_live(session), TRACING_HEAP);
    if (!recording)
        return error_format(
            "showleaks searches a stopped process while its experiment is open; \"stop in _exit\" "
            "gives a last chance, and \"analyze leaks\" lists what was never released");
    if (events_halted(recording_events(recording)))
        return error_format("showleaks cannot tell which blocks are live, as recording has "
                            "stopped; see \"collector status\"");

    struct view view = *heap.view;
    const char *reason = why_blocks_are_missing(recording, &heap);
    TRY(parse_limit(call, &view));
    analysis_each_block(view.analysis, heap.process, add_heap_block, &blocks);
    TRY(leak_roots_judge(session->debugger, recording, !reason, &blocks));
    heap_reports_leaks(&view, &blocks, &report);
    if (reason)
        report_note(&report,
                    "Leaks may be missed, as %s: the rest of the heap counts as live memory.",
                    reason);
    return show_report(session, &heap, &report);
}

static struct error *explain_fault(struct session *session, uint64_t address)
{
    AUTO_REPORT struct report report = {0};
    struct block_history history;
    struct heap heap;

    TRY(open_heap(session, "showblock", &heap));
    TRY(analysis_find_block(heap.view->analysis, heap.process, address, &history));
    if (!history.is_found || !history.is_released)
        return NULL;
    heap_reports_block(heap.view, address, &history, &report);
    return print_session_show(analyze_print_session(session), &report);
}

static void stop_shown(struct session *session, UNUSED void *state)
{
    enum { NULL_PAGE_BYTES = 4096 };
    const struct stop *stop = debugger_last_stop(session->debugger);
    const siginfo_t *signal = &stop->signal;
    bool is_fault = stop->reason == STOP_SIGNAL && signal->si_code > 0 &&
                    (signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS);

    if (is_fault && (uintptr_t)signal->si_addr >= NULL_PAGE_BYTES &&
        live_recording_with(analyze_live(session), TRACING_HEAP))
        debugger_warn(session->debugger, explain_fault(session, (uintptr_t)signal->si_addr));
}

static void deinit(UNUSED struct session *session, void *state)
{
    heap_census_deinit(&((struct heap_state *)state)->census);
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
        .complete = visit_complete_expression,
    },
    {
        .name = "showmemuse",
        .arguments = "[-a | -n COUNT]",
        .summary = "List live memory by stack, and its growth since the last time",
        .help = "-a shows all stacks, and -n so many. Needs \"collector heaptrace on\".",
        .example = "showmemuse -n 5",
        .run = run_showmemuse,
    },
    {
        .name = "showleaks",
        .arguments = "[-a | -n COUNT]",
        .summary = "Search the stopped process for blocks that nothing points to",
        .help = "Blocks that only a pointer into their middle leads to are listed separately.\n"
                "-a shows all stacks, and -n so many. Needs \"collector heaptrace on\".",
        .example = "showleaks",
        .run = run_showleaks,
    },
    {0},
};

static const struct session_family family = {
    .title = ANALYZE_TITLE,
    .order = ANALYZE_FAMILY_ORDER + 2,
    .commands = commands,
    .state_size = sizeof(struct heap_state),
    .deinit = deinit,
    .stop_shown = stop_shown,
};
SESSION_FAMILY(family);
