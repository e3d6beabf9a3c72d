/* Costs by thread, by process and by program. */
#include "analyzer/reports/ranking.h"
#include "analyzer/reports/report.h"
#include "common/name_pool.h"

/* A list whose group 0 is <Total>, and whose group N is entry N - 1 of the catalog, or the Nth
 * program. */
struct owner_list {
    const struct view *view;
    const struct catalog *catalog;
    const struct profile *profile;
    struct grouping costs;
    ranking ranks;
};

static void owner_list_deinit(struct owner_list *list)
{
    grouping_deinit(&list->costs);
    ARRAY_DEINIT(&list->ranks);
}

static void add_cost(struct owner_list *list, unsigned metric, uint32_t group, double cost)
{
    sums_add(&list->costs.exclusive, metric, group, cost);
    sums_add(&list->costs.inclusive, metric, group, cost);
}

static struct error *sum_costs(struct owner_list *list, bool by_process)
{
    TRY(view_profile(list->view, &list->profile));
    for (unsigned metric = 0; metric < list->catalog->metric_count; metric++) {
        add_cost(list, metric, 0, list->profile->totals[metric]);
        for (uint32_t i = 0; i < list->catalog->threads.count; i++) {
            double cost = sums_get(&list->profile->by_thread, metric, i);
            if (cost != 0)
                add_cost(list, metric,
                         1 + (by_process ? list->catalog->threads.items[i].process : i), cost);
        }
    }
    return NULL;
}

/* Exclusive and inclusive costs are the same here, so text shows one of them. */
static struct sheet *add_cost_sheet(const struct owner_list *list, const char *what,
                                    struct report *report)
{
    AUTO_FREE char *title = ranking_title(list->view, what);
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, title);
    const metric_column_array *columns = &list->view->columns;
    ARRAY_FOREACH(column, columns) {
        struct sheet_column *added =
            metric_add_column(sheet, list->catalog, column->is_inclusive ? "i" : "e", "",
                              column->metric, column->is_percent);
        for (const struct metric_column *other = columns->items; other < column; other++)
            if (other->metric == column->metric && other->is_percent == column->is_percent)
                added->flags = COLUMN_NOT_IN_TEXT;
    }
    sheet->has_long_names = true;
    return sheet;
}

static struct sheet *add_sheet(const struct owner_list *list, const char *what,
                               struct report *report)
{
    struct sheet *sheet = add_cost_sheet(list, what, report);
    sheet_add_column(sheet, "start_seconds", "Start\nsec.", COLUMN_TIME);
    sheet_add_column(sheet, "lifetime_seconds", "Lifetime\nsec.", COLUMN_TIME);
    sheet_add_column(sheet, "process", "Process", COLUMN_COUNT);
    return sheet;
}

/* Starts a row with its costs. The row of <Total> also gets its name, in the column "name" and in
 * any after it. */
static void start_row(const struct owner_list *list, struct sheet *sheet, uint32_t group)
{
    sheet_add_row(sheet, 0);
    view_put_metrics(list->view, sheet, list->profile, &list->costs, group);
    if (group)
        return;
    while (strcmp(sheet->columns.items[sheet->next_cell].key, "name") != 0)
        sheet_skip(sheet);
    while (sheet->next_cell < sheet->columns.count)
        sheet_put_text(sheet, "<Total>");
}

/* A thread or a process counts if it has a cost, or lived at a selected time. */
static bool is_selected(const struct owner_list *list, uint32_t process, uint32_t thread,
                        struct time_interval life)
{
    life.to_ns++;
    return sums_has_any(&list->costs.exclusive, 1 + (thread == ANY_THREAD ? process : thread)) ||
           selection_overlap_ns(&list->view->selection, process, thread, life);
}

static void rank_if_selected(struct owner_list *list, uint32_t process, uint32_t thread,
                             const char *name, struct time_interval life)
{
    if (is_selected(list, process, thread, life))
        ranking_add(&list->ranks, list->view, &list->costs,
                    1 + (thread == ANY_THREAD ? process : thread), name);
}

static void put_start(const struct owner_list *list, struct sheet *sheet, uint32_t process,
                      struct time_interval life)
{
    const struct catalog_process *owner = &list->catalog->processes.items[process];
    const struct catalog_experiment *experiment = catalog_experiment_of(list->catalog, process);
    /* A descendant that was not seen to end may have gone long before the experiment closed. */
    bool is_unknown = owner->fate == PROCESS_RUNNING && owner->parent != ANY_PROCESS &&
                      !experiment->status.is_open && life.to_ns == owner->end_ns;
    view_put_elapsed(list->view, sheet, owner->experiment, life.from_ns);
    sheet_put_number_if(sheet, !is_unknown, life.to_ns - MIN(life.from_ns, life.to_ns));
    sheet_put_number(sheet, process + 1);
}

static struct error *build_threads(const struct view *view, struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    CLEANUP(owner_list_deinit) struct owner_list list = {.view = view, .catalog = catalog};
    TRY(sum_costs(&list, false));
    for (uint32_t i = 0; i < catalog->threads.count; i++) {
        const struct catalog_thread *thread = &catalog->threads.items[i];
        rank_if_selected(&list, thread->process, i, thread->name,
                         (struct time_interval){thread->start_ns, thread->end_ns});
    }
    ranking_sort(&list.ranks, &view->order);

    struct sheet *sheet = add_sheet(&list, "Threads", report);
    sheet_add_column(sheet, "tid", "Kernel ID", COLUMN_COUNT);
    sheet_add_column(sheet, "thread", "Thread", COLUMN_COUNT);
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    start_row(&list, sheet, 0);
    for (size_t row = 0; row < view_limit_list(view, list.ranks.count, sheet); row++) {
        uint32_t number = list.ranks.items[row].group;
        const struct catalog_thread *thread = &catalog->threads.items[number - 1];
        start_row(&list, sheet, number);
        put_start(&list, sheet, thread->process,
                  (struct time_interval){thread->start_ns, thread->end_ns});
        sheet_put_number(sheet, thread->tid);
        sheet_put_number(sheet, number);
        sheet_put_text(sheet, thread->name);
    }
    return NULL;
}

static const struct report_kind threads = {
    .name = "threads",
    .synonyms = "thread_list",
    .summary = "Cost of each thread",
    .needs_only_sums = true,
    .is_sorted = true,
    .build = build_threads,
};
REGISTRY_ADD(reports, threads);

static void put_process(const struct owner_list *list, struct sheet *sheet, uint32_t index)
{
    const struct catalog_process *process = &list->catalog->processes.items[index];
    const struct catalog_experiment *experiment = catalog_experiment_of(list->catalog, index);
    AUTO_FREE char *outcome = catalog_describe_fate(process);
    put_start(list, sheet, index, (struct time_interval){process->start_ns, process->end_ns});
    sheet_put_number(sheet, process->pid);
    sheet_put_number_if(sheet, process->parent != ANY_PROCESS, process->parent + 1.0);
    sheet_put_number_if(sheet, experiment->rank != NO_RANK, experiment->rank);
    sheet_put_text(sheet, experiment->path);
    sheet_put_text(sheet, *process->lineage ? process->lineage : "founder");
    sheet_put_text(sheet, outcome);
    sheet_put_text(sheet, process->path);
    sheet_put_text(sheet, process->command);
    sheet_put_text(sheet, process->title);
}

static struct error *build_processes(const struct view *view, struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    bool has_ranks = false;
    ARRAY_FOREACH(experiment, &catalog->experiments)
        has_ranks |= experiment->rank != NO_RANK;
    CLEANUP(owner_list_deinit) struct owner_list list = {.view = view, .catalog = catalog};
    TRY(sum_costs(&list, true));
    for (uint32_t i = 0; i < catalog->processes.count; i++) {
        const struct catalog_process *process = &catalog->processes.items[i];
        rank_if_selected(&list, i, ANY_THREAD, process->title,
                         (struct time_interval){process->start_ns, process->end_ns});
    }
    ranking_sort(&list.ranks, &view->order);

    struct sheet *sheet = add_sheet(&list, "Processes", report);
    sheet_add_column(sheet, "pid", "PID", COLUMN_COUNT);
    sheet_add_program_column(sheet, "parent", COLUMN_COUNT);
    sheet_add_column(sheet, "rank", "Rank", COLUMN_COUNT)->flags =
        has_ranks ? 0 : COLUMN_NOT_IN_TEXT;
    sheet_add_column(sheet, "experiment", "Experiment", COLUMN_TEXT)->flags =
        catalog->experiments.count > 1 ? 0 : COLUMN_NOT_IN_TEXT;
    sheet_add_column(sheet, "lineage", "Lineage", COLUMN_TEXT);
    sheet_add_column(sheet, "outcome", "Outcome", COLUMN_TEXT);
    sheet_add_program_column(sheet, "path", COLUMN_TEXT);
    sheet_add_program_column(sheet, "name", COLUMN_TEXT);
    sheet_add_column(sheet, "title", "Command", COLUMN_TEXT);
    start_row(&list, sheet, 0);
    for (size_t row = 0; row < view_limit_list(view, list.ranks.count, sheet); row++) {
        start_row(&list, sheet, list.ranks.items[row].group);
        put_process(&list, sheet, list.ranks.items[row].group - 1);
    }
    return NULL;
}

static const struct report_kind processes = {
    .name = "processes",
    .synonyms = "process_list",
    .summary = "Cost of each process: descendants and MPI ranks",
    .help = "An exec starts another process. In a lineage, _f2 is the second fork and\n"
            "_x1 an exec.",
    .needs_only_sums = true,
    .is_sorted = true,
    .build = build_processes,
};
REGISTRY_ADD(reports, processes);

struct program_row {
    const char *path; /* of its first process */
    size_t process_count;
};

typedef ARRAY(struct program_row) program_row_array;

/* Programs are told apart by name, as in `process_select`. Row 0 is <Total>. */
static void sum_programs(const struct owner_list *processes, struct owner_list *programs,
                         program_row_array *rows)
{
    const struct catalog *catalog = processes->catalog;
    struct name_pool names = {0};
    AUTO_NUMBERING struct numbering numbers = {0};
    ARRAY_RESIZE(rows, 1);
    for (uint32_t i = 0; i < catalog->processes.count; i++) {
        const struct catalog_process *process = &catalog->processes.items[i];
        if (!is_selected(processes, i, ANY_THREAD,
                         (struct time_interval){process->start_ns, process->end_ns}))
            continue;
        const char *name = name_pool_add(&names, basename(process->path));
        uint32_t group = 1 + numbering_get(&numbers, (struct key){.first = (uintptr_t)name});
        if (group == rows->count)
            ARRAY_PUSH(rows, (struct program_row){.path = process->path});
        rows->items[group].process_count++;
        rows->items[0].process_count++;
        for (unsigned metric = 0; metric < catalog->metric_count; metric++)
            add_cost(programs, metric, group, sums_get(&processes->costs.exclusive, metric, 1 + i));
    }
    for (unsigned metric = 0; metric < catalog->metric_count; metric++)
        add_cost(programs, metric, 0, processes->profile->totals[metric]);
    name_pool_deinit(&names);
}

static const char *program_name(const struct program_row *row)
{
    return !row->path ? "<Total>" : *row->path ? basename(row->path) : "<Unknown>";
}

static struct error *build_programs(const struct view *view, struct report *report)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    CLEANUP(owner_list_deinit) struct owner_list processes = {.view = view, .catalog = catalog};
    CLEANUP(owner_list_deinit) struct owner_list list = {.view = view, .catalog = catalog};
    TRY(sum_costs(&processes, true));
    AUTO_ARRAY program_row_array rows = {0};
    sum_programs(&processes, &list, &rows);
    for (uint32_t group = 1; group < rows.count; group++)
        ranking_add(&list.ranks, view, &list.costs, group, program_name(&rows.items[group]));
    ranking_sort(&list.ranks, &view->order);

    struct sheet *sheet = add_cost_sheet(&list, "Programs", report);
    sheet_add_column(sheet, "processes", "Processes", COLUMN_COUNT);
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    sheet_add_program_column(sheet, "path", COLUMN_TEXT);
    for (size_t row = 0; row <= view_limit_list(view, list.ranks.count, sheet); row++) {
        uint32_t group = row ? list.ranks.items[row - 1].group : 0;
        sheet_add_row(sheet, 0);
        view_put_metrics(view, sheet, processes.profile, &list.costs, group);
        sheet_put_number(sheet, rows.items[group].process_count);
        sheet_put_text(sheet, program_name(&rows.items[group]));
        sheet_put_text(sheet, rows.items[group].path);
    }
    return NULL;
}

static const struct report_kind programs = {
    .name = "programs",
    .summary = "Cost of each program, over all its processes",
    .help = "`process_select NAME` then narrows any report to one of them.",
    .needs_only_sums = true,
    .is_sorted = true,
    .build = build_programs,
};
REGISTRY_ADD(reports, programs);
