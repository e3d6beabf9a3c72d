#include "analyzer/reports/ranking.h"

void ranking_add(ranking *ranks, const struct view *view, const struct grouping *grouping,
                 uint32_t group, const char *name)
{
    struct metric_column column = view->order.column, other = column;
    other.is_inclusive = !column.is_inclusive;
    double shares = 0;
    ARRAY_FOREACH(shown, &view->columns) {
        double cost = view_cost(view, grouping, *shown, group);
        if (cost != 0 && shown->metric != METRIC_IPC)
            shares += cost / sums_get(&grouping->inclusive, shown->metric, 0);
    }
    ARRAY_PUSH(ranks, (struct ranked){.group = group,
                                      .last_resort = shares,
                                      .name = name,
                                      .cost = view_cost(view, grouping, column, group),
                                      .tie_breaker = view_cost(view, grouping, other, group)});
}

static int compare_ranks(const void *left_pointer, const void *right_pointer, void *order_pointer)
{
    const struct ranked *left = left_pointer, *right = right_pointer;
    const struct sort_order *order = order_pointer;
    int result = 0;
    if (!order->is_by_name)
        result = COMPARE(right->cost, left->cost) ?: COMPARE(right->tie_breaker, left->tie_breaker) ?: COMPARE(right->last_resort, left->last_resort);
    if (!result && left->name && right->name)
        result = strcmp(left->name, right->name);
    if (!result)
        result = COMPARE(left->group, right->group);
    return order->is_reversed ? -result : result;
}

void ranking_sort(ranking *ranks, const struct sort_order *order)
{
    struct sort_order chosen = order ? *order : (struct sort_order){0};
    if (ranks->count)
        qsort_r(ranks->items, ranks->count, sizeof *ranks->items, compare_ranks, &chosen);
}

void ranking_keep_first(ranking *ranks, size_t wanted)
{
    struct sort_order order = {0};
    size_t all = ranks->count;
    /* Once the first `wanted` are sorted, a later rank must beat the last of them. */
    bool is_sorted = false;
    ranks->count = 0;
    for (size_t i = 0; i < all && wanted; i++) {
        if (is_sorted && compare_ranks(&ranks->items[i], &ranks->items[wanted - 1], &order) > 0)
            continue;
        ranks->items[ranks->count++] = ranks->items[i];
        if (ranks->count == 2 * wanted) {
            ranking_sort(ranks, NULL);
            ranks->count = wanted;
            is_sorted = true;
        }
    }
    ranking_sort(ranks, NULL);
    ranks->count = MIN(ranks->count, wanted);
}

bool ranking_has_cost(const struct view *view, const struct grouping *grouping, uint32_t group)
{
    ARRAY_FOREACH(column, &view->columns) {
        struct metric_column inclusive = {.metric = column->metric, .is_inclusive = true};
        if (view_cost(view, grouping, inclusive, group) != 0)
            return true;
    }
    return !view->columns.count && sums_has_any(&grouping->inclusive, group);
}

char *ranking_title(const struct view *view, const char *what)
{
    const struct metric_column *column = &view->order.column;
    if (view->order.is_by_name)
        return string_format("%s sorted by name", what);
    return string_format("%s sorted by metric: %s %s", what,
                         column->is_inclusive ? "Inclusive" : "Exclusive",
                         metric_at(analysis_catalog(view->analysis), column->metric)->title);
}
