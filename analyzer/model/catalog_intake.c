/* Builds the catalog from the essential records. */
#include "analyzer/model/model.h"

#include "common/text.h"

#include <inttypes.h>

/* Past this length a lineage starts again from its parent's number, as in "_p812_x1". */
enum { LINEAGE_LIMIT = 200 };

/* A record and where it belongs. */
struct intake {
    struct model *model;
    const struct record *record;
    struct catalog_experiment *experiment;
    struct experiment_state *state;
    uint32_t index, process;
    uint64_t time_ns;
};

static const char *keep(struct model *model, const char *text)
{
    return name_pool_add(&model->builder.names, text);
}

uint32_t model_process(struct model *model, uint32_t experiment, uint32_t number, uint64_t time_ns)
{
    if (!number)
        return ANY_PROCESS;
    uint64_t *entry = table_insert(&model->experiments.items[experiment].processes, number);
    if (!*entry) {
        ARRAY_PUSH(&model->catalog.processes, (struct catalog_process){.experiment = experiment,
                                                                       .parent = ANY_PROCESS,
                                                                       .lineage = "",
                                                                       .path = "",
                                                                       .command = "",
                                                                       .title = "",
                                                                       .start_ns = time_ns,
                                                                       .end_ns = time_ns});
        ARRAY_PUSH(&model->processes, (struct process_state){0});
        *entry = model->processes.count;
    }
    return *entry - 1;
}

static uint32_t add_thread(struct model *model, uint32_t process, uint32_t tid, uint64_t time_ns)
{
    uint64_t *latest = table_insert(&model->threads_by_id, (uint64_t)process << 32 | tid);
    ARRAY_PUSH(&model->threads, (struct thread_state){.predecessor = *latest - 1});
    ARRAY_PUSH(&model->catalog.threads,
               (struct catalog_thread){process, tid, "", time_ns, time_ns});
    *latest = model->threads.count;
    return *latest - 1;
}

uint32_t model_find_thread(const struct model *model, uint32_t process, uint32_t tid,
                           uint64_t time_ns)
{
    if (process == ANY_PROCESS)
        return ANY_THREAD;
    const uint64_t *latest = table_find(&model->threads_by_id, (uint64_t)process << 32 | tid);
    if (!latest)
        return ANY_THREAD;
    uint32_t thread = *latest - 1;
    while (model->catalog.threads.items[thread].start_ns > time_ns &&
           model->threads.items[thread].predecessor != ANY_THREAD)
        thread = model->threads.items[thread].predecessor;
    return thread;
}

uint32_t model_thread(struct model *model, uint32_t process, uint32_t tid, uint64_t time_ns)
{
    uint32_t thread = model_find_thread(model, process, tid, time_ns);
    if (thread == ANY_THREAD && tid && process != ANY_PROCESS)
        return add_thread(model, process, tid, time_ns);
    return thread;
}

static void note_experiment(struct intake *intake)
{
    struct model *model = intake->model;
    struct catalog_experiment *experiment = intake->experiment;
    const struct record_experiment *record = &intake->record->experiment;
    experiment->contents = record->contents;
    experiment->realtime_ns = record->realtime_ns - (intake->time_ns - experiment->start_ns);
    experiment->cpu_count = record->cpu_count;
    experiment->interval_ns = record->contents & DATA_CLOCK ? record->clock_interval_ns : 0;
    experiment->heap_sample_bytes = record->heap_sample_bytes;
    experiment->sync_threshold_ns = record->sync_threshold_ns;
    experiment->limit_bytes = record->limit_bytes;
    experiment->clock_engine = keep(model, record->clock_engine);
    experiment->host = keep(model, record->host);
    experiment->version = keep(model, record->version);
    experiment->folder = keep(model, record->folder);
    experiment->settings = keep(model, record->settings);
    /* This record may replace an earlier one. The counters named in between still count. */
    for (unsigned metric = 0; metric < model->catalog.metric_count; metric++) {
        bool is_named = metric < METRIC_FIRST_COUNTER
                            ? record->contents & model->catalog.metrics[metric].kind
                            : experiment->metrics & METRIC_BIT(metric);
        if (is_named)
            catalog_mark_recorded(&model->catalog, intake->index, metric);
    }
}

static void note_state(struct intake *intake)
{
    struct experiment_state *state = intake->state;
    uint64_t change = intake->record->state.state;
    bool was_in_gap = state->is_paused || state->is_stopped;
    if (change == STATE_PAUSED || change == STATE_RESUMED)
        state->is_paused = change == STATE_PAUSED;
    else if (change == STATE_STOPPED || change == STATE_CONTINUED)
        state->is_stopped = change == STATE_STOPPED;
    intake->experiment->was_paused |= state->is_paused;
    bool is_in_gap = state->is_paused || state->is_stopped;
    if (is_in_gap && !was_in_gap)
        ARRAY_PUSH(&intake->experiment->gaps, (struct time_interval){intake->time_ns, UINT64_MAX});
    else if (was_in_gap && !is_in_gap)
        ARRAY_LAST(&intake->experiment->gaps)->to_ns = intake->time_ns;
}

static const char *name_lineage(struct model *model, uint32_t parent, uint64_t origin)
{
    struct process_state *state = &model->processes.items[parent];
    const char *stem = model->catalog.processes.items[parent].lineage;
    AUTO_FREE char *start =
        strlen(stem) > LINEAGE_LIMIT ? string_format("_p%" PRIu32, parent + 1) : string_copy(stem);
    AUTO_FREE char *lineage = origin == ORIGIN_EXEC
                                  ? string_format("%s_x%" PRIu32, start, ++state->exec_count)
                                  : string_format("%s_f%" PRIu32 "%s", start, ++state->fork_count,
                                                  origin == ORIGIN_SPAWN ? "_x1" : "");
    return keep(model, lineage);
}

/* The kernel names a process after its program's file. Another name, as from prctl, is shown unless
 * the command line has it too. */
static void update_title(struct model *model, uint32_t index)
{
    struct catalog_process *process = &model->catalog.processes.items[index];
    const struct process_state *state = &model->processes.items[index];
    const char *line = state->arguments ?: process->command, *name = state->name;
    bool is_renamed = name && !strstr(line, name) &&
                      !text_starts_with(basename(process->path), name) &&
                      (!strstr(process->command, name) || !state->arguments);
    AUTO_FREE char *both = is_renamed ? string_format("%s (%s)", name, line) : NULL;
    process->title = both ? keep(model, both) : line;
}

static void name_thread(struct model *model, uint32_t index, const char *name)
{
    struct catalog_thread *thread = &model->catalog.threads.items[index];
    if (!*name)
        return;
    thread->name = keep(model, name);
    if (thread->tid == model->catalog.processes.items[thread->process].pid) {
        model->processes.items[thread->process].name = thread->name;
        update_title(model, thread->process);
    }
}

static void inherit(struct intake *intake, uint32_t parent)
{
    struct model *model = intake->model;
    struct catalog_process *process = &model->catalog.processes.items[intake->process];
    struct catalog_process *parent_entry = &model->catalog.processes.items[parent];
    uint64_t origin = intake->record->process_start.origin;
    process->parent = parent;
    process->lineage = name_lineage(model, parent, origin);
    if (origin == ORIGIN_EXEC) {
        parent_entry->fate = PROCESS_REPLACED;
        parent_entry->end_ns = intake->time_ns;
        model->processes.items[parent].successor = intake->process;
    } else if (origin == ORIGIN_FORK) {
        struct process_state *state = &model->processes.items[intake->process];
        range_map_add_all(&state->objects, &model->processes.items[parent].objects);
        code_map_add_all(&state->code, &model->processes.items[parent].code);
        process->path = *process->path ? process->path : parent_entry->path;
        process->command = *process->command ? process->command : parent_entry->command;
        /* From outside, a fork is announced with the line that its parent started with. */
        if (intake->record->process_start.is_from_outside &&
            process->command == parent_entry->command)
            state->arguments = model->processes.items[parent].arguments;
    }
}

static void note_process(struct intake *intake)
{
    struct catalog_process *process = &intake->model->catalog.processes.items[intake->process];
    const struct record_process_start *record = &intake->record->process_start;
    process->pid = record->pid;
    process->path = keep(intake->model, record->path);
    process->command = keep(intake->model, record->command);
    const uint64_t *parent = table_find(&intake->state->processes, (uint32_t)record->parent);
    if (record->origin != ORIGIN_FOUNDER && parent && *parent - 1 != intake->process)
        inherit(intake, *parent - 1);
    update_title(intake->model, intake->process);
}

static void note_process_end(struct intake *intake)
{
    struct model *model = intake->model;
    const struct record_process_end *end = &intake->record->process_end;
    uint32_t index = intake->process;
    while (end->is_status_unknown && model->processes.items[index].successor > index)
        index = model->processes.items[index].successor;
    struct catalog_process *process = &model->catalog.processes.items[index];
    if (end->is_status_unknown && process->fate == PROCESS_EXITED)
        return;
    process->fate = PROCESS_EXITED;
    process->wait_status = end->is_status_unknown ? -1 : (int)end->wait_status;
    process->end_ns = intake->time_ns;
}

static void note_thread(struct intake *intake, bool is_end)
{
    struct model *model = intake->model;
    const struct record *record = intake->record;
    uint32_t index = model_thread(model, intake->process, record->tid, intake->time_ns);
    if (index == ANY_THREAD)
        return;
    if (!is_end && model->threads.items[index].has_ended)
        index = add_thread(model, intake->process, record->tid, intake->time_ns);
    struct catalog_thread *thread = &model->catalog.threads.items[index];
    name_thread(model, index, is_end ? record->thread_end.name : record->thread.name);
    if (is_end) {
        model->threads.items[index].has_ended = true;
        thread->end_ns = intake->time_ns;
    }
}

static void note_title(struct intake *intake)
{
    struct model *model = intake->model;
    const struct record *record = intake->record;
    uint32_t thread = model_thread(model, intake->process, record->tid, intake->time_ns);
    if (thread != ANY_THREAD) {
        name_thread(model, thread, record->title.text);
    } else if (*record->title.text) {
        model->processes.items[intake->process].arguments = keep(model, record->title.text);
        update_title(model, intake->process);
    }
}

static uint64_t rise(uint64_t before, uint64_t after)
{
    return after > before ? after - before : 0;
}

static struct resource_use use_between(struct resource_use before, struct resource_use after)
{
    return (struct resource_use){
        .user_ns = rise(before.user_ns, after.user_ns),
        .system_ns = rise(before.system_ns, after.system_ns),
        .resident_bytes = after.resident_bytes,
        .minor_faults = rise(before.minor_faults, after.minor_faults),
        .major_faults = rise(before.major_faults, after.major_faults),
        .voluntary_switches = rise(before.voluntary_switches, after.voluntary_switches),
        .involuntary_switches = rise(before.involuntary_switches, after.involuntary_switches),
    };
}

static void note_sample_point(struct intake *intake)
{
    struct catalog *catalog = &intake->model->catalog;
    const struct record_sample *record = &intake->record->sample;
    uint32_t last = intake->state->last_point;
    struct sample_point point = {
        .process = intake->process,
        .number = last ? catalog->sample_points.items[last - 1].number + 1 : 1,
        .reason = record->reason,
        .label = keep(intake->model, record->label),
        .previous_ns =
            last ? catalog->sample_points.items[last - 1].time_ns : intake->experiment->start_ns,
        .time_ns = intake->time_ns,
        .use = {record->user_ns, record->system_ns, record->resident_bytes, record->minor_faults,
                record->major_faults, record->voluntary_switches, record->involuntary_switches,
                last ? catalog->sample_points.items[last - 1].use.energy_microjoules : 0},
    };
    /* The kernel's counts carry on across an exec, so the process ID is the key. */
    uint64_t *last_use =
        table_insert(&intake->state->last_uses, catalog->processes.items[intake->process].pid);
    struct resource_use before = {0};
    if (*last_use)
        before = catalog->sample_points.items[*last_use - 1].use;
    point.spent = use_between(record->reason == SAMPLE_START ? point.use : before, point.use);
    ARRAY_PUSH(&catalog->sample_points, point);
    *last_use = intake->state->last_point = catalog->sample_points.count;
}

static void note_about_process(struct intake *intake)
{
    enum record_kind kind = intake->record->kind;
    if (kind == RECORD_PROCESS)
        note_process(intake);
    else if (kind == RECORD_PROCESS_END)
        note_process_end(intake);
    else if (kind == RECORD_THREAD || kind == RECORD_THREAD_END)
        note_thread(intake, kind == RECORD_THREAD_END);
    else if (kind == RECORD_TITLE)
        note_title(intake);
    else if (kind == RECORD_SAMPLE)
        note_sample_point(intake);
}

void model_note_record(struct model *model, uint32_t experiment, const struct record *record)
{
    struct intake intake = {.model = model,
                            .record = record,
                            .experiment = &model->catalog.experiments.items[experiment],
                            .state = &model->experiments.items[experiment],
                            .index = experiment};
    intake.time_ns = record->time_ns + intake.experiment->clock_offset_ns;
    intake.process = model_process(model, experiment, record->process, intake.time_ns);
    switch (record->kind) {
    case RECORD_EXPERIMENT:
        return note_experiment(&intake);
    case RECORD_STATE:
        return note_state(&intake);
    case RECORD_LOSS:
        return model_remark(model, record->loss.what, true, record->loss.count);
    case RECORD_WARNING:
        return model_remark(model, record->warning.text, false, 1);
    default:
        model_note_code(model, experiment, intake.process, record);
        if (intake.process != ANY_PROCESS)
            note_about_process(&intake);
    }
}

static void set_origins(struct catalog *catalog)
{
    uint64_t first_rank_ns = UINT64_MAX;
    ARRAY_FOREACH(experiment, &catalog->experiments)
        if (experiment->rank != NO_RANK)
            first_rank_ns = MIN(first_rank_ns, experiment->start_ns);
    ARRAY_FOREACH(experiment, &catalog->experiments)
        experiment->origin_ns = experiment->rank == NO_RANK ? experiment->start_ns : first_rank_ns;
}

void model_fill_in_times(struct model *model)
{
    struct catalog *catalog = &model->catalog;
    catalog->start_ns = catalog->experiments.count ? UINT64_MAX : 0;
    catalog->end_ns = 0;
    ARRAY_FOREACH(experiment, &catalog->experiments) {
        catalog->start_ns = MIN(catalog->start_ns, experiment->start_ns);
        catalog->end_ns = MAX(catalog->end_ns, experiment->end_ns);
    }
    set_origins(catalog);
    ARRAY_FOREACH(process, &catalog->processes)
        if (process->fate == PROCESS_RUNNING)
            process->end_ns = catalog->experiments.items[process->experiment].end_ns;
    for (size_t i = 0; i < catalog->threads.count; i++) {
        struct catalog_thread *thread = &catalog->threads.items[i];
        if (!model->threads.items[i].has_ended)
            thread->end_ns =
                MAX(thread->start_ns, catalog->processes.items[thread->process].end_ns);
    }
}
