/* Puts the groups of a report in the order that `sort` asks for. */
#pragma once

#include "analyzer/reports/view.h"

struct ranked {
    uint32_t group;
    const char *name;
    double cost, tie_breaker, last_resort;
};

typedef ARRAY(struct ranked) ranking;

/* Appends a group with its cost in the sort column; ties go by the other flavour, then by
 * the other columns. Group 0 must hold the totals. */
void ranking_add(ranking *ranks, const struct view *view, const struct grouping *grouping,
                 uint32_t group, const char *name);
/* Sorts as `order` says. A NULL order puts the highest cost first. */
void ranking_sort(ranking *ranks, const struct sort_order *order);
/* Keeps the `wanted` ranks with the highest costs, in order, without sorting the others. */
void ranking_keep_first(ranking *ranks, size_t wanted);

/* Whether the group has a cost in a metric that the view shows. */
bool ranking_has_cost(const struct view *view, const struct grouping *grouping, uint32_t group);

/* "WHAT sorted by metric: Exclusive Total CPU". The caller frees it. */
char *ranking_title(const struct view *view, const char *what);
