/* The two sides of a comparison: the costs of each one's mean run, and how sure their difference
 * is. */
#pragma once

#include "analyzer/reports/cost_list.h"

struct side {
    ARRAY(struct sums) runs; /* the costs of each, by stack */
    struct profile whole;    /* the totals and counts of all its runs, and their unplaced costs */
    struct grouping mean;
    struct grouping squares; /* the sums of the runs' squared distances from the mean */
};

struct cost_comparison {
    const struct view *view;
    const struct catalog *catalog;
    struct cost_list list;
    struct side base, other;
};

struct difference {
    double base, other;               /* in the mean run */
    double base_spread, other_spread; /* standard deviations between runs; 0 for one run */
    double margin;                    /* a difference up to this may be noise */
    bool is_significant;
};

/* Reads the view's first two inputs. Call comparison_deinit() after an error too. */
MUST_USE struct error *comparison_init(struct cost_comparison *comparison,
                                       const struct cost_list_kind *kind, const struct view *view);
void comparison_deinit(struct cost_comparison *comparison);

/* `group` is a row of `list`. */
struct difference comparison_measure(const struct cost_comparison *comparison,
                                     struct metric_column column, uint32_t group);

static inline bool comparison_has_several_runs(const struct cost_comparison *comparison)
{
    return comparison->base.runs.count > 1 || comparison->other.runs.count > 1;
}
