/* Folded stacks, as flamegraph.pl reads them: one line for each stack, with the main metric. */
#include "analyzer/export/support.h"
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

static struct error *write_folded(const struct view *view, FILE *output)
{
    AUTO_ARRAY number_array metrics = {0}, path = {0};
    const struct profile *profile;
    TRY(export_metrics(view, &metrics));
    TRY(view_profile(view, &profile));
    const struct stacks *stacks = analysis_stacks(view->analysis);
    AUTO_NUMBERING struct numbering nodes = {0};
    AUTO_FREE uint32_t *node_of = stacks_merge_by_function(stacks, &nodes);
    AUTO_FREE double *costs = memory_allocate_array(nodes.keys.count, sizeof *costs);
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++)
        costs[node_of[stack]] += sums_get(&profile->by_stack, metrics.items[0], stack);

    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        long long cost = llround(costs[node_of[stack]]);
        costs[node_of[stack]] = 0; /* only the first stack of a node writes its line */
        if (cost == 0)
            continue;
        export_stack_path(stacks, stack, &path);
        for (size_t i = 0; i + 1 < path.count; i++) {
            put_name(output, stacks_function(stacks, path.items[i])->name);
            putc(';', output);
        }
        put_name(output, stacks_function(stacks, stack)->name);
        fprintf(output, " %lld\n", cost);
    }
    return NULL;
}

static const struct exporter folded = {
    .name = "folded",
    .write = write_folded,
};
REGISTRY_ADD(exporters, folded);
