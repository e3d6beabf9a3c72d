/* Callers and callees. Under recursion a stack's cost goes to the caller and the callee of the
 * function's innermost call, so that the callers add up to its inclusive cost, and so do the
 * callees and its exclusive cost. */
#include "analyzer/model/numbering.h"
#include "analyzer/reports/labels.h"
#include "analyzer/reports/ranking.h"
#include "analyzer/reports/report.h"

enum relation { CALLER, SELF, CALLEE, RELATIONS };

struct call_graph {
    const struct view *view;
    const struct stacks *stacks;
    const struct profile *profile;
    struct grouping functions;
    ranking centres;             /* the functions that get a paragraph */
    uint32_t *place_of;          /* by function: its place in `centres` plus one, or 0 */
    struct numbering edges;      /* by place, relation and the other function */
    struct sums attributed;      /* by edge */
    metric_column_array columns; /* of attributed costs */
    string_array labels;
};

static void call_graph_deinit(struct call_graph *graph)
{
    grouping_deinit(&graph->functions);
    ARRAY_DEINIT(&graph->centres);
    free(graph->place_of);
    numbering_deinit(&graph->edges);
    sums_deinit(&graph->attributed);
    ARRAY_DEINIT(&graph->columns);
    string_array_deinit(&graph->labels);
}

static void rank_centres(struct call_graph *graph, const char *wanted)
{
    const struct view *view = graph->view;
    size_t count = graph->stacks->functions.count;
    for (uint32_t function = 1; function < count; function++) {
        const char *name = graph->stacks->functions.items[function].name;
        if (ranking_has_cost(view, &graph->functions, function) &&
            (!wanted || function_is_called(&graph->stacks->functions.items[function], wanted)))
            ranking_add(&graph->centres, view, &graph->functions, function, name);
    }
    ranking_sort(&graph->centres, &view->order);
}

static void limit_centres(struct call_graph *graph, struct sheet *sheet)
{
    graph->centres.count = view_limit_list(graph->view, graph->centres.count, sheet);
    graph->place_of = memory_allocate_array(graph->stacks->functions.count, sizeof(uint32_t));
    for (size_t place = 0; place < graph->centres.count; place++)
        graph->place_of[graph->centres.items[place].group] = place + 1;
}

/* Programs get one column for each metric; text also its percentage, if the view has that. */
static void choose_columns(struct call_graph *graph)
{
    ARRAY_FOREACH(column, &graph->view->columns) {
        bool is_known = false;
        ARRAY_FOREACH(known, &graph->columns)
            is_known |= known->metric == column->metric && known->is_percent == column->is_percent;
        if (!is_known)
            ARRAY_PUSH(&graph->columns, *column);
    }
}

static void attribute(struct call_graph *graph, uint32_t stack, struct key edge)
{
    uint32_t number = numbering_get(&graph->edges, edge);
    unsigned metric_count = analysis_catalog(graph->view->analysis)->metric_count;
    for (unsigned metric = 0; metric < metric_count; metric++) {
        double cost = sums_get(&graph->profile->by_stack, metric, stack);
        if (cost != 0)
            sums_add(&graph->attributed, metric, number, cost);
    }
}

static void sum_edges(struct call_graph *graph)
{
    const struct stacks *stacks = graph->stacks;
    AUTO_FREE uint32_t *seen_in = memory_allocate_array(stacks->functions.count, sizeof *seen_in);
    for (uint32_t place = 0; place < graph->centres.count; place++)
        numbering_get(&graph->edges, (struct key){place, SELF, graph->centres.items[place].group});
    for (uint32_t leaf = 1; leaf < stacks->stacks.count; leaf++) {
        if (!sums_has_any(&graph->profile->by_stack, leaf))
            continue;
        uint32_t callee = stacks_frame(stacks, leaf)->function;
        for (uint32_t stack = leaf; stack != ROOT_STACK;) {
            uint32_t function = stacks_frame(stacks, stack)->function;
            uint32_t parent = stacks->stacks.items[stack].parent;
            if (graph->place_of[function] && seen_in[function] != leaf) {
                uint32_t place = graph->place_of[function] - 1;
                uint32_t caller = stacks_frame(stacks, parent)->function;
                attribute(graph, leaf, (struct key){place, CALLER, caller});
                attribute(graph, leaf, (struct key){place, stack == leaf ? SELF : CALLEE, callee});
            }
            seen_in[function] = leaf;
            callee = function;
            stack = parent;
        }
    }
}

struct ordered_edge {
    struct key key;
    uint32_t number;
    double cost;
};

/* Puts the caller and the callee with the highest cost next to their function. */
static int compare_edges(const void *left_pointer, const void *right_pointer)
{
    const struct ordered_edge *left = left_pointer, *right = right_pointer;
    int by_cost = COMPARE(left->cost, right->cost);
    return COMPARE(left->key.first, right->key.first)
               ?: COMPARE(left->key.second, right->key.second)
               ?: (left->key.second == CALLER ? by_cost : -by_cost)
               ?: COMPARE(left->number, right->number);
}

static struct sheet *add_sheet(const struct call_graph *graph, struct report *report)
{
    const struct view *view = graph->view;
    AUTO_FREE char *title = ranking_title(view, "Callers and callees of functions");
    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_COLUMNS, title);
    sheet->has_long_names = true;
    ARRAY_FOREACH(column, &graph->columns)
        metric_add_column(sheet, analysis_catalog(view->analysis), "a", "Attr.", column->metric,
                          column->is_percent);
    size_t first_unseen = sheet->columns.count;
    view_add_metric_columns(view, sheet);
    for (size_t i = first_unseen; i < sheet->columns.count; i++)
        sheet->columns.items[i].flags = COLUMN_NOT_IN_TEXT;
    sheet_add_program_column(sheet, "function", COLUMN_TEXT);
    sheet_add_program_column(sheet, "relation", COLUMN_TEXT);
    sheet_add_program_column(sheet, "name", COLUMN_TEXT);
    sheet_add_program_column(sheet, "object", COLUMN_TEXT);
    sheet_add_text_column(sheet, "Name");
    return sheet;
}

static void put_edge(const struct call_graph *graph, struct sheet *sheet,
                     const struct ordered_edge *edge)
{
    static const char *const relations[RELATIONS] = {"caller", "self", "callee"};
    const struct catalog *catalog = analysis_catalog(graph->view->analysis);
    const struct ranked *centre = &graph->centres.items[edge->key.first];
    const char *name = graph->stacks->functions.items[edge->key.third].name;
    ARRAY_FOREACH(column, &graph->columns) {
        double cost = metric_value(catalog, &graph->attributed, column->metric, edge->number);
        if (column->is_percent && cost != 0)
            cost *= 100 / graph->profile->totals[column->metric];
        sheet_put_number(sheet, cost);
    }
    view_put_metrics(graph->view, sheet, graph->profile, &graph->functions, edge->key.third);
    sheet_put_text(sheet, centre->name);
    sheet_put_text(sheet, relations[edge->key.second]);
    sheet_put_text(sheet, name);
    sheet_put_text(sheet, stacks_object_name(graph->stacks, edge->key.third));
    sheet_put_format(sheet, "%c%s", edge->key.second == SELF ? '*' : ' ',
                     graph->labels.items[edge->key.third]);
}

static void add_rows(const struct call_graph *graph, struct sheet *sheet)
{
    const struct catalog *catalog = analysis_catalog(graph->view->analysis);
    AUTO_ARRAY ARRAY(struct ordered_edge) edges = {0};
    for (uint32_t number = 0; number < graph->edges.keys.count; number++) {
        struct key key = graph->edges.keys.items[number];
        bool is_shown = key.second == SELF || !graph->columns.count;
        ARRAY_FOREACH(column, &graph->columns)
            is_shown |= metric_value(catalog, &graph->attributed, column->metric, number) != 0;
        double cost =
            metric_value(catalog, &graph->attributed, graph->view->order.column.metric, number);
        if (is_shown)
            ARRAY_PUSH(&edges, (struct ordered_edge){key, number, cost});
    }
    ARRAY_SORT(&edges, compare_edges);
    ARRAY_FOREACH(edge, &edges) {
        sheet_add_row(sheet, 0)->starts_group =
            edge != edges.items && edge[-1].key.first != edge->key.first;
        put_edge(graph, sheet, edge);
    }
}

static struct error *describe_calls(const struct view *view, struct report *report)
{
    const char *wanted = report->argument;
    CLEANUP(call_graph_deinit)
    struct call_graph graph = {.view = view, .stacks = analysis_stacks(view->analysis)};
    TRY(view_profile(view, &graph.profile));
    profile_by_function(graph.profile, graph.stacks, &graph.functions);
    choose_columns(&graph);
    rank_centres(&graph, wanted);
    if (wanted && !graph.centres.count)
        return error_of_kind(ERROR_NOT_FOUND,
                             "no function \"%s\" has any cost; `functions` lists those that do",
                             wanted);
    struct sheet *sheet = add_sheet(&graph, report);
    limit_centres(&graph, sheet);
    sum_edges(&graph);
    labels_make(graph.stacks, &graph.labels);
    add_rows(&graph, sheet);
    if (!graph.centres.count)
        report_note(report, "No function has any cost.");
    return NULL;
}

/* The functions of OpenMP's runtime are only in the stacks as they were recorded. */
static struct error *build_callers(const struct view *view, struct report *report)
{
    AUTO_ERROR struct error *error = describe_calls(view, report);
    if (!error || error->kind != ERROR_NOT_FOUND || view->selection.shows_recorded_stacks)
        return TAKE(error);
    struct view recorded = *view;
    recorded.selection.shows_recorded_stacks = true;
    TRY(describe_calls(&recorded, report));
    report_note(report, "These are the stacks as recorded, as after `viewmode machine`.");
    return NULL;
}

static const struct report_kind callers = {
    .name = "callers-callees",
    .synonyms = "csingle",
    .argument = "[FUNCTION]",
    .summary = "Who called each function, and what it called",
    .help = "The function is marked with *, and shows its exclusive cost. Above it is\n"
            "how much of its inclusive cost each caller asked for; below it, how much\n"
            "each callee spent.",
    .example = "callers-callees malloc",
    .needs_only_sums = true,
    .shows_costs = true,
    .is_sorted = true,
    .build = build_callers,
};
REGISTRY_ADD(reports, callers);
