/* Advice about a long stretch in which one thread of a parallel program does all the work. It goes
 * by how many threads had work and not by how busy the CPUs were, which other programs affect. */
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/advice/advisor.h"
#include "common/format/records.h"
#include "common/table.h"
#include "common/units.h"

#define DOMINANT_SHARE 0.9    /* of a slice's CPU time, in one thread */
#define SERIAL_TIME_SHARE 0.3 /* of the slices with work, in one stretch */
#define SERIAL_CPU_SHARE 0.1
/* The JIT and garbage-collection threads of a language runtime stay below this share. */
#define OTHER_THREADS_SHARE 0.05
enum { SLICE_COUNT = 100, FEWEST_SAMPLES_IN_A_SLICE = 8, FEWEST_PARALLEL_SLICES = 2 };

struct time_slice {
    double cpu_ns, busiest_ns;
    uint32_t busiest_thread, first_thread;
    uint64_t alone_until_ns; /* the last sample of the first thread before any other's */
};

/* The time of one process, cut into slices. */
struct phases {
    uint32_t process;
    uint64_t start_ns, slice_ns;
    struct time_slice slices[SLICE_COUNT];
    struct table thread_ns; /* by slice and thread */
};

/* Slices from `first` to before `end`; `busy_count` of them have work. */
struct stretch {
    unsigned first, end, busy_count;
    double cpu_ns;
};

struct stretch_costs {
    uint32_t process;
    uint64_t from_ns, to_ns;
    struct sums by_stack;
};

static bool is_clock_of(const struct event *event, uint32_t process)
{
    return event->record->kind == RECORD_CLOCK && event->process == process;
}

static struct error *add_to_slice(void *context, const struct event *event)
{
    struct phases *phases = context;
    if (!is_clock_of(event, phases->process) || event->time_ns < phases->start_ns)
        return NULL;
    uint64_t index = MIN((event->time_ns - phases->start_ns) / phases->slice_ns, SLICE_COUNT - 1);
    uint64_t *thread_ns = table_insert(&phases->thread_ns, index << 32 | event->thread);
    struct time_slice *slice = &phases->slices[index];
    *thread_ns += event->record->clock.cpu_ns;
    if (slice->cpu_ns == 0)
        slice->first_thread = event->thread;
    slice->cpu_ns += (double)event->record->clock.cpu_ns;
    if ((double)*thread_ns == slice->cpu_ns)
        slice->alone_until_ns = event->time_ns;
    if ((double)*thread_ns > slice->busiest_ns) {
        slice->busiest_ns = (double)*thread_ns;
        slice->busiest_thread = event->thread;
    }
    return NULL;
}

static struct error *add_to_stack(void *context, const struct event *event)
{
    struct stretch_costs *costs = context;
    if (is_clock_of(event, costs->process) && event->time_ns >= costs->from_ns &&
        event->time_ns <= costs->to_ns)
        sums_add(&costs->by_stack, METRIC_CPU, event->stack, (double)event->record->clock.cpu_ns);
    return NULL;
}

/* The longest stretch in which one and the same thread dominates. Also counts the slices with work,
 * and the parallel ones. */
static struct stretch longest_stretch(const struct phases *phases, unsigned *busy_count,
                                      unsigned *parallel_count)
{
    struct stretch longest = {0};
    struct stretch current = {0};
    for (unsigned index = 0; index < SLICE_COUNT; index++) {
        const struct time_slice *slice = &phases->slices[index];
        if (slice->cpu_ns == 0)
            continue;
        ++*busy_count;
        if (slice->busiest_ns < DOMINANT_SHARE * slice->cpu_ns) {
            ++*parallel_count;
            current = (struct stretch){0};
            continue;
        }
        if (current.busy_count &&
            phases->slices[current.first].busiest_thread != slice->busiest_thread)
            current = (struct stretch){0};
        current = (struct stretch){current.busy_count ? current.first : index, index + 1,
                                   current.busy_count + 1, current.cpu_ns + slice->cpu_ns};
        longest = current.busy_count > longest.busy_count ? current : longest;
    }
    return longest;
}

/* The stretch's thread may go on alone into the next slice, or stop within its own last one. */
static uint64_t end_of(const struct phases *phases, struct stretch stretch)
{
    const struct time_slice *last = &phases->slices[stretch.end - 1];
    if (stretch.end < SLICE_COUNT && last[1].cpu_ns > 0 &&
        last[1].first_thread == last->busiest_thread)
        return last[1].alone_until_ns;
    return last->first_thread == last->busiest_thread
               ? last->alone_until_ns
               : phases->start_ns + stretch.end * phases->slice_ns;
}

/* The innermost of the program's own frames that most of the stretch's time went through. */
static struct error *find_main_stack(const struct advisor *advisor, struct stretch_costs *costs,
                                     uint32_t *main_stack)
{
    TRY(view_replay(advisor->view, 0, add_to_stack, costs));
    const struct stacks *stacks = advisor->stacks;
    struct sums *sums = &costs->by_stack;
    for (uint32_t stack = stacks->stacks.count - 1; stack > ROOT_STACK; stack--)
        sums_add(sums, METRIC_CPU, stacks->stacks.items[stack].parent,
                 sums_get(sums, METRIC_CPU, stack));
    *main_stack = stacks->stacks.count - 1;
    while (*main_stack > ROOT_STACK &&
           2 * sums_get(sums, METRIC_CPU, *main_stack) <= sums_get(sums, METRIC_CPU, ROOT_STACK))
        --*main_stack;
    *main_stack = advisor_own_stack(advisor, *main_stack);
    return NULL;
}

static struct error *judge_phases(struct advisor *advisor, const struct phases *phases,
                                  double process_ns)
{
    unsigned busy_count = 0;
    unsigned parallel_count = 0;
    struct stretch stretch = longest_stretch(phases, &busy_count, &parallel_count);
    if (parallel_count < FEWEST_PARALLEL_SLICES ||
        stretch.busy_count < SERIAL_TIME_SHARE * busy_count ||
        stretch.cpu_ns < SERIAL_CPU_SHARE * process_ns ||
        !advisor_is_hot(advisor, stretch.cpu_ns, 0))
        return NULL;
    struct stretch_costs costs = {.process = phases->process,
                                  .from_ns = phases->start_ns + stretch.first * phases->slice_ns,
                                  .to_ns = end_of(phases, stretch)};
    uint32_t main_stack = ROOT_STACK;
    struct error *error = find_main_stack(advisor, &costs, &main_stack);
    sums_deinit(&costs.by_stack);
    TRY(error);
    const struct code_frame *place = stacks_frame(advisor->stacks, main_stack);
    uint64_t origin_ns = catalog_experiment_of(advisor->catalog, phases->process)->origin_ns;
    double share = (double)stretch.busy_count / busy_count;
    advisor_add(advisor, place, share,
                "From %s to %s, %.0f%% of the time with work, one thread did nearly all of it%s%s.",
                units_format_time(costs.from_ns - origin_ns).text,
                units_format_time(costs.to_ns - origin_ns).text, 100 * share,
                main_stack == ROOT_STACK ? "" : ", mostly in ",
                main_stack == ROOT_STACK ? "" : advisor_name(advisor, place->function));
    struct finding *finding = ARRAY_LAST(advisor->findings);
    finding->process = phases->process;
    finding->time = (struct time_interval){costs.from_ns, costs.to_ns};
    return NULL;
}

static struct error *check_process(struct advisor *advisor, uint32_t number, double process_ns)
{
    const struct catalog_process *process = &advisor->catalog->processes.items[number];
    double sample_ns =
        advisor->profile->totals[METRIC_CPU] / (double)advisor->profile->event_counts[METRIC_CPU];
    struct phases phases = {
        .process = number,
        .start_ns = process->start_ns,
        .slice_ns = MAX((process->end_ns - process->start_ns) / SLICE_COUNT,
                        whole_number(FEWEST_SAMPLES_IN_A_SLICE * sample_ns)) +
                    1,
    };
    struct error *error = view_replay(advisor->view, 0, add_to_slice, &phases);
    table_deinit(&phases.thread_ns);
    return error ? error : judge_phases(advisor, &phases, process_ns);
}

static struct error *find_serial_phases(struct advisor *advisor)
{
    const struct catalog *catalog = advisor->catalog;
    AUTO_FREE struct time_slice *whole =
        memory_allocate_array(catalog->processes.count, sizeof *whole);
    for (uint32_t thread = 0; thread < catalog->threads.count; thread++) {
        struct time_slice *process = &whole[catalog->threads.items[thread].process];
        double cpu_ns = sums_get(&advisor->profile->by_thread, METRIC_CPU, thread);
        process->cpu_ns += cpu_ns;
        process->busiest_ns = MAX(process->busiest_ns, cpu_ns);
    }
    /* This reads the experiment again, so it is done only for a process with a large share of the
     * CPU time and with work on more than one thread. */
    for (uint32_t process = 0; process < catalog->processes.count; process++)
        if (advisor_is_hot(advisor, whole[process].cpu_ns, SERIAL_CPU_SHARE) &&
            advisor_is_hot(advisor, whole[process].cpu_ns - whole[process].busiest_ns,
                           OTHER_THREADS_SHARE * advisor_cpu_share(advisor, whole[process].cpu_ns)))
            TRY(check_process(advisor, process, whole[process].cpu_ns));
    return NULL;
}

static const struct advice_rule serial_rule = {
    .name = "serial-phase",
    .title = "A threaded program has a long serial phase",
    .remedy = "More cores cannot shorten it. Select that time to see what it does, then "
              "share that work among the threads or overlap it with the rest.",
    .apply = find_serial_phases,
};
REGISTRY_ADD(advice_rules, serial_rule);
