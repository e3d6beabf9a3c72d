#include "engine/costs.h"

#include "debugger/control/observer.h"
#include "engine/machine_state.h"
#include "engine/session_state.h"

void costs_forget_lines(struct session *session)
{
    struct line_costs *lines = &session->costs.lines;
    free(lines->file);
    grouping_deinit(&lines->by_line);
    *lines = (struct line_costs){.metric = -1};
}

struct view *session_view(struct session *session)
{
    return &session->live->view;
}

bool session_has_experiment(const struct session *session)
{
    return session->live->experiment_number != 0;
}

struct error *session_update_view(struct session *session)
{
    costs_forget_lines(session);
    return live_update_view(session->live);
}

static void select_last(struct session *session, struct selection *selection)
{
    const struct live *live = session->live;
    const struct slow_call *call = &session->slow_call;
    struct window window = window_of_process(ANY_PROCESS);
    if (!call->tid) {
        window.from_ns = live->stopwatch.resumed.time_ns;
        selection_set(selection, SELECT_STRETCH, "the stretch since the previous stop", &window, 1);
        return;
    }
    /* The window has no end: the thread has not run since, and its last CPU time is recorded at the
     * stop. */
    window.from_ns = call->start_ns;
    window.process = analysis_find_process(live->view.analysis, live_current_pid(live));
    if (window.process != ANY_PROCESS)
        window.thread = analysis_find_thread(live->view.analysis, window.process, call->tid);
    selection_set(selection, SELECT_STRETCH, "the slow call", &window, window.thread != ANY_THREAD);
}

static uint64_t last_wall_ns(const struct session *session)
{
    return session->slow_call.tid ? session->slow_call.wall_ns
                                  : stopwatch_stretch_ns(&session->live->stopwatch);
}

void session_narrow_view(struct session *session, bool to_last)
{
    session->costs.is_narrowed = to_last;
    if (to_last)
        select_last(session, &session_view(session)->selection);
    else
        selection_set(&session_view(session)->selection, SELECT_STRETCH, NULL, NULL, 0);
}

/* The bytes of the profile's blocks and mappings that are still live. */
static int64_t live_bytes_of(const struct profile *profile)
{
    return (int64_t)(profile->totals[METRIC_HEAP_LEAK_BYTES] +
                     profile->totals[METRIC_MMAP_LEAK_BYTES]);
}

static void find_hottest(const struct stacks *stacks, const struct profile *profile,
                         struct cost *cost)
{
    AUTO_GROUPING struct grouping grouping;
    profile_by_function(profile, stacks, &grouping);
    for (size_t index = 0; index < stacks->functions.count; index++) {
        double share =
            sums_get(&grouping.exclusive, METRIC_CPU, index) / profile->totals[METRIC_CPU];
        if (stacks->functions.items[index].object != NO_OBJECT && share > cost->hottest_share) {
            cost->hottest = stacks->functions.items[index].name;
            cost->hottest_share = share;
        }
    }
}

static void add_io(const struct metric *metrics, const struct profile *profile, struct cost *cost)
{
    const double *totals = profile->totals;
    cost->has_io = metrics[METRIC_IO_READ_TIME].is_recorded;
    /* Each call charges one of the times, whereas a copy counts as both a read and a write. */
    cost->io_calls = profile->event_counts[METRIC_IO_READ_TIME] +
                     profile->event_counts[METRIC_IO_WRITE_TIME] +
                     profile->event_counts[METRIC_IO_OTHER_TIME];
    cost->io_ns = (uint64_t)(totals[METRIC_IO_READ_TIME] + totals[METRIC_IO_WRITE_TIME] +
                             totals[METRIC_IO_OTHER_TIME]);
    cost->io_read_bytes = (uint64_t)totals[METRIC_IO_READ_BYTES];
    cost->io_write_bytes = (uint64_t)totals[METRIC_IO_WRITE_BYTES];
}

static struct cost cost_of(struct analysis *analysis, const struct profile *profile,
                           uint64_t wall_ns)
{
    const struct metric *metrics = analysis_catalog(analysis)->metrics;
    struct cost cost = {.wall_ns = wall_ns,
                        .has_cpu = metrics[METRIC_CPU].is_recorded,
                        .has_heap = metrics[METRIC_HEAP_ALLOC_COUNT].is_recorded,
                        .has_locks = metrics[METRIC_SYNC_TIME].is_recorded,
                        .cpu_ns = (uint64_t)profile->totals[METRIC_CPU],
                        .heap_bytes = live_bytes_of(profile),
                        .lock_waits = (uint64_t)profile->totals[METRIC_SYNC_COUNT],
                        .lock_wait_ns = (uint64_t)profile->totals[METRIC_SYNC_TIME]};
    add_io(metrics, profile, &cost);
    if (cost.cpu_ns)
        find_hottest(analysis_stacks(analysis), profile, &cost);
    return cost;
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

struct error *session_view_cost(struct session *session, struct cost *result)
{
    struct view *view = session_view(session);
    const struct profile *profile;
    TRY(live_update_view(session->live));
    TRY(view_profile(view, &profile));
    *result = cost_of(view->analysis, profile,
                      session->costs.is_narrowed ? last_wall_ns(session)
                                                 : recorded_ns(analysis_catalog(view->analysis)));
    return NULL;
}

void session_track_costs(struct session *session, bool tracks)
{
    session->costs.is_off = !tracks;
}

static bool is_tracking(const struct session *session)
{
    return !session->costs.is_off && session->live->extension.recording;
}

static struct error *read_live_bytes(struct session *session, int64_t *bytes)
{
    const struct profile *profile;
    *bytes = 0;
    if (!live_recording_with(session->live, DATA_HEAP))
        return NULL;
    TRY(live_update_view(session->live));
    TRY(analysis_profile(session_view(session)->analysis, &(struct selection){0}, &profile));
    *bytes = live_bytes_of(profile);
    return NULL;
}

struct error *session_stretch_cost(struct session *session, struct cost *result, bool *is_known)
{
    CLEANUP(selection_deinit) struct selection stretch = {0};
    const struct profile *profile;
    int64_t live_bytes;
    *is_known = false;
    if (!is_tracking(session) || session->costs.experiment != session->live->experiment_number)
        return NULL;
    TRY(live_update_view(session->live));
    TRY(read_live_bytes(session, &live_bytes));
    select_last(session, &stretch);
    TRY(analysis_profile(session_view(session)->analysis, &stretch, &profile));
    *result = cost_of(session_view(session)->analysis, profile, last_wall_ns(session));
    result->is_of_call = session->slow_call.tid != 0;
    result->is_paused = recording_is_paused(session->live->extension.recording);
    if (!result->is_of_call)
        result->heap_bytes = live_bytes - session->costs.heap_bytes;
    *is_known = !result->is_paused || result->cpu_ns > 0;
    return NULL;
}

static struct error *read_line_costs(struct session *session, struct line_costs *lines)
{
    struct view *view = session_view(session);
    const struct profile *profile;
    TRY(live_update_view(session->live));
    TRY(view_refresh(view));
    TRY(view_profile(view, &profile));

    const struct stacks *stacks = analysis_stacks(view->analysis);
    AUTO_FREE uint32_t *line_of_stack =
        memory_allocate_array(stacks->stacks.count, sizeof *line_of_stack);
    size_t line_count = 0;
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        const struct code_frame *frame = stacks_frame(stacks, stack);
        bool is_here = frame->file && strcmp(frame->file, lines->file) == 0;
        line_of_stack[stack] = is_here ? frame->line : NO_GROUP;
        line_count = is_here ? MAX(line_count, (size_t)frame->line + 1) : line_count;
    }

    int metric = view_main_metric(view);
    if (line_count == 0 || metric < 0 || profile->totals[metric] == 0)
        return NULL;
    profile_group(profile, stacks, line_of_stack, line_count, &lines->by_line);
    lines->metric = metric;
    lines->unit = analysis_catalog(view->analysis)->metrics[metric].unit;
    lines->total = profile->totals[metric];
    return NULL;
}

struct line_cost session_line_cost(struct session *session, const char *file, int line)
{
    struct line_costs *lines = &session->costs.lines;
    if (!is_tracking(session))
        return (struct line_cost){0};
    if (!lines->file || strcmp(lines->file, file) != 0 ||
        lines->generation != session_generation(session) ||
        lines->experiment != session->live->experiment_number) {
        costs_forget_lines(session);
        lines->file = string_copy(file);
        lines->generation = session_generation(session);
        lines->experiment = session->live->experiment_number;
        debugger_warn(session->debugger, read_line_costs(session, lines));
    }
    if (lines->metric < 0)
        return (struct line_cost){0};
    double amount = sums_get(&lines->by_line.inclusive, lines->metric, line);
    return (struct line_cost){amount, amount / lines->total, lines->unit};
}

/* Told of the stretch in advance, the analysis sums its events as it reads them, in one pass. */
static void on_resuming(void *data)
{
    struct session *session = data;
    struct cost_meter *meter = &session->costs;
    CLEANUP(selection_deinit) struct selection stretch = {0};
    meter->experiment = is_tracking(session) ? session->live->experiment_number : 0;
    if (!session->live->extension.recording)
        return;
    if (error_occurred(live_load_experiment(session->live)))
        return; /* The next request for a cost gets the same error, and returns it. */
    select_last(session, &stretch);
    analysis_prepare(session_view(session)->analysis, &stretch);
    if (meter->experiment)
        debugger_warn(session->debugger, read_live_bytes(session, &meter->heap_bytes));
}

const struct observer costs_observer = {.resuming = on_resuming};
