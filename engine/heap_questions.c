#include "engine/heap_questions.h"

#include "collector/live/leak_roots.h"
#include "common/arch/arch.h"
#include "common/format/events.h"
#include "engine/session_state.h"
#include "engine/variables.h"

/* Reads the experiment, which must have heap data, and gives the debugged process's index in it. */
static struct error *open_heap(struct live *live, const char *question, uint32_t *process)
{
    struct analysis *analysis;
    if (live->experiment_number) {
        TRY(live_update_view(live));
        if (analysis_catalog(live->view.analysis)->metrics[METRIC_HEAP_ALLOC_COUNT].is_recorded)
            return live_analysis(live, &analysis, process);
    }
    return error_of_kind(ERROR_STATE,
                         "%s needs heap tracing; start it with \"collector %sheaptrace on enable\"",
                         question, live->extension.recording ? "disable " : "");
}

struct error *session_require_heap(struct session *session, const char *question)
{
    uint32_t process = ANY_PROCESS;
    return open_heap(session->live, question, &process);
}

/* Why some live blocks may be missing from the open experiment, or NULL if none can be. */
static const char *why_blocks_are_missing(const struct live *live)
{
    const struct recording *recording = live->extension.recording;
    if (!recording)
        return NULL;
    if (recording->plan.is_running)
        return "tracing began after the program did";
    if (live_current_pid(live) != live->recorded_pid)
        return "the process may have inherited blocks from its parent";
    if (recording->settings.heap_sample_bytes)
        return "the heap is sampled";
    if (recording->control->losses.events > 0)
        return "events were lost";
    if (analysis_catalog(live->view.analysis)->experiments.items[0].was_paused)
        return "collection was paused for a time";
    return NULL;
}

static void add_caveats(const struct live *live, struct report *report)
{
    ARRAY_FOREACH(warning, &analysis_catalog(live->view.analysis)->warnings)
        report_warn(report, "%s", *warning);
    if (!live->extension.recording)
        report_note(report, "This is the heap as it was when the experiment closed.");
}

struct error *session_heap_block(struct session *session, const char *expression,
                                 struct report *report)
{
    struct live *live = session->live;
    struct block_history history;
    uint32_t process = ANY_PROCESS;
    uint64_t address;
    TRY(open_heap(live, "showblock", &process));
    TRY(session_evaluate_integer(session, expression, &address));
    TRY(analysis_find_block(live->view.analysis, process, address, &history));
    heap_reports_block(&live->view, address, &history, report);
    if (!history.is_found && why_blocks_are_missing(live))
        report_note(report, "It may lie in a block that was not traced, as %s.",
                    why_blocks_are_missing(live));
    add_caveats(live, report);
    return NULL;
}

struct error *session_heap_fault(struct session *session, struct report *report, bool *is_found)
{
    const struct stop *stop = session_last_stop(session);
    const siginfo_t *signal = &stop->signal;
    uint64_t address = (uintptr_t)signal->si_addr;
    struct block_history history;
    uint32_t process = ANY_PROCESS;
    *is_found = false;
    if (stop->reason != STOP_SIGNAL || signal->si_code <= 0 ||
        (signal->si_signo != SIGSEGV && signal->si_signo != SIGBUS) ||
        address < ARCH_SMALLEST_PAGE || !live_recording_with(session->live, DATA_HEAP))
        return NULL;
    TRY(open_heap(session->live, "showblock", &process));
    TRY(analysis_find_block(session->live->view.analysis, process, address, &history));
    *is_found = history.is_found && history.is_released;
    if (*is_found)
        heap_reports_block(&session->live->view, address, &history, report);
    return NULL;
}

/* A copy that shares everything with the session's view. */
static struct view limited_view(const struct live *live, size_t limit)
{
    struct view view = live->view;
    view.has_limit |= limit != SIZE_MAX;
    view.limit = limit != SIZE_MAX ? limit : view.limit;
    return view;
}

struct error *session_heap_use(struct session *session, size_t limit, struct report *report)
{
    struct live *live = session->live;
    uint32_t process = ANY_PROCESS;
    TRY(open_heap(live, "showmemuse", &process));
    struct view view = limited_view(live, limit);
    struct heap_census census = {.process = process}, *last = live_last_census(live, process);
    heap_census_take(&census, view.analysis, process);
    heap_reports_use(&view, &census, last, report);
    last = last ?: ARRAY_PUSH(&live->censuses, (struct heap_census){0});
    heap_census_deinit(last);
    *last = census;
    add_caveats(live, report);
    return NULL;
}

static void add_heap_block(void *blocks, const struct block *block, bool is_mapping,
                           UNUSED double scale)
{
    if (!is_mapping)
        ARRAY_PUSH((judged_block_array *)blocks, (struct judged_block){.block = *block});
}

struct error *session_heap_leaks(struct session *session, size_t limit, struct report *report)
{
    struct live *live = session->live;
    AUTO_ARRAY judged_block_array blocks = {0};
    uint32_t process = ANY_PROCESS;
    debugger_hold(session->debugger);
    TRY(open_heap(live, "showleaks", &process));
    struct recording *recording = live_recording_with(live, DATA_HEAP);
    if (!recording)
        return error_of_kind(
            ERROR_STATE,
            "showleaks searches a stopped process while its experiment is open; \"stop in _exit\" "
            "gives a last chance, and \"analyze leaks\" lists what was never released");
    if (events_halted(recording->events))
        return error_of_kind(ERROR_STATE,
                             "showleaks cannot tell which blocks are live, as recording has "
                             "stopped; see \"collector status\"");
    struct view view = limited_view(live, limit);
    const char *reason = why_blocks_are_missing(live);
    analysis_each_block(view.analysis, process, add_heap_block, &blocks);
    TRY(leak_roots_judge(session->debugger, recording, !reason, &blocks));
    heap_reports_leaks(&view, &blocks, report);
    if (reason)
        report_note(report,
                    "Leaks may be missed, as %s: the rest of the heap counts as live memory.",
                    reason);
    add_caveats(live, report);
    return NULL;
}
