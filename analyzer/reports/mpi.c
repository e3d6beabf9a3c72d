/* The `mpi` report. */
#include "common/format/mpi.h"
#include "analyzer/model/mpi_waits.h"
#include "analyzer/model/whole_number.h"
#include "analyzer/reports/report.h"
#include "common/text.h"
#include "common/units.h"

enum { MOST_GRID_RANKS = 12 };

/* A rank is named as the cause if it accounts for this much of all waiting, and the waiting for
 * this much of the ranks' time. */
static const double CAUSE_SHARE = 0.5, NOTABLE_WAITING_SHARE = 0.05;

static const struct {
    const char *key, *heading, *long_heading;
} losses[DELAY_KINDS] = {
    {"late_sender_seconds", "Lost to late\nsenders\nsec.", "Lost to late senders (sec.)"},
    {"late_receiver_seconds", "Lost to late\nreceivers\nsec.", "Lost to late receivers (sec.)"},
    {"collective_wait_seconds", "Lost in\ncollectives\nsec.", "Lost in collectives (sec.)"},
};

struct call_costs {
    uint32_t function, stack;
    double calls, time_ns, bytes_sent, bytes_received;
    struct occurrence longest;
};

typedef ARRAY(struct call_costs) call_costs_array;

struct rank {
    const char *host; /* NULL if it was not recorded */
    bool is_selected;
    uint64_t start_ns, end_ns; /* from the end of MPI_Init to the start of MPI_Finalize */
    uint32_t experiment;
    double elapsed_ns; /* between those, while it was recording */
    double time_ns;    /* in MPI between those */
    struct occurrence longest;
};

struct mpi_job {
    const struct view *view;
    const struct catalog *catalog;
    struct mpi_matching matching;
    struct mpi_waits waits;
    ARRAY(struct rank) ranks;
    struct call_costs by_function[FUNCTION_UNKNOWN + 1];
    call_costs_array by_caller;
    struct table caller_rows; /* by function and frame; plus one */
};

static void job_deinit(struct mpi_job *job)
{
    mpi_matching_deinit(&job->matching);
    free(job->waits.ranks);
    ARRAY_DEINIT(&job->ranks);
    ARRAY_DEINIT(&job->by_caller);
    table_deinit(&job->caller_rows);
}

/* Steps out of the library's Fortran bindings. */
static uint32_t find_caller(const struct stacks *stacks, uint32_t stack)
{
    while (stack != ROOT_STACK &&
           text_starts_with(stacks->objects.items[stacks_function(stacks, stack)->object].name,
                            "libmpi"))
        stack = stacks->stacks.items[stack].parent;
    return stack;
}

static void add_costs(struct call_costs *costs, const struct event *event)
{
    costs->calls++;
    occurrence_keep_longer(&costs->longest, event_occurrence(event));
    costs->time_ns += event_charge_of(event, METRIC_MPI_TIME);
    costs->bytes_sent += (double)event->record->mpi_call.bytes_sent;
    costs->bytes_received += (double)event->record->mpi_call.bytes_received;
}

static void add_to_rank(struct rank *rank, const struct event *event, uint32_t function)
{
    bool is_start = function == FUNCTION_Init || function == FUNCTION_Init_thread;
    if (!rank->is_selected)
        rank->start_ns = is_start ? event->time_ns : event->start_ns;
    rank->is_selected = true;
    rank->experiment = event->experiment;
    rank->end_ns =
        MAX(rank->start_ns, function == FUNCTION_Finalize ? event->start_ns : event->time_ns);
    if (is_start || function == FUNCTION_Finalize)
        return;
    rank->time_ns += event_charge_of(event, METRIC_MPI_TIME);
    occurrence_keep_longer(&rank->longest, event_occurrence(event));
}

/* NULL for an experiment that is no rank. */
static struct rank *rank_of(const struct mpi_job *job, uint32_t experiment)
{
    size_t rank = (size_t)job->catalog->experiments.items[experiment].rank;
    return rank < job->ranks.count ? &job->ranks.items[rank] : NULL;
}

static void list_ranks(struct mpi_job *job, struct report *report)
{
    size_t repeated_count = 0;
    ARRAY_FOREACH(experiment, &job->catalog->experiments) {
        if (experiment->rank == NO_RANK || experiment->rank >= MPI_MOST_RANKS)
            continue;
        struct rank *rank = ARRAY_EXTEND_TO(&job->ranks, experiment->rank);
        repeated_count += rank->host != NULL;
        rank->host = experiment->host;
    }
    if (repeated_count)
        report_warn(report,
                    "%zu experiments have the rank of another, so the times of ranks and "
                    "their waiting mean nothing; name one job at a time",
                    repeated_count);
    if (!job->ranks.count)
        report_warn(report,
                    "no MPI call was recorded: the program made none, or links MPI statically");
}

static struct error *add_call(void *context, const struct event *event)
{
    struct mpi_job *job = context;
    if (event->record->kind != RECORD_MPI_CALL)
        return NULL;
    const struct stacks *stacks = analysis_stacks(job->view->analysis);
    uint32_t function = (uint32_t)MIN(event->record->mpi_call.function, FUNCTION_UNKNOWN);
    uint32_t stack = find_caller(stacks, event->stack);
    uint64_t *row = table_insert(&job->caller_rows,
                                 (uint64_t)function << 32 | stacks->stacks.items[stack].frame);
    if (!*row) {
        ARRAY_PUSH(&job->by_caller, (struct call_costs){.function = function, .stack = stack});
        *row = job->by_caller.count;
    }
    add_costs(&job->by_caller.items[*row - 1], event);
    job->by_function[function].function = function;
    add_costs(&job->by_function[function], event);
    struct rank *rank = rank_of(job, event->experiment);
    if (rank)
        add_to_rank(rank, event, function);
    return NULL;
}

static int by_most_time(const void *a, const void *b)
{
    return COMPARE(((const struct call_costs *)b)->time_ns,
                   ((const struct call_costs *)a)->time_ns);
}

static void show_calls(const struct mpi_job *job, struct sheet *sheet, call_costs_array *rows,
                       bool has_callers)
{
    sheet_add_column(sheet, "mpitime", "Time\nsec.", COLUMN_LATENCY);
    sheet_add_column(sheet, "calls", "Calls", COLUMN_COUNT);
    sheet_add_column(sheet, "mpibytessent", "Bytes\nsent", COLUMN_BYTES);
    sheet_add_column(sheet, "mpibytesrcvd", "Bytes\nreceived", COLUMN_BYTES);
    sheet_add_column(sheet, "name", "Call", COLUMN_TEXT);
    if (has_callers)
        view_add_place_columns(sheet, "", "From");
    ARRAY_SORT(rows, by_most_time);
    for (size_t i = 0; i < view_limit_list(job->view, rows->count, sheet); i++) {
        const struct call_costs *costs = &rows->items[i];
        sheet_add_row(sheet, 0);
        sheet_link_row(sheet, costs->longest);
        sheet_put_number(sheet, costs->time_ns);
        sheet_put_number(sheet, costs->calls);
        sheet_put_number(sheet, costs->bytes_sent);
        sheet_put_number(sheet, costs->bytes_received);
        sheet_put_text(sheet, mpi_function_name(costs->function));
        if (has_callers)
            view_put_place(job->view, sheet, costs->stack);
    }
}

static double outside_ns(const struct rank *rank)
{
    return MAX(rank->elapsed_ns - rank->time_ns, 0);
}

static void show_ranks(const struct mpi_job *job, struct sheet *sheet)
{
    sheet_add_column(sheet, "rank", "Rank", COLUMN_COUNT);
    sheet_add_column(sheet, "outside_seconds", "Outside\nMPI\nsec.", COLUMN_TIME);
    sheet_add_column(sheet, "mpitime", "In MPI\nsec.", COLUMN_TIME);
    for (int kind = 0; kind < DELAY_KINDS; kind++)
        sheet_add_column(sheet, losses[kind].key, losses[kind].heading, COLUMN_TIME);
    sheet_add_column(sheet, "caused_seconds", "Caused others\nto lose\nsec.", COLUMN_TIME);
    sheet_add_column(sheet, "host", "Host", COLUMN_TEXT);
    for (size_t number = 0; number < job->ranks.count; number++) {
        const struct rank *rank = &job->ranks.items[number];
        if (!rank->is_selected)
            continue;
        sheet_add_row(sheet, 0);
        sheet_link_row(sheet, rank->longest);
        sheet_put_number(sheet, (double)number);
        sheet_put_number(sheet, outside_ns(rank));
        sheet_put_number(sheet, rank->time_ns);
        for (int kind = 0; kind < DELAY_KINDS; kind++)
            sheet_put_number(sheet, job->waits.ranks[number].lost_ns[kind]);
        sheet_put_number(sheet, job->waits.ranks[number].caused_ns);
        sheet_put_text(sheet, rank->host);
    }
}

struct pair {
    uint32_t from, to;
    double messages, bytes;
};

typedef ARRAY(struct pair) pair_array;

static int by_most_bytes(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    if (a->bytes != b->bytes)
        return COMPARE(b->bytes, a->bytes);
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static void sum_pairs(struct mpi_matching *matching, pair_array *pairs)
{
    CLEANUP(table_deinit) struct table rows = {0};
    SPOOL_FOREACH(struct mpi_side, send, &matching->sends) {
        if (!send->is_selected)
            continue;
        uint64_t *row = table_insert(&rows, (uint64_t)send->from << 32 | send->to);
        if (!*row)
            *row = rows.count;
        ARRAY_RESIZE(pairs, rows.count);
        struct pair *pair = &pairs->items[*row - 1];
        *pair = (struct pair){send->from, send->to, pair->messages + 1,
                              pair->bytes + (double)send->bytes};
    }
    ARRAY_SORT(pairs, by_most_bytes);
}

static void show_grid(struct sheet *sheet, const pair_array *pairs, size_t rank_count)
{
    const struct pair *grid[MOST_GRID_RANKS][MOST_GRID_RANKS] = {{NULL}};
    ARRAY_FOREACH(pair, pairs)
        grid[pair->from][pair->to] = pair;
    sheet_add_column(sheet, "from", "From", COLUMN_COUNT);
    for (size_t to = 0; to < rank_count; to++) {
        AUTO_FREE char *heading = string_format("To %zu", to);
        sheet_add_column(sheet, heading, heading, COLUMN_TEXT);
    }
    for (size_t from = 0; from < rank_count; from++) {
        sheet_add_row(sheet, 0);
        sheet_put_number(sheet, (double)from);
        for (size_t to = 0; to < rank_count; to++) {
            const struct pair *pair = grid[from][to];
            if (pair)
                sheet_put_format(sheet, "%.0f / %s", pair->messages,
                                 units_format_size(whole_number(pair->bytes)).text);
            else
                sheet_put_text(sheet, "-");
        }
    }
}

static void show_matrix(struct mpi_job *job, struct report *report)
{
    AUTO_ARRAY pair_array pairs = {0};
    sum_pairs(&job->matching, &pairs);
    size_t rank_count = job->ranks.count;
    ARRAY_FOREACH(pair, &pairs)
        rank_count = MAX(rank_count, (size_t)pair->to + 1);
    struct sheet *sheet = report_add_sheet(report, "matrix", SHEET_COLUMNS,
                                           "Point-to-point messages and bytes, rank to rank");
    if (!job->view->is_for_programs && rank_count <= MOST_GRID_RANKS)
        return show_grid(sheet, &pairs, rank_count);
    sheet_add_column(sheet, "from_rank", "From", COLUMN_COUNT);
    sheet_add_column(sheet, "to_rank", "To", COLUMN_COUNT);
    sheet_add_column(sheet, "messages", "Messages", COLUMN_COUNT);
    sheet_add_column(sheet, "bytes", "Bytes", COLUMN_BYTES);
    pairs.count = view_limit_stacks(job->view, pairs.count, "pairs of ranks", report);
    ARRAY_FOREACH(pair, &pairs) {
        sheet_add_row(sheet, 0);
        sheet_put_number(sheet, pair->from);
        sheet_put_number(sheet, pair->to);
        sheet_put_number(sheet, pair->messages);
        sheet_put_number(sheet, pair->bytes);
    }
}

struct balance {
    double rank_count, elapsed_ns, outside_ns, most_outside_ns, lost_ns[DELAY_KINDS], all_lost_ns,
        caused_ns;
    size_t cause; /* the rank with the highest `caused_ns` */
};

static struct balance sum_ranks(const struct mpi_job *job)
{
    struct balance sum = {0};
    for (size_t number = 0; number < job->ranks.count; number++) {
        const struct rank *rank = &job->ranks.items[number];
        const struct rank_waits *waits = &job->waits.ranks[number];
        sum.rank_count += rank->is_selected;
        sum.elapsed_ns += rank->elapsed_ns;
        sum.outside_ns += outside_ns(rank);
        sum.most_outside_ns = MAX(sum.most_outside_ns, outside_ns(rank));
        for (int kind = 0; kind < DELAY_KINDS; kind++) {
            sum.lost_ns[kind] += waits->lost_ns[kind];
            sum.all_lost_ns += waits->lost_ns[kind];
        }
        if (waits->caused_ns > sum.caused_ns) {
            sum.caused_ns = waits->caused_ns;
            sum.cause = number;
        }
    }
    return sum;
}

static void show_summary(const struct mpi_job *job, struct report *report)
{
    struct balance sum = sum_ranks(job);
    bool has_cause = sum.all_lost_ns > NOTABLE_WAITING_SHARE * sum.elapsed_ns &&
                     sum.caused_ns > CAUSE_SHARE * sum.all_lost_ns;
    struct sheet *sheet = report_add_sheet(report, "summary", SHEET_RECORDS, "Balance");
    sheet_add_column(sheet, "ranks", "Ranks", COLUMN_COUNT);
    sheet_add_column(sheet, "imbalance_percent", "Imbalance (%)", COLUMN_PERCENT);
    for (int kind = 0; kind < DELAY_KINDS; kind++)
        sheet_add_column(sheet, losses[kind].key, losses[kind].long_heading, COLUMN_TIME);
    sheet_add_column(sheet, "cause_rank", "Rank that others wait for", COLUMN_COUNT);
    sheet_add_row(sheet, 0);
    sheet_put_number(sheet, sum.rank_count);
    sheet_put_ratio(sheet, 100 * (sum.most_outside_ns * sum.rank_count - sum.outside_ns),
                    sum.most_outside_ns * sum.rank_count);
    for (int kind = 0; kind < DELAY_KINDS; kind++)
        sheet_put_number(sheet, sum.lost_ns[kind]);
    if (has_cause) {
        sheet_put_number(sheet, (double)sum.cause);
        report_note(report,
                    "Rank %zu is the cause of %.0f%% of the time that ranks lose waiting; "
                    "see what it does with `rank_select %zu` and `functions`.",
                    sum.cause, 100 * sum.caused_ns / sum.all_lost_ns, sum.cause);
    }
    report_note(report,
                "Imbalance is how much less the average rank works outside MPI than the busiest.");
}

static void warn_of_gaps(const struct mpi_job *job, struct report *report)
{
    if (job->matching.unmatched_count)
        report_warn(report,
                    "%zu sends and receives have no partner, because a rank was not read, "
                    "was paused or ended early; waiting for those is not counted",
                    job->matching.unmatched_count);
    if (job->waits.early_count)
        report_warn(report,
                    "%zu messages seem to arrive before they were sent: the hosts' clocks "
                    "drift, so times lost to late senders are inexact",
                    job->waits.early_count);
}

static struct error *build(const struct view *view, struct report *report)
{
    CLEANUP(job_deinit)
    struct mpi_job job = {.view = view, .catalog = analysis_catalog(view->analysis)};
    mpi_matching_init(&job.matching);
    if (!job.catalog->metrics[METRIC_MPI_TIME].is_recorded)
        return error_format(
            "MPI calls were not recorded; use `collector mpitrace on` or cdbx-collect -M on");
    list_ranks(&job, report);
    TRY(view_replay(view, 0, add_call, &job));
    TRY(mpi_matching_read(&job.matching, view->analysis, &view->selection));
    ARRAY_FOREACH(rank, &job.ranks)
        rank->elapsed_ns =
            (double)catalog_recorded_ns(&job.catalog->experiments.items[rank->experiment],
                                        (struct time_interval){rank->start_ns, rank->end_ns});
    TRY(mpi_waits_find(&job.matching, job.ranks.count, &job.waits));

    AUTO_ARRAY call_costs_array calls = {0};
    for (size_t function = 0; function < COUNT_OF(job.by_function); function++)
        if (job.by_function[function].calls)
            ARRAY_PUSH(&calls, job.by_function[function]);
    show_calls(&job, report_add_sheet(report, "rows", SHEET_COLUMNS, "MPI calls"), &calls, false);
    show_calls(&job, report_add_sheet(report, "callers", SHEET_COLUMNS, "MPI calls by caller"),
               &job.by_caller, true);
    show_ranks(&job, report_add_sheet(report, "ranks", SHEET_COLUMNS,
                                      "Ranks, from MPI_Init to MPI_Finalize"));
    show_matrix(&job, report);
    show_summary(&job, report);
    warn_of_gaps(&job, report);
    return spool_take_error(&job.matching.sends);
}

static const struct report_kind mpi = {
    .name = "mpi",
    .summary = "MPI time and bytes by call, caller and rank, and who made whom wait",
    .help = "Give it the group of a job that ran with MPI tracing on.",
    .build = build,
};
REGISTRY_ADD(reports, mpi);
