#include "analyzer/model/numbering.h"
#include "analyzer/reports/labels.h"
#include "analyzer/reports/ranking.h"
#include "analyzer/reports/report.h"

#include <inttypes.h>

enum { SCREEN_NODES = 100 };

/* Stacks that differ only in lines and addresses are one node. Node 0 is the root. */
struct call_tree {
    struct numbering nodes; /* by parent node and function */
    struct grouping costs;
    uint32_t *module_counts;              /* how many objects each [External Code] node covers */
    uint32_t *first_child, *next_sibling; /* of the nodes that are shown; 0 for none */
};

static void call_tree_deinit(struct call_tree *tree)
{
    numbering_deinit(&tree->nodes);
    grouping_deinit(&tree->costs);
    free(tree->module_counts);
    free(tree->first_child);
    free(tree->next_sibling);
}

static uint32_t parent_of(const struct call_tree *tree, uint32_t node)
{
    return tree->nodes.keys.items[node].first;
}

static const struct function *function_of(const struct call_tree *tree, const struct stacks *stacks,
                                          uint32_t node)
{
    return &stacks->functions.items[tree->nodes.keys.items[node].second];
}

static void count_modules(struct call_tree *tree, const struct stacks *stacks,
                          const struct profile *profile, const uint32_t *nodes)
{
    tree->module_counts = memory_allocate_array(tree->nodes.keys.count, sizeof(uint32_t));
    AUTO_FREE bool *has_cost = memory_allocate_array(stacks->stacks.count, sizeof *has_cost);
    AUTO_NUMBERING struct numbering seen = {0};
    for (uint32_t stack = stacks->stacks.count; stack--;) {
        if (!has_cost[stack] && !sums_has_any(&profile->by_stack, stack))
            continue;
        has_cost[stacks->stacks.items[stack].parent] = true;
        for (uint32_t set = stacks_frame(stacks, stack)->modules; set;
             set = stacks->module_sets.items[set].next) {
            size_t known = seen.keys.count;
            struct key key = {nodes[stack], stacks->module_sets.items[set].object, 0};
            tree->module_counts[nodes[stack]] += numbering_get(&seen, key) == known;
        }
    }
}

static void sum_nodes(struct call_tree *tree, const struct stacks *stacks,
                      const struct profile *profile)
{
    AUTO_FREE uint32_t *nodes = stacks_merge_by_function(stacks, &tree->nodes);
    profile_group(profile, stacks, nodes, tree->nodes.keys.count, &tree->costs);
    grouping_set_total(&tree->costs, 0);
    count_modules(tree, stacks, profile, nodes);
}

/* Under a limit, the nodes with the highest costs are kept. They form a tree, since a parent costs
 * at least as much as its child and has a lower number. Returns how many were left out. */
static size_t link_nodes(struct call_tree *tree, const struct view *view)
{
    const struct stacks *stacks = analysis_stacks(view->analysis);
    size_t count = tree->nodes.keys.count;
    unsigned metric = MAX(view_main_metric(view), 0);
    AUTO_ARRAY ranking ranks = {0};
    for (uint32_t node = 1; node < count; node++)
        if (ranking_has_cost(view, &tree->costs, node))
            ARRAY_PUSH(&ranks,
                       (struct ranked){.group = node,
                                       .cost = sums_get(&tree->costs.inclusive, metric, node)});
    ranking_sort(&ranks, NULL);
    size_t left_out = ranks.count - view_limit_usual(view, ranks.count,
                                                     view->is_for_screen ? SCREEN_NODES : SIZE_MAX);
    ranks.count -= left_out;
    ARRAY_FOREACH(rank, &ranks)
        rank->name = function_of(tree, stacks, rank->group)->name;
    ranking_sort(&ranks, &view->order);

    tree->first_child = memory_allocate_array(count, sizeof(uint32_t));
    tree->next_sibling = memory_allocate_array(count, sizeof(uint32_t));
    for (size_t i = ranks.count; i--;) {
        uint32_t node = ranks.items[i].group;
        tree->next_sibling[node] = tree->first_child[parent_of(tree, node)];
        tree->first_child[parent_of(tree, node)] = node;
    }
    return left_out;
}

/* The node after `node` in the order of printing, or 0. Adjusts `*depth`. */
static uint32_t next_node(const struct call_tree *tree, uint32_t node, unsigned *depth)
{
    if (tree->first_child[node]) {
        ++*depth;
        return tree->first_child[node];
    }
    for (; node && !tree->next_sibling[node]; --*depth)
        node = parent_of(tree, node);
    return tree->next_sibling[node];
}

static void put_name(const struct call_tree *tree, const struct stacks *stacks,
                     const string_array *labels, struct sheet *sheet, uint32_t node)
{
    const struct function *function = function_of(tree, stacks, node);
    uint32_t modules = tree->module_counts[node];
    sheet_put_text(sheet, function->name);
    sheet_put_text(sheet, stacks_object_name(stacks, function - stacks->functions.items));
    sheet_put_number_if(sheet, modules, modules);
    if (modules)
        sheet_put_format(sheet, "%s (%" PRIu32 " module%s)", function->name, modules,
                         modules == 1 ? "" : "s");
    else
        sheet_put_text(sheet, labels->items[function - stacks->functions.items]);
}

static struct error *build_calltree(const struct view *view, struct report *report)
{
    const struct profile *profile;
    TRY(view_profile(view, &profile));
    const struct stacks *stacks = analysis_stacks(view->analysis);
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    sum_nodes(&tree, stacks, profile);
    size_t left_out = link_nodes(&tree, view);
    CLEANUP(string_array_deinit) string_array labels;
    labels_make(stacks, &labels);

    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_TREE, "Call tree");
    sheet->has_long_names = true;
    view_add_metric_columns(view, sheet);
    sheet_add_program_column(sheet, "name", COLUMN_TEXT);
    sheet_add_program_column(sheet, "object", COLUMN_TEXT);
    sheet_add_program_column(sheet, "modules", COLUMN_COUNT);
    sheet_add_text_column(sheet, "Name");
    uint32_t node = 0;
    unsigned depth = 0;
    do {
        sheet_add_row(sheet, depth);
        view_put_metrics(view, sheet, profile, &tree.costs, node);
        put_name(&tree, stacks, &labels, sheet, node);
    } while ((node = next_node(&tree, node, &depth)));
    if (left_out)
        report_note(report, "The limit leaves out %zu cheaper nodes%s.", left_out,
                    view->is_for_screen ? "; `limit none` shows all" : "");
    return NULL;
}

static const struct report_kind calltree = {
    .name = "calltree",
    .summary = "Cost of each path of calls, from the outermost down",
    .help = "With `limit N`, the N dearest nodes are shown.",
    .needs_only_sums = true,
    .shows_costs = true,
    .is_sorted = true,
    .build = build_calltree,
};
REGISTRY_ADD(reports, calltree);
