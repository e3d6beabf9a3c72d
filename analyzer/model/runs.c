#include "analyzer/model/runs.h"

#include "common/table.h"

uint32_t *runs_number(const struct catalog *catalog)
{
    uint32_t *runs = memory_allocate_array(catalog->experiments.count, sizeof *runs);
    CLEANUP(table_deinit) struct table seen = {0};
    for (size_t i = 0; i < catalog->experiments.count; i++) {
        const struct catalog_experiment *experiment = &catalog->experiments.items[i];
        runs[i] = (*table_insert(&seen,
                                 (uint64_t)experiment->input << 32 | (uint32_t)experiment->rank))++;
    }
    return runs;
}

char *runs_describe_outcome(const struct catalog *catalog, uint32_t experiment)
{
    const struct catalog_process *image = NULL;
    ARRAY_FOREACH(next, &catalog->processes) {
        if (next->experiment == experiment && (!image || next->pid == image->pid))
            image = next;
        if (image && image->fate != PROCESS_REPLACED)
            break;
    }
    return image ? catalog_describe_fate(image) : NULL;
}
