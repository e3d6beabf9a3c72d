#include "analyzer/reports/call_costs.h"

bool call_costs_init(struct counted_costs *costs, const struct view *view,
                     const struct profile *profile)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    const struct stacks *stacks = analysis_stacks(view->analysis);
    *costs = (struct counted_costs){0};
    if (!catalog->metrics[METRIC_CALLS].is_recorded || !catalog->metrics[METRIC_CPU].is_recorded)
        return false;
    AUTO_FREE uint32_t *groups = memory_allocate_array(stacks->stacks.count, sizeof *groups);
    struct profile own = {0};
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        const struct code_frame *frame = stacks_frame(stacks, stack);
        groups[stack] = frame->is_inlined ? NO_GROUP : frame->function;
        if (strcmp(stacks_function(stacks, stack)->name, "<Collector>") != 0)
            sums_add(&own.by_stack, METRIC_CPU, stacks_outside_inlining(stacks, stack),
                     sums_get(&profile->by_stack, METRIC_CPU, stack));
        sums_add(&own.by_stack, METRIC_CALLS, stack,
                 sums_get(&profile->by_stack, METRIC_CALLS, stack));
    }
    profile_group(&own, stacks, groups, stacks->functions.count, &costs->by_function);
    sums_deinit(&own.by_stack);
    return true;
}

void call_costs_deinit(struct counted_costs *costs)
{
    grouping_deinit(&costs->by_function);
}

double call_costs_count(const struct counted_costs *costs, uint32_t function)
{
    return sums_get(&costs->by_function.exclusive, METRIC_CALLS, function);
}

double call_costs_ns(const struct counted_costs *costs, uint32_t function, bool is_inclusive)
{
    const struct grouping *sums = &costs->by_function;
    double calls = call_costs_count(costs, function);
    double cpu_ns =
        sums_get(is_inclusive ? &sums->inclusive : &sums->exclusive, METRIC_CPU, function);
    return calls > 0 ? cpu_ns / calls : 0;
}

void call_costs_add_columns(struct sheet *sheet)
{
    sheet_add_column(sheet, "e.ns_per_call", "Excl.\nper call\nns", COLUMN_REAL);
    sheet_add_column(sheet, "i.ns_per_call", "Incl.\nper call\nns", COLUMN_REAL);
}

void call_costs_put(const struct counted_costs *costs, struct sheet *sheet, uint32_t function)
{
    bool is_known = call_costs_ns(costs, function, true) > 0;
    sheet_put_number_if(sheet, is_known, call_costs_ns(costs, function, false));
    sheet_put_number_if(sheet, is_known, call_costs_ns(costs, function, true));
}
