#include "analyzer/model/profile.h"

void sums_grow(struct sums *sums, unsigned metric, size_t index)
{
    size_t old_count = sums->counts[metric], count = MAX(index + 1, old_count * 2);
    /* An array that gets its full size at once is often sparse. Zeroed pages from the allocator
     * cost nothing until they are written. */
    double *old = sums->values[metric];
    sums->values[metric] = old ? memory_extend_array(old, old_count, count, sizeof *old)
                               : memory_allocate_array(count, sizeof *old);
    sums->counts[metric] = count;
}

void sums_copy(struct sums *copy, const struct sums *sums)
{
    *copy = *sums;
    for (unsigned metric = 0; metric < METRIC_LIMIT; metric++)
        if (sums->counts[metric])
            copy->values[metric] =
                memory_copy(sums->values[metric], sums->counts[metric] * sizeof(double));
}

void sums_deinit(struct sums *sums)
{
    for (unsigned metric = 0; metric < METRIC_LIMIT; metric++)
        free(sums->values[metric]);
    *sums = (struct sums){0};
}

bool sums_has_any(const struct sums *sums, size_t index)
{
    for (unsigned metric = 0; metric < METRIC_LIMIT; metric++)
        if (sums_get(sums, metric, index) != 0)
            return true;
    return false;
}

/* For each stack, whether none of its ancestors is in the same group. Adding up only the subtrees
 * of such stacks counts recursion once. The caller frees the result. */
static bool *find_outermost(const struct stacks *stacks, const uint32_t *group_of_stack,
                            size_t group_count)
{
    size_t count = stacks->stacks.count;
    AUTO_FREE uint32_t *next_child = memory_allocate_array(count, sizeof *next_child);
    AUTO_FREE uint32_t *sibling = memory_allocate_array(count, sizeof *sibling);
    AUTO_FREE uint32_t *open = memory_allocate_array(group_count, sizeof *open);
    bool *is_outermost = memory_allocate_array(count, sizeof *is_outermost);
    for (uint32_t stack = 1; stack < count; stack++) {
        sibling[stack] = next_child[stacks->stacks.items[stack].parent];
        next_child[stacks->stacks.items[stack].parent] = stack;
    }
    for (uint32_t stack = ROOT_STACK;;) {
        if (group_of_stack[stack] != NO_GROUP)
            is_outermost[stack] = open[group_of_stack[stack]]++ == 0;
        while (!next_child[stack]) {
            if (stack == ROOT_STACK)
                return is_outermost;
            if (group_of_stack[stack] != NO_GROUP)
                open[group_of_stack[stack]]--;
            stack = stacks->stacks.items[stack].parent;
        }
        uint32_t child = next_child[stack];
        next_child[stack] = sibling[child];
        stack = child;
    }
}

void profile_group(const struct profile *profile, const struct stacks *stacks,
                   const uint32_t *group_of_stack, size_t group_count, struct grouping *result)
{
    size_t count = stacks->stacks.count;
    AUTO_FREE bool *is_outermost = find_outermost(stacks, group_of_stack, group_count);
    AUTO_FREE double *below = memory_extend_array(NULL, 0, count, sizeof *below);
    *result = (struct grouping){0};
    for (unsigned metric = 0; metric < METRIC_LIMIT; metric++) {
        if (!profile->by_stack.counts[metric])
            continue;
        for (size_t stack = count; stack--;) {
            double own = sums_get(&profile->by_stack, metric, stack), subtree = own + below[stack];
            if (subtree == 0)
                continue;
            below[stacks->stacks.items[stack].parent] += subtree;
            below[stack] = 0;
            if (group_of_stack[stack] == NO_GROUP)
                continue;
            sums_add(&result->exclusive, metric, group_of_stack[stack], own);
            if (is_outermost[stack])
                sums_add(&result->inclusive, metric, group_of_stack[stack], subtree);
        }
    }
}

void grouping_set_total(struct grouping *grouping, uint32_t group)
{
    for (unsigned metric = 0; metric < METRIC_LIMIT; metric++) {
        double of_callees = sums_get(&grouping->inclusive, metric, group) -
                            sums_get(&grouping->exclusive, metric, group);
        if (of_callees != 0)
            sums_add(&grouping->exclusive, metric, group, of_callees);
    }
}

void profile_by_function(const struct profile *profile, const struct stacks *stacks,
                         struct grouping *result)
{
    AUTO_FREE uint32_t *functions = memory_allocate_array(stacks->stacks.count, sizeof *functions);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++)
        functions[stack] = stacks_frame(stacks, stack)->function;
    profile_group(profile, stacks, functions, stacks->functions.count, result);
    grouping_set_total(result, TOTAL_FUNCTION);
}

void grouping_deinit(struct grouping *grouping)
{
    sums_deinit(&grouping->exclusive);
    sums_deinit(&grouping->inclusive);
}
