#include "analyzer/model/numbering.h"
#include "analyzer/reports/ranking.h"
#include "analyzer/reports/report.h"

/* Stacks that differ only in lines and addresses are one node. Node 0 is the root. */
struct call_tree {
    struct numbering nodes; /* by parent node and function */
    struct grouping costs;
    uint32_t *first_child, *next_sibling; /* of the nodes that are shown; 0 for none */
};

static void call_tree_deinit(struct call_tree *tree)
{
    numbering_deinit(&tree->nodes);
    grouping_deinit(&tree->costs);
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

static void sum_nodes(struct call_tree *tree, const struct stacks *stacks,
                      const struct profile *profile)
{
    AUTO_FREE uint32_t *nodes = memory_allocate_array(stacks->stacks.count, sizeof *nodes);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        struct key key = {.first = nodes[stacks->stacks.items[stack].parent],
                          .second = stacks_frame(stacks, stack)->function};
        nodes[stack] = numbering_get(&tree->nodes, key);
    }
    profile_group(profile, stacks, nodes, tree->nodes.keys.count, &tree->costs);
    grouping_set_total(&tree->costs, 0);
}

/* Under a limit the dearest nodes stay. A parent costs at least as much as its child and has a
 * lower number, so they form a tree. Returns how many were left out. */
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
    size_t left_out = ranks.count - view_limit(view, ranks.count);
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

static struct error *build_calltree(const struct view *view, UNUSED const char *argument,
                                    struct report *report)
{
    const struct profile *profile;
    TRY(view_profile(view, &profile));
    const struct stacks *stacks = analysis_stacks(view->analysis);
    CLEANUP(call_tree_deinit) struct call_tree tree = {0};
    sum_nodes(&tree, stacks, profile);
    size_t left_out = link_nodes(&tree, view);

    struct sheet *sheet = report_add_sheet(report, "rows", SHEET_TREE, "Call tree");
    view_add_metric_columns(view, sheet);
    sheet_add_column(sheet, "name", "Name", COLUMN_TEXT);
    sheet_add_column(sheet, "object", "", COLUMN_TEXT)->flags = COLUMN_NOT_IN_TEXT;
    uint32_t node = 0;
    unsigned depth = 0;
    do {
        const struct function *function = function_of(&tree, stacks, node);
        sheet_add_row(sheet, depth);
        view_put_metrics(view, sheet, profile, &tree.costs, node);
        sheet_put_text(sheet, function->name);
        if (function->object != NO_OBJECT)
            sheet_put_text(sheet, stacks->objects.items[function->object].name);
    } while ((node = next_node(&tree, node, &depth)));
    if (left_out)
        report_note(report, "The limit leaves out %zu cheaper nodes.", left_out);
    return NULL;
}

static const struct report_kind calltree = {
    .name = "calltree",
    .summary = "Cost of each path of calls, from the outermost down",
    .help = "With `limit N`, the N dearest nodes are shown.",
    .build = build_calltree,
};
REGISTRY_ADD(reports, calltree);
