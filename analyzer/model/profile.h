/* The selected events, summed by stack, and the groupings that reports make of those sums. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "analyzer/model/metric.h"
#include "analyzer/model/stacks.h"

struct heap_profile; /* analyzer/model/heap_profile.h */
struct lock_profile; /* analyzer/model/lock_profile.h */

/* Values by metric and number, in the metric's unit. Zeroed is empty. */
struct sums {
    double *values[METRIC_LIMIT];
    size_t counts[METRIC_LIMIT];
};

static inline double sums_get(const struct sums *sums, unsigned metric, size_t index)
{
    return index < sums->counts[metric] ? sums->values[metric][index] : 0;
}

void sums_grow(struct sums *sums, unsigned metric, size_t index);

static inline void sums_add(struct sums *sums, unsigned metric, size_t index, double value)
{
    if (UNLIKELY(index >= sums->counts[metric]))
        sums_grow(sums, metric, index);
    sums->values[metric][index] += value;
}

/* Whether any metric has a value at `index`. */
bool sums_has_any(const struct sums *sums, size_t index);
/* Initialises `copy`. */
void sums_copy(struct sums *copy, const struct sums *sums);
void sums_deinit(struct sums *sums);

struct profile {
    struct sums by_stack;  /* exclusive: charged to exactly that stack */
    struct sums by_path;   /* the same by path */
    struct sums by_thread; /* by index in the catalog */
    double totals[METRIC_LIMIT];
    uint64_t event_counts[METRIC_LIMIT]; /* how many events made each total */
    uint64_t clock_sample_count;         /* those with a stack */
    double startup_cpu_ns;               /* in <Startup> */
    double stand_in_cpu_ns;              /* charged to the stacks of other threads' samples */
    struct heap_profile *heap;
    struct lock_profile *locks;
};

#define NO_GROUP UINT32_MAX

/* Costs by group, such as by function or by line. Recursion counts once in `inclusive`. */
struct grouping {
    struct sums exclusive, inclusive;
};

/* Initialises `result`. `group_of_stack` has one entry for each stack: the group, below
 * `group_count`, of that stack's innermost frame, or NO_GROUP. */
void profile_group(const struct profile *profile, const struct stacks *stacks,
                   const uint32_t *group_of_stack, size_t group_count, struct grouping *result);
/* The same with function numbers for groups. TOTAL_FUNCTION has the totals in both. */
void profile_by_function(const struct profile *profile, const struct stacks *stacks,
                         struct grouping *result);
/* Makes `group`, that of ROOT_STACK, show the totals as its exclusive costs too. */
void grouping_set_total(struct grouping *grouping, uint32_t group);
void grouping_deinit(struct grouping *grouping);

#define AUTO_GROUPING CLEANUP(grouping_deinit)
