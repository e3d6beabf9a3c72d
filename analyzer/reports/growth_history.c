#include "analyzer/reports/growth_history.h"

#include "common/clock.h"

enum {
    FEWEST_RISES = 4,
    SHORTEST_RISE_STEPS = GROWTH_STEPS / 8,
    /* Leaves room for a program that releases everything as it shuts down. */
    USUAL_STALL_STEPS = GROWTH_STEPS / 5,
};

/* Sampled amounts are fractions, which may not cancel exactly. */
static const double least_bytes = 0.5;
/* A cache that fills at random gains less and less. */
static const double least_late_share = 0.3;

struct period {
    struct time_interval times;
    double step_ns;
};

struct growth_reader {
    const struct catalog *catalog;
    struct period *periods; /* by process */
    struct numbering sites; /* by process and stack */
    growth_history_array *histories;
};

/* Cuts `times` down to what lies between the first and the last window of the process. */
static void narrow(struct time_interval *times, const struct window_set *set, uint32_t process)
{
    struct time_interval hull = {UINT64_MAX, 0};
    for (size_t i = 0; i < set->count; i++) {
        const struct window *window = &set->windows[i];
        if (window->process == process || window->process == ANY_PROCESS)
            hull = (struct time_interval){MIN(hull.from_ns, window->from_ns),
                                          MAX(hull.to_ns, window->to_ns)};
    }
    times->from_ns = MAX(times->from_ns, hull.from_ns);
    times->to_ns = MIN(times->to_ns, hull.to_ns);
}

static struct period period_of(const struct view *view, uint32_t process)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    struct time_interval times = {catalog->processes.items[process].start_ns,
                                  catalog->processes.items[process].end_ns};
    for (int part = 0; part < SELECTION_PARTS; part++)
        if (view->selection.parts[part].description)
            narrow(&times, &view->selection.parts[part], process);
    uint64_t length_ns = catalog_recorded_ns(catalog_experiment_of(catalog, process), times);
    return (struct period){times, (double)MAX(length_ns, 1) / GROWTH_STEPS};
}

static void fill_steps(struct growth_history *history, unsigned count)
{
    while (history->filled_steps < count)
        history->levels[history->filled_steps++] = history->bytes;
}

static void change(struct growth_reader *reader, const struct event *event, uint32_t stack,
                   double count, uint64_t size)
{
    const struct period *period = &reader->periods[event->process];
    if (event->time_ns > period->times.to_ns)
        return;
    uint32_t site = numbering_get(&reader->sites, (struct key){event->process, stack, 0});
    if (site == reader->histories->count)
        ARRAY_PUSH(reader->histories,
                   (struct growth_history){event->process, stack, .step_ns = period->step_ns});
    struct growth_history *history = &reader->histories->items[site];
    double elapsed_ns =
        catalog_recorded_ns(&reader->catalog->experiments.items[event->experiment],
                            (struct time_interval){period->times.from_ns, event->time_ns});
    fill_steps(history, MIN(elapsed_ns / period->step_ns, GROWTH_STEPS - 1));
    history->bytes += count * (double)size;
    if (event->record->kind == RECORD_ALLOCATION || event->record->kind == RECORD_RELEASE)
        history->count += count;
    if (history->bytes > history->peak_bytes + least_bytes) {
        history->peak_bytes = history->bytes;
        history->peak_ns = event->time_ns;
    }
}

static struct error *visit(void *reader, const struct event *event)
{
    const struct record *record = event->record;
    if (event->process == ANY_PROCESS)
        return NULL;
    if (event->released)
        change(reader, event, event->released->stack, -event->scale, event->released->size);
    else if (record->kind == RECORD_ALLOCATION && record->allocation.address)
        change(reader, event, event->stack, event->scale, record->allocation.size);
    else if (record->kind == RECORD_MAP)
        change(reader, event, event->stack, 1, record->map.size);
    return NULL;
}

struct error *growth_history_read(const struct view *view, growth_history_array *histories)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    AUTO_FREE struct period *periods =
        memory_allocate_array(catalog->processes.count, sizeof *periods);
    for (uint32_t process = 0; process < catalog->processes.count; process++)
        periods[process] = period_of(view, process);
    struct growth_reader reader = {catalog, periods, .histories = histories};
    struct error *error = view_replay(view, REPLAY_BLOCKS, visit, &reader);
    numbering_deinit(&reader.sites);
    ARRAY_FOREACH(history, histories)
        fill_steps(history, GROWTH_STEPS);
    return error;
}

/* The steps that ended higher than any before. */
struct rises {
    unsigned count, first, last, longest_gap;
    double highs[GROWTH_STEPS]; /* the highest level up to each step */
};

static struct rises find_rises(const double *levels)
{
    struct rises rises = {0};
    double high = 0;
    for (unsigned step = 0; step < GROWTH_STEPS; step++) {
        if (levels[step] > high + least_bytes) {
            if (rises.count++)
                rises.longest_gap = MAX(rises.longest_gap, step - rises.last);
            else
                rises.first = step;
            rises.last = step;
            high = levels[step];
        }
        rises.highs[step] = high;
    }
    return rises;
}

struct growth_verdict growth_history_judge(const struct growth_history *history)
{
    struct rises rises = find_rises(history->levels);
    unsigned length = rises.last - rises.first;
    /* An array that doubles waits twice as long for each rise as for the one before. */
    unsigned longest_stall = MAX(USUAL_STALL_STEPS, 2 * rises.longest_gap);
    if (rises.count < FEWEST_RISES || length < SHORTEST_RISE_STEPS ||
        GROWTH_STEPS - 1 - rises.last > longest_stall)
        return (struct growth_verdict){0};

    unsigned middle = rises.first + length / 3, late = rises.last - length / 3;
    double early_high = rises.highs[middle], high = rises.highs[rises.last];
    double middle_rate = (rises.highs[late] - early_high) / (late - middle);
    double late_rate = (high - rises.highs[late]) / (rises.last - late);
    /* A queue whose length varies sets new records too, but falls back between them. */
    double late_low = high;
    for (unsigned step = late + 1; step <= rises.last; step++)
        late_low = MIN(late_low, history->levels[step]);
    return (struct growth_verdict){.is_rising = late_low > early_high &&
                                                late_rate >= least_late_share * middle_rate,
                                   .bytes_per_second = (high - early_high) / (rises.last - middle) /
                                                       history->step_ns * NS_PER_S};
}
