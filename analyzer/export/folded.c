/* Folded stacks, as flamegraph.pl reads them: one line for each stack, with the main metric. */
#include "analyzer/export/support.h"
#include "common/table.h"
#include "common/text.h"

#include <math.h>

/* The format has no escapes. If a name ended in a blank and digits, a reader would take the digits
 * for the first of two counts. */
static void put_name(FILE *output, const char *name)
{
    AUTO_FREE char *safe = text_safe(name);
    char *blank = strrchr(safe, ' ');
    if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
        *blank = '_';
    for (const char *next = safe; *next; next++)
        putc(*next == ';' ? ':' : *next, output);
}

/* Stacks that differ only in their addresses are one line. The result has one entry for each
 * stack: the first stack with the same functions. */
static uint32_t *merge_by_function(const struct stacks *stacks)
{
    uint32_t *first = memory_allocate_array(stacks->stacks.count, sizeof *first);
    CLEANUP(table_deinit) struct table children = {0};
    for (uint32_t stack = ROOT_STACK + 1; stack < stacks->stacks.count; stack++) {
        uint64_t parent = first[stacks->stacks.items[stack].parent];
        uint64_t *known =
            table_insert(&children, parent << 32 | stacks_frame(stacks, stack)->function);
        if (!*known)
            *known = stack;
        first[stack] = (uint32_t)*known;
    }
    return first;
}

static struct error *write_folded(const struct view *view, FILE *output)
{
    AUTO_ARRAY number_array metrics = {0}, path = {0};
    const struct profile *profile;
    TRY(export_metrics(view, &metrics));
    TRY(view_profile(view, &profile));
    const struct stacks *stacks = analysis_stacks(view->analysis);
    AUTO_FREE uint32_t *first = merge_by_function(stacks);
    AUTO_FREE double *costs = memory_allocate_array(stacks->stacks.count, sizeof *costs);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++)
        costs[first[stack]] += sums_get(&profile->by_stack, metrics.items[0], stack);

    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        if (llround(costs[stack]) == 0)
            continue;
        export_stack_path(stacks, stack, &path);
        for (size_t i = 0; i + 1 < path.count; i++) {
            put_name(output, stacks_function(stacks, path.items[i])->name);
            putc(';', output);
        }
        put_name(output, stacks_function(stacks, stack)->name);
        fprintf(output, " %lld\n", llround(costs[stack]));
    }
    return NULL;
}

static const struct exporter folded = {
    .name = "folded",
    .write = write_folded,
};
REGISTRY_ADD(exporters, folded);
