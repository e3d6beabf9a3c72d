/* Advice for a run that mostly waits. */
#include "analyzer/reports/advice/waiting.h"

#include "analyzer/model/whole_number.h"
#include "analyzer/reports/own_place.h"
#include "common/clock.h"
#include "common/units.h"

#include <inttypes.h>

#define SHORTEST_RUN_NS (200 * NS_PER_MS)
/* What one preemption may have cost, on a machine with several tasks for each CPU. */
#define PREEMPTION_NS (25 * NS_PER_MS)
enum { WAITS_PER_PREEMPTION = 8, FEWEST_WAITS = 50 };

uint64_t waiting_run_ns(const struct advisor *advisor)
{
    const struct catalog *catalog = advisor->catalog;
    uint64_t longest_ns = 0;
    for (uint32_t i = 0; i < catalog->threads.count; i++) {
        const struct catalog_thread *thread = &catalog->threads.items[i];
        uint64_t selected_ns = catalog_selected_ns(
            catalog_experiment_of(catalog, thread->process), &advisor->view->selection,
            thread->process, i, (struct time_interval){thread->start_ns, thread->end_ns});
        longest_ns = MAX(longest_ns, selected_ns);
    }
    return longest_ns;
}

static struct resource_use selected_use(const struct advisor *advisor)
{
    struct resource_use use = {0};
    ARRAY_FOREACH(point, &advisor->catalog->sample_points) {
        if (!selection_overlap_ns(&advisor->view->selection, point->process, ANY_THREAD,
                                  (struct time_interval){point->previous_ns, point->time_ns}))
            continue;
        use.user_ns += point->spent.user_ns;
        use.system_ns += point->spent.system_ns;
        use.voluntary_switches += point->spent.voluntary_switches;
        use.involuntary_switches += point->spent.involuntary_switches;
    }
    return use;
}

static double cpu_ns_of(const struct advisor *advisor)
{
    struct resource_use use = selected_use(advisor);
    return advisor->catalog->metrics[METRIC_CPU].is_recorded
               ? advisor->profile->totals[METRIC_CPU]
               : (double)(use.user_ns + use.system_ns);
}

/* A run on a busy machine also has little CPU time, but it is preempted and does not wait. */
static bool mostly_waits(const struct advisor *advisor)
{
    double run_ns = (double)waiting_run_ns(advisor), idle_ns = run_ns - cpu_ns_of(advisor);
    struct resource_use use = selected_use(advisor);
    if (selection_has_functions(&advisor->view->selection) || run_ns < SHORTEST_RUN_NS ||
        idle_ns < run_ns / 2)
        return false;
    return idle_ns - (double)use.involuntary_switches * PREEMPTION_NS >= run_ns / 2 ||
           (use.voluntary_switches >= FEWEST_WAITS &&
            use.voluntary_switches / WAITS_PER_PREEMPTION >= use.involuntary_switches);
}

bool waiting_explains_run(const struct advisor *advisor)
{
    double io_cpu_ns = 0;
    ARRAY_FOREACH(cell, &advisor->io.cells)
        io_cpu_ns += io_sums_total(&cell->sums).time_ns - cell->sums.waited_ns;
    return mostly_waits(advisor) || (io_cpu_ns > 0 && 3 * io_cpu_ns > cpu_ns_of(advisor));
}

static bool classify_wait(const void *context, const struct io_cell *cell, struct key *key)
{
    key->second = cell->call;
    return io_classify_by_file(context, cell, key);
}

/* Sets `*stack` to where the longest wait was, or leaves it. The caller frees the text. */
static char *describe_longest_wait(const struct advisor *advisor, double idle_ns, uint32_t *stack)
{
    const struct profile *profile = advisor->profile;
    AUTO_IO_GROUPS io_group_array groups = {0};
    io_profile_group(advisor->io.cells.items, advisor->io.cells.count, classify_wait, NULL,
                     &groups);
    const struct io_group *longest = NULL;
    double io_ns = 0;
    ARRAY_FOREACH(group, &groups) {
        io_ns += group->sums.waited_ns;
        if (!longest || group->sums.waited_ns > longest->sums.waited_ns)
            longest = group;
    }
    if (longest && io_ns >= idle_ns / 4) {
        *stack = own_place_stack(advisor->view, longest->largest.stack);
        return string_format("It waited %s in I/O, longest in %s on %s (%s).",
                             units_format_time(whole_number(io_ns)).text,
                             io_call_row(longest->largest.call)->name, longest->largest.file.name,
                             units_format_time(whole_number(longest->sums.waited_ns)).text);
    }
    unsigned metric = profile->totals[METRIC_OFFCPU] > 0 ? METRIC_OFFCPU : METRIC_SYNC_TIME;
    if (profile->totals[metric] < idle_ns / 4)
        return string_copy(catalog_has_data(advisor->catalog, DATA_IO)
                               ? "Most waits were outside the recorded I/O calls."
                               : "Nothing was recorded that shows where it waited.");
    for (uint32_t each = 0; each < advisor->stacks->stacks.count; each++)
        if (sums_get(&profile->by_stack, metric, each) >
            sums_get(&profile->by_stack, metric, *stack))
            *stack = each;
    return string_format(
        "The longest wait at one stack is %s of %s.",
        units_format_time(whole_number(sums_get(&profile->by_stack, metric, *stack))).text,
        advisor->catalog->metrics[metric].name);
}

static struct error *find_waiting(struct advisor *advisor)
{
    if (!mostly_waits(advisor))
        return NULL;
    uint64_t run_ns = waiting_run_ns(advisor);
    double cpu_ns = cpu_ns_of(advisor), idle_ns = (double)run_ns - cpu_ns;
    uint32_t stack = ROOT_STACK;
    AUTO_FREE char *where = describe_longest_wait(advisor, idle_ns, &stack);
    advisor_add(advisor, stacks_frame(advisor->stacks, advisor_own_stack(advisor, stack)),
                idle_ns / (double)run_ns, "The run took %s and used %s of CPU time. %s",
                units_format_time(run_ns).text, units_format_time(whole_number(cpu_ns)).text,
                where);
    return NULL;
}

static const struct advice_rule waiting_rule = {
    .name = "mostly-waiting",
    .title = "The run mostly waits",
    .remedy = "Faster code will not help: wait less often, or for several things at once. "
              "`cdbx-collect -i on` and `io` show waits for files and peers, and `--offcpu` shows "
              "every wait.",
    .apply = find_waiting,
};
REGISTRY_ADD(advice_rules, waiting_rule);
