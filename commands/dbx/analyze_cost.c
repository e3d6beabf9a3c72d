/* The costs that show without being asked for: a line at each stop, and a column in `list`. */
#include "commands/dbx/analyze_cost.h"

#include "commands/dbx/analyze.h"
#include "commands/dbx/show.h"
#include "commands/shell/terminal.h"
#include "common/text.h"
#include "common/units.h"
#include "debugger/control/observer.h"

#include <inttypes.h>

#define SETTING "stop_cost"

/* The inclusive costs of the lines of one file, kept while the target stands still. */
struct line_costs {
    char *file;
    uint64_t generation;
    unsigned experiment;
    struct grouping by_line;
    int metric; /* -1 if the file has no cost */
    enum metric_unit unit;
    double total;
};

struct cost_state {
    /* The live heap as the target resumed, and the experiment that it is of; or 0. */
    int64_t heap_bytes;
    unsigned experiment;
    struct line_costs lines;
};

static const struct session_family family;

int64_t cost_heap_bytes(const struct profile *profile)
{
    return (int64_t)(profile->totals[METRIC_HEAP_LEAK_BYTES] +
                     profile->totals[METRIC_MMAP_LEAK_BYTES]);
}

/* C++ parameters can fill the line. Those of a lambda's enclosing function are part of its name. */
static int length_without_parameters(const char *name)
{
    const char *last = strrchr(name, ')');
    int depth = 0;

    if (!last || strpbrk(last, ":>}") || text_ends_with(name, "operator()"))
        return (int)strlen(name);
    for (const char *each = last; each > name; each--) {
        depth += (*each == ')') - (*each == '(');
        if (depth == 0)
            return (int)(each - name);
    }
    return (int)strlen(name);
}

static void describe_hottest(const struct stacks *stacks, const struct profile *profile,
                             struct buffer *text)
{
    AUTO_GROUPING struct grouping grouping;
    const char *hottest = NULL;
    double most = 0;

    profile_by_function(profile, stacks, &grouping);
    for (size_t i = 0; i < stacks->functions.count; i++) {
        double cost = sums_get(&grouping.exclusive, METRIC_CPU, i);

        if (stacks->functions.items[i].object != NO_OBJECT && cost > most) {
            hottest = stacks->functions.items[i].name;
            most = cost;
        }
    }
    if (hottest)
        buffer_format(text, " (%.0f%% in %.*s)", 100 * most / profile->totals[METRIC_CPU],
                      length_without_parameters(hottest), hottest);
}

char *cost_describe(struct analysis *analysis, const struct profile *profile,
                    const struct cost *cost)
{
    const struct metric *metrics = analysis_catalog(analysis)->metrics;
    uint64_t waits = (uint64_t)profile->totals[METRIC_SYNC_COUNT];
    struct buffer text = {0};

    buffer_format(&text, "%s wall", units_format_time(cost->wall_ns).text);
    if (metrics[METRIC_CPU].is_recorded) {
        buffer_format(&text, ", %s CPU",
                      units_format_time((uint64_t)profile->totals[METRIC_CPU]).text);
        describe_hottest(analysis_stacks(analysis), profile, &text);
    }
    if (metrics[METRIC_HEAP_ALLOC_COUNT].is_recorded)
        buffer_format(&text, ", heap %c%s", cost->heap_bytes < 0 ? '-' : '+',
                      units_format_size(imaxabs(cost->heap_bytes)).text);
    if (metrics[METRIC_SYNC_TIME].is_recorded)
        buffer_format(&text, ", %" PRIu64 " lock wait%s", waits, waits == 1 ? "" : "s");
    if (waits > 0)
        buffer_format(&text, " (%s)",
                      units_format_time((uint64_t)profile->totals[METRIC_SYNC_TIME]).text);
    return buffer_take(&text);
}

static bool shows_costs(const struct session *session)
{
    return extension_recording(analyze_live(session)->extension) &&
           session_setting_is_on(session, SETTING);
}

static struct error *read_heap_bytes(struct session *session, int64_t *bytes)
{
    struct view *view;
    const struct profile *profile;

    *bytes = 0;
    if (!live_recording_with(analyze_live(session), TRACING_HEAP))
        return NULL;
    TRY(analyze_view(session, &view));
    TRY(analysis_profile(view->analysis, &(struct selection){0}, &profile));
    *bytes = cost_heap_bytes(profile);
    return NULL;
}

static struct error *print_cost_line(struct session *session, const struct cost_state *state)
{
    const struct live *live = analyze_live(session);
    CLEANUP(selection_deinit) struct selection stretch = {0};
    const struct profile *profile;
    struct view *view;
    struct cost cost;

    TRY(analyze_view(session, &view));
    TRY(read_heap_bytes(session, &cost.heap_bytes));
    cost.heap_bytes -= state->heap_bytes;
    cost.wall_ns = analyze_select_last(session, &stretch);
    TRY(analysis_profile(view->analysis, &stretch, &profile));
    if (live->slow_call.tid)
        cost.heap_bytes = cost_heap_bytes(profile);

    bool is_paused = recording_is_paused(extension_recording(live->extension));
    if (is_paused && profile->totals[METRIC_CPU] == 0)
        return NULL;

    AUTO_FREE char *line = cost_describe(view->analysis, profile, &cost);
    terminal_set_style(stdout, TERMINAL_CYAN);
    terminal_print(stdout, "cost%s: %s%s", live->slow_call.tid ? " of the call" : "", line,
                   is_paused ? "; now paused" : "");
    terminal_set_style(stdout, TERMINAL_PLAIN);
    putchar('\n');
    return NULL;
}

static void stop_shown(struct session *session, void *data)
{
    struct cost_state *state = data;

    if (shows_costs(session) && state->experiment == analyze_experiment_number(session))
        debugger_warn(session->debugger, print_cost_line(session, state));
}

static void on_resuming(void *data)
{
    struct session *session = data;
    struct cost_state *state = session_state(session, &family);

    state->experiment = shows_costs(session) ? analyze_experiment_number(session) : 0;
    if (state->experiment)
        debugger_warn(session->debugger, read_heap_bytes(session, &state->heap_bytes));
}

static void line_costs_deinit(struct line_costs *lines)
{
    free(lines->file);
    grouping_deinit(&lines->by_line);
    *lines = (struct line_costs){.metric = -1};
}

void cost_forget_lines(struct session *session)
{
    line_costs_deinit(&((struct cost_state *)session_state(session, &family))->lines);
}

static struct error *read_line_costs(struct session *session, struct line_costs *lines)
{
    const struct profile *profile;
    struct view *view;

    TRY(analyze_view(session, &view));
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

static struct units_text format_cost(double cost, enum metric_unit unit)
{
    struct units_text count;

    if (unit == UNIT_NANOSECONDS)
        return units_format_time((uint64_t)cost);
    if (unit == UNIT_BYTES)
        return units_format_size((uint64_t)cost);
    snprintf(count.text, sizeof count.text, "%.0f", cost);
    return count;
}

static bool note_line(struct session *session, const char *file, int line, char *note, size_t size)
{
    struct line_costs *lines = &((struct cost_state *)session_state(session, &family))->lines;

    if (!shows_costs(session))
        return false;

    uint64_t generation = debugger_process(session->debugger)->generation;
    unsigned experiment = analyze_experiment_number(session);
    if (!lines->file || strcmp(lines->file, file) != 0 || lines->generation != generation ||
        lines->experiment != experiment) {
        line_costs_deinit(lines);
        lines->file = string_copy(file);
        lines->generation = generation;
        lines->experiment = experiment;
        debugger_warn(session->debugger, read_line_costs(session, lines));
    }
    if (lines->metric < 0)
        return false;

    double cost = sums_get(&lines->by_line.inclusive, lines->metric, line);
    snprintf(note, size, "%9s %5.1f%%", format_cost(cost, lines->unit).text,
             100 * cost / lines->total);
    return cost > 0;
}

static const struct observer observer = {.resuming = on_resuming};

static void init(struct session *session, UNUSED void *state)
{
    debugger_subscribe(session->debugger, &observer, session);
    show_set_line_notes(session, note_line);
}

static void deinit(struct session *session, void *state)
{
    debugger_unsubscribe(session->debugger, &observer, session);
    line_costs_deinit(&((struct cost_state *)state)->lines);
}

static const struct session_setting settings[] = {
    {SETTING, "on", "on|off", "While collecting, show costs at each stop and in list", NULL},
    {0},
};

static const struct session_family family = {
    .order = 95, /* after the families whose state `init` uses; its line ends a stop's report */
    .settings = settings,
    .state_size = sizeof(struct cost_state),
    .init = init,
    .deinit = deinit,
    .stop_shown = stop_shown,
};
SESSION_FAMILY(family);
