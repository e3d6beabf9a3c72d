/* The CPU time of one call of each function whose calls were counted. Inlined calls are not
 * counted, so their time is left out, as is that of the probes. */
#pragma once

#include "analyzer/reports/view.h"

struct counted_costs {
    struct grouping by_function;
};

/* False, leaving `costs` empty, unless the experiments have both calls and CPU time. */
bool call_costs_init(struct counted_costs *costs, const struct view *view,
                     const struct profile *profile);
void call_costs_deinit(struct counted_costs *costs);

double call_costs_count(const struct counted_costs *costs, uint32_t function);

/* 0 if the function has no calls or no samples. */
double call_costs_ns(const struct counted_costs *costs, uint32_t function, bool is_inclusive);

void call_costs_add_columns(struct sheet *sheet);
void call_costs_put(const struct counted_costs *costs, struct sheet *sheet, uint32_t function);
