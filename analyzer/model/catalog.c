#include "analyzer/model/catalog.h"

#include <sys/wait.h>

static const struct metric fixed_metrics[METRIC_FIRST_COUNTER] = {
    [METRIC_CPU] = {"totalcpu", "Total CPU", UNIT_NANOSECONDS, .is_sampled = true},
    [METRIC_OFFCPU] = {"offcpu", "Off CPU", UNIT_NANOSECONDS},
    [METRIC_OFFCPU_LOCK] = {"offcpu_lock", "On a lock", UNIT_NANOSECONDS},
    [METRIC_OFFCPU_SLEEP] = {"offcpu_sleep", "Asleep", UNIT_NANOSECONDS},
    [METRIC_OFFCPU_IO] = {"offcpu_io", "In I/O", UNIT_NANOSECONDS},
    [METRIC_OFFCPU_IDLE] = {"offcpu_idle", "Idle", UNIT_NANOSECONDS},
    [METRIC_OFFCPU_RUNNABLE] = {"offcpu_runnable", "Runnable", UNIT_NANOSECONDS},
    [METRIC_SYNC_TIME] = {"sync", "Sync wait", UNIT_NANOSECONDS},
    [METRIC_SYNC_COUNT] = {"syncn", "Sync waits", UNIT_COUNT},
    [METRIC_HEAP_ALLOC_COUNT] = {"heapalloccnt", "Allocations", UNIT_COUNT},
    [METRIC_HEAP_ALLOC_BYTES] = {"heapallocbytes", "Bytes allocated", UNIT_BYTES},
    [METRIC_HEAP_LEAK_COUNT] = {"heapleakcnt", "Leaks", UNIT_COUNT},
    [METRIC_HEAP_LEAK_BYTES] = {"heapleakbytes", "Bytes leaked", UNIT_BYTES},
    [METRIC_MMAP_BYTES] = {"mmapbytes", "Bytes mapped", UNIT_BYTES},
    [METRIC_MMAP_LEAK_BYTES] = {"mmapleakbytes", "Left mapped", UNIT_BYTES},
    [METRIC_MPI_TIME] = {"mpitime", "MPI time", UNIT_NANOSECONDS},
    [METRIC_MPI_BYTES_SENT] = {"mpibytessent", "Bytes sent", UNIT_BYTES},
    [METRIC_MPI_BYTES_RECEIVED] = {"mpibytesrcvd", "Bytes received", UNIT_BYTES},
};

void catalog_init(struct catalog *catalog)
{
    *catalog = (struct catalog){.metric_count = METRIC_FIRST_COUNTER};
    memcpy(catalog->metrics, fixed_metrics, sizeof fixed_metrics);
}

void catalog_deinit(struct catalog *catalog)
{
    ARRAY_FOREACH(experiment, &catalog->experiments)
        ARRAY_DEINIT(&experiment->gaps);
    ARRAY_DEINIT(&catalog->experiments);
    ARRAY_DEINIT(&catalog->processes);
    ARRAY_DEINIT(&catalog->threads);
    ARRAY_DEINIT(&catalog->samples);
    string_array_deinit(&catalog->warnings);
    string_array_deinit(&catalog->inputs);
    sums_deinit(&catalog->counts_by_sample);
    sums_deinit(&catalog->counts_by_experiment);
    sums_deinit(&catalog->hits_by_experiment);
}

int catalog_find_metric(const struct catalog *catalog, const char *name)
{
    for (unsigned metric = 0; metric < catalog->metric_count; metric++)
        if (catalog->metrics[metric].is_recorded && !strcmp(catalog->metrics[metric].name, name))
            return metric;
    return -1;
}

char *catalog_describe_fate(const struct catalog_process *process)
{
    if (process->fate != PROCESS_EXITED)
        return string_copy(process->fate == PROCESS_REPLACED ? "exec" : "not seen to end");
    if (process->wait_status < 0)
        return string_copy("ended, status unknown");
    if (!WIFSIGNALED(process->wait_status))
        return string_format("exit %d", WEXITSTATUS(process->wait_status));
    const char *name = sigabbrev_np(WTERMSIG(process->wait_status));
    return name ? string_format("signal %s", name)
                : string_format("signal %d", WTERMSIG(process->wait_status));
}

const char *catalog_sample_reason(const struct catalog_sample *sample)
{
    static const char *const reasons[] = {
        [SAMPLE_START] = "start",   [SAMPLE_END] = "end",       [SAMPLE_PERIODIC] = "periodic",
        [SAMPLE_STOP] = "stop",     [SAMPLE_MANUAL] = "manual", [SAMPLE_PAUSE] = "pause",
        [SAMPLE_RESUME] = "resume",
    };
    return sample->reason < COUNT_OF(reasons) ? reasons[sample->reason] : "other";
}

char *catalog_describe_sample(const struct catalog_sample *sample)
{
    return string_format("%u%s%s", sample->number, *sample->label ? ": " : "", sample->label);
}

const char *catalog_sample_label(const struct catalog_sample *sample)
{
    return *sample->label ? sample->label : catalog_sample_reason(sample);
}

uint64_t catalog_recorded_ns(const struct catalog_experiment *experiment,
                             const struct selection *selection, uint32_t process, uint32_t thread,
                             struct time_interval interval)
{
    size_t low = 0, high = experiment->gaps.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (experiment->gaps.items[middle].to_ns <= interval.from_ns)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t total_ns = 0;
    for (size_t i = low; interval.from_ns < interval.to_ns; i++) {
        struct time_interval gap = i < experiment->gaps.count
                                       ? experiment->gaps.items[i]
                                       : (struct time_interval){UINT64_MAX, UINT64_MAX};
        struct time_interval part = {interval.from_ns, MIN(interval.to_ns, gap.from_ns)};
        total_ns += selection_overlap_ns(selection, process, thread, part);
        interval.from_ns = gap.to_ns;
    }
    return total_ns;
}
