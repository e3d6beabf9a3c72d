/* Clock profiling: a thread's time on a CPU, and its time off one. */
#include "analyzer/model/stand_ins.h"
#include "analyzer/model/tally.h"
#include "common/units.h"

struct clock_reading {
    ARRAY(uint32_t) last_paths; /* by thread: the path of its last clock sample */
    struct stand_ins stand_ins;
};

static const struct kind_reader clock_reader;

static void deinit_reading(void *state)
{
    struct clock_reading *reading = state;
    ARRAY_DEINIT(&reading->last_paths);
    stand_ins_deinit(&reading->stand_ins);
}

static uint32_t made_up_path(struct stack_builder *builder, const char *name)
{
    uint32_t function = stack_builder_function(builder, NO_OBJECT, name, NULL, 0);
    return stack_builder_call_function(builder, ROOT_PATH, function, 0, 0);
}

/* No setting asks for the split, so it is not among the experiment's contents. */
static void split_modes(struct pass *pass, struct event *event)
{
    const struct record_clock *sample = &event->record->clock;
    struct catalog *catalog = &pass->model->catalog;
    uint64_t system_ns = MIN(sample->system_ns, sample->cpu_ns);
    catalog->metrics[METRIC_USER_CPU].is_recorded = true;
    catalog->metrics[METRIC_SYSTEM_CPU].is_recorded = true;
    catalog->experiments.items[event->experiment].metrics |=
        METRIC_BIT(METRIC_USER_CPU) | METRIC_BIT(METRIC_SYSTEM_CPU);
    if (system_ns < sample->cpu_ns)
        event_charge(event, METRIC_USER_CPU, sample->cpu_ns - system_ns);
    if (system_ns > 0)
        event_charge(event, METRIC_SYSTEM_CPU, system_ns);
}

static void take_clock(struct pass *pass, struct event *event)
{
    const struct record_clock *sample = &event->record->clock;
    struct clock_reading *reading = pass_state(pass, &clock_reader);
    if (event->thread != ANY_THREAD)
        *ARRAY_EXTEND_TO(&reading->last_paths, event->thread) = event->path;
    if (sample->part == CLOCK_PART_STARTUP)
        event->path = made_up_path(&pass->model->builder, "<Startup>");
    else if (sample->part == CLOCK_PART_COLLECTOR)
        event->path = made_up_path(&pass->model->builder, "<Collector>");
    else if (sample->part == CLOCK_PART_FIRST)
        stand_ins_add(&reading->stand_ins, pass, event);
    else if (sample->part == CLOCK_PART_LAST)
        event->path = stand_ins_take(&reading->stand_ins, pass, event);
    if (pass->is_first) {
        pass->model->cpu_ns += (double)sample->cpu_ns;
        if (model_node(pass->model, event->experiment, sample->stack)->is_truncated)
            pass->model->truncated_cpu_ns += (double)sample->cpu_ns;
    }
    event_charge(event, METRIC_CPU, sample->cpu_ns);
    if (sample->is_split)
        split_modes(pass, event);
    pass_deliver(pass, event);
}

static void sum_clock(struct tally *tally, const struct event *event)
{
    const struct record_clock *sample = &event->record->clock;
    tally_add_charges(tally, event);
    if (sample->part == CLOCK_PART_STARTUP)
        tally->profile.startup_cpu_ns += (double)sample->cpu_ns;
    else if (sample->part == CLOCK_PART_LAST && event->path != UNATTRIBUTED_PATH)
        tally->profile.stand_in_cpu_ns += (double)sample->cpu_ns;
    else if (sample->part != CLOCK_PART_COLLECTOR)
        tally->profile.clock_sample_count += event->path != UNATTRIBUTED_PATH;
}

static void describe_clock(UNUSED const struct catalog *catalog,
                           const struct catalog_experiment *experiment, const char *label,
                           struct buffer *lines)
{
    buffer_format(lines, "%s every %s, with the %s engine\n", label,
                  units_format_time(experiment->interval_ns).text, experiment->clock_engine);
}

static const struct kind_reader clock_reader = {
    .kind = DATA_CLOCK,
    .optional_metrics = METRIC_BIT(METRIC_USER_CPU) | METRIC_BIT(METRIC_SYSTEM_CPU),
    .state_size = sizeof(struct clock_reading),
    .deinit_state = deinit_reading,
    .take = take_clock,
    .sum = sum_clock,
    .describe = describe_clock,
};
REGISTRY_ADD(kind_readers, clock_reader);

static void charge_offcpu(struct pass *pass, struct event *event)
{
    const struct record_offcpu *offcpu = &event->record->offcpu;
    const struct clock_reading *reading = pass_state(pass, &clock_reader);
    /* Without perf events a preemption has no stack. The thread's last sample is the best guess. */
    if (offcpu->reason == OFFCPU_RUNNABLE && event->path == ROOT_PATH && !offcpu->is_unplaced &&
        event->thread < reading->last_paths.count)
        event->path = reading->last_paths.items[event->thread];
    event->start_ns = event->time_ns - MIN(offcpu->duration_ns, event->time_ns);
    event_charge(event, METRIC_OFFCPU, offcpu->duration_ns);
    if (offcpu->reason <= OFFCPU_RUNNABLE)
        event_charge(event, METRIC_OFFCPU_LOCK + offcpu->reason, offcpu->duration_ns);
    pass_deliver(pass, event);
}

/* An OpenMP worker's wait belongs to the region in which it began. One sleep can last from the
 * barrier at a region's end until the next region, and is then charged in two parts. */
static void take_offcpu(struct pass *pass, struct event *event)
{
    if (LIKELY(!pass->model->openmp.is_used)) {
        charge_offcpu(pass, event);
        return;
    }
    struct record record = *event->record;
    struct event part = *event;
    part.record = &record;
    uint32_t path = model_node(pass->model, event->experiment, record.offcpu.stack)->path;
    uint64_t start_ns = event->time_ns - MIN(record.offcpu.duration_ns, event->time_ns);
    uint64_t until_ns = UINT64_MAX;
    part.path = openmp_shown_path(pass, path, true, start_ns, &until_ns);
    if (until_ns < event->time_ns) {
        part.time_ns = until_ns;
        record.offcpu.duration_ns = until_ns - start_ns;
        charge_offcpu(pass, &part);
        part.time_ns = event->time_ns;
        part.charge_count = 0;
        part.path = openmp_place(pass->model, path, ROOT_PATH, true);
        record.offcpu.duration_ns = event->time_ns - until_ns;
    }
    charge_offcpu(pass, &part);
}

static char *name_offcpu_slice(UNUSED struct analysis *analysis, const struct event *event,
                               struct timeline_slice *slice)
{
    static const char *const reasons[] = {"lock", "sleep", "I/O", "idle", "waiting for a CPU"};
    uint64_t reason = event->record->offcpu.reason;
    slice->kind = SLICE_THREAD_STATE;
    slice->category = "off-CPU";
    /* Time spent waiting for a CPU may be an estimate, which can overlap the next slice. */
    slice->track = reason == OFFCPU_RUNNABLE ? reasons[reason] : slice->category;
    return string_copy(reason < COUNT_OF(reasons) ? reasons[reason] : "unknown");
}

static const struct kind_reader offcpu_reader = {
    .kind = DATA_OFFCPU,
    .optional_metrics = METRIC_BIT(METRIC_OFFCPU_LOCK) | METRIC_BIT(METRIC_OFFCPU_SLEEP) |
                        METRIC_BIT(METRIC_OFFCPU_IO) | METRIC_BIT(METRIC_OFFCPU_IDLE) |
                        METRIC_BIT(METRIC_OFFCPU_RUNNABLE),
    .take = take_offcpu,
    .name_slice = name_offcpu_slice,
};
REGISTRY_ADD(kind_readers, offcpu_reader);
