/* Advice about OpenMP's parallel regions. Imbalance is judged by each thread's work and not by its
 * waits, which depend on whether threads spin or sleep and on what else the machine runs. */
#include "analyzer/model/openmp.h"
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/advice/advisor.h"
#include "common/format/records.h"
#include "common/text.h"
#include "common/units.h"

#include <inttypes.h>
#include <math.h>

#define REGION_SHARE 0.10   /* of all CPU time */
#define UNEVEN_SHARE 0.20   /* of the busiest thread's work, which even shares would save */
#define STANDARD_ERRORS 3.0 /* of that work, which the saving must exceed */
#define WAITING_SHARE 0.30  /* of all CPU time */

/* All the regions that one call in the source opens in one process. */
struct region_costs {
    uint32_t frame;
    double work_ns, wait_ns, busiest_ns;
    uint32_t thread_count;
    bool has_inner_region;
    struct openmp_opener totals;
};

struct regions {
    const struct stacks *stacks;
    uint32_t *opener_of;   /* by stack: the innermost caller that opens a region, or ROOT_STACK */
    size_t stack_count;    /* of `opener_of` */
    struct numbering keys; /* by process and frame */
    ARRAY(struct region_costs) list;
    struct table thread_ns; /* by region and thread */
};

static void regions_deinit(struct regions *regions)
{
    free(regions->opener_of);
    numbering_deinit(&regions->keys);
    ARRAY_DEINIT(&regions->list);
    table_deinit(&regions->thread_ns);
}

static struct region_costs *region_at(struct regions *regions, uint32_t process, uint32_t opener)
{
    uint32_t frame = regions->stacks->stacks.items[opener].frame;
    struct region_costs *region = ARRAY_EXTEND_TO(
        &regions->list,
        numbering_get(&regions->keys, (struct key){.first = process, .second = frame}));
    region->frame = frame;
    return region;
}

static struct error *add_sample(void *context, const struct event *event)
{
    struct regions *regions = context;
    if (event->record->kind != RECORD_CLOCK || event->stack >= regions->stack_count ||
        regions->opener_of[event->stack] == ROOT_STACK)
        return NULL;
    uint32_t opener = regions->opener_of[event->stack];
    if (regions->opener_of[opener] != ROOT_STACK)
        region_at(regions, event->process, regions->opener_of[opener])->has_inner_region = true;
    struct region_costs *region = region_at(regions, event->process, opener);
    size_t known = regions->thread_ns.count;
    uint64_t *thread_ns = table_insert(
        &regions->thread_ns, (uint64_t)(region - regions->list.items) << 32 | event->thread);
    region->thread_count += regions->thread_ns.count - known;
    uint64_t cpu_ns = event->record->clock.cpu_ns;
    if (text_starts_with(stacks_function(regions->stacks, event->stack)->name, OPENMP_PREFIX)) {
        region->wait_ns += (double)cpu_ns;
        return NULL;
    }
    *thread_ns += cpu_ns;
    region->work_ns += (double)cpu_ns;
    region->busiest_ns = MAX(region->busiest_ns, (double)*thread_ns);
    return NULL;
}

static void add_openers(struct regions *regions, const openmp_opener_array *openers)
{
    const struct stacks *stacks = regions->stacks;
    regions->stack_count = stacks->stacks.count;
    regions->opener_of = memory_allocate_array(regions->stack_count, sizeof *regions->opener_of);
    AUTO_FREE bool *opens = memory_allocate_array(regions->stack_count, sizeof *opens);
    ARRAY_FOREACH(opener, openers) {
        opens[opener->stack] = true;
        struct openmp_opener *totals = &region_at(regions, opener->process, opener->stack)->totals;
        totals->count += opener->count;
        totals->total_ns += opener->total_ns;
        totals->team_size = MAX(totals->team_size, opener->team_size);
    }
    for (uint32_t stack = 1; stack < regions->stack_count; stack++) {
        uint32_t parent = stacks->stacks.items[stack].parent;
        regions->opener_of[stack] = opens[parent] ? parent : regions->opener_of[parent];
    }
}

/* The share of the region's time that even shares would save, or 0 if that is small or unsure. */
static double uneven_share(const struct advisor *advisor, const struct region_costs *region)
{
    uint64_t team_size = region->totals.team_size ?: region->thread_count;
    /* With more threads than places in the team, a thread's total says nothing of one region. */
    if (region->has_inner_region || region->thread_count > team_size ||
        !advisor_is_hot(advisor, region->work_ns, REGION_SHARE))
        return 0;
    double saved_ns = region->busiest_ns - region->work_ns / (double)team_size;
    double sample_ns =
        advisor->profile->totals[METRIC_CPU] / (double)advisor->profile->event_counts[METRIC_CPU];
    return saved_ns >= UNEVEN_SHARE * region->busiest_ns &&
                   saved_ns >= STANDARD_ERRORS * sqrt(region->busiest_ns * sample_ns)
               ? saved_ns / region->busiest_ns
               : 0;
}

static void judge_balance(struct advisor *advisor, const struct region_costs *region)
{
    double share = uneven_share(advisor, region);
    if (share == 0)
        return;
    const struct code_frame *place = &advisor->stacks->frames.items[region->frame];
    uint64_t team_size = region->totals.team_size ?: region->thread_count;
    advisor_add(advisor, place,
                share * advisor_cpu_share(advisor, region->work_ns + region->wait_ns),
                "In the region that %s opens, the busiest of %" PRIu64 " threads worked for %s and "
                "the mean thread for %s. Even shares would make the region %.0f%% shorter.",
                advisor_name(advisor, place->function), team_size,
                units_format_time(whole_number(region->busiest_ns)).text,
                units_format_time(whole_number(region->work_ns) / team_size).text, 100 * share);
}

static void judge_waits(struct advisor *advisor, const struct region_costs *region)
{
    if (uneven_share(advisor, region) > 0 ||
        !advisor_is_hot(advisor, region->wait_ns, WAITING_SHARE))
        return;
    const struct code_frame *place = &advisor->stacks->frames.items[region->frame];
    const struct openmp_opener *totals = &region->totals;
    AUTO_FREE char *length =
        totals->count
            ? string_format(" It was opened %" PRIu64 " times, for %s on average.", totals->count,
                            units_format_time(totals->total_ns / totals->count).text)
            : NULL;
    double share = advisor_cpu_share(advisor, region->wait_ns);
    advisor_add(
        advisor, place, share,
        "%.0f%% of the CPU time is in the OpenMP runtime, under the region that %s opens.%s",
        100 * share, advisor_name(advisor, place->function), length ?: "");
}

static struct error *judge_regions(struct advisor *advisor,
                                   void (*judge)(struct advisor *, const struct region_costs *))
{
    AUTO_ARRAY openmp_opener_array openers = {0};
    analysis_openmp_openers(advisor->view->analysis, &openers);
    if (openers.count == 0)
        return NULL;
    CLEANUP(regions_deinit) struct regions regions = {.stacks = advisor->stacks};
    add_openers(&regions, &openers);
    TRY(view_replay(advisor->view, 0, add_sample, &regions));
    /* A selection of threads would make every region look uneven. */
    if (!advisor->view->selection.parts[SELECT_THREADS].description)
        ARRAY_FOREACH(region, &regions.list)
            judge(advisor, region);
    return NULL;
}

static struct error *find_imbalance(struct advisor *advisor)
{
    return judge_regions(advisor, judge_balance);
}

static struct error *find_waits(struct advisor *advisor)
{
    return judge_regions(advisor, judge_waits);
}

static const struct advice_rule imbalance_rule = {
    .name = "openmp-imbalance",
    .title = "A parallel region's work is shared unevenly",
    .remedy = "The other threads wait at a barrier for the busiest. If iterations differ in cost, "
              "try `schedule(dynamic)`, `schedule(guided)` or `schedule(static, 1)`; if there are "
              "few of them, `collapse`.",
    .apply = find_imbalance,
};
REGISTRY_ADD(advice_rules, imbalance_rule);

static const struct advice_rule waits_rule = {
    .name = "openmp-waits",
    .title = "A parallel region spends much time in the OpenMP runtime",
    .remedy =
        "`calltree` shows whether at barriers, locks or tasks. Move a short region out of the "
        "loop around it, add `nowait` where no barrier is needed, replace `critical` with a "
        "reduction, and run no more threads than there are free cores.",
    .apply = find_waits,
};
REGISTRY_ADD(advice_rules, waits_rule);
