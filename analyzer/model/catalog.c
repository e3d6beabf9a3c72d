#include "analyzer/model/catalog.h"

#include "analyzer/model/kind_reader.h"

#include <sys/wait.h>

static void add_fixed_metric(struct catalog *catalog, unsigned index, struct metric metric)
{
    const struct kind_reader *reader =
        kind_reader_of_record[data_kind_row(metric.kind)->first_record];
    metric.default_flavours = reader->optional_metrics & METRIC_BIT(index) ? "" : "i";
    catalog->metrics[index] = metric;
}

void catalog_init(struct catalog *catalog)
{
    *catalog = (struct catalog){.metric_count = METRIC_FIRST_COUNTER};
#define DATA_KIND(NAME, bit, records, facts, metrics)                                              \
    {                                                                                              \
        UNUSED const enum data_kind kind = DATA_##NAME;                                            \
        metrics                                                                                    \
    }
#define METRIC(NAME, index, name, title, unit, sampled)                                            \
    add_fixed_metric(catalog, index,                                                               \
                     (struct metric){name, title, UNIT_##unit, kind, .is_sampled = (sampled)});
#include "common/format/data_kinds.def"
#undef METRIC
#undef DATA_KIND
}

void catalog_mark_recorded(struct catalog *catalog, uint32_t experiment, unsigned metric)
{
    catalog->metrics[metric].is_recorded = true;
    catalog->experiments.items[experiment].metrics |= METRIC_BIT(metric);
    catalog->experiments.items[experiment].contents |= catalog->metrics[metric].kind;
}

void catalog_deinit(struct catalog *catalog)
{
    ARRAY_FOREACH(experiment, &catalog->experiments)
        ARRAY_DEINIT(&experiment->gaps);
    ARRAY_DEINIT(&catalog->experiments);
    ARRAY_DEINIT(&catalog->processes);
    ARRAY_DEINIT(&catalog->threads);
    ARRAY_DEINIT(&catalog->sample_points);
    string_array_deinit(&catalog->warnings);
    string_array_deinit(&catalog->inputs);
    sums_deinit(&catalog->counts_by_point);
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

/* A worker that was running already has its title as its command line, unlike its parent. */
bool catalog_has_own_title(const struct catalog *catalog, uint32_t process)
{
    const struct catalog_process *own = &catalog->processes.items[process];
    const struct catalog_process *parent =
        own->parent == ANY_PROCESS ? own : &catalog->processes.items[own->parent];
    return strcmp(own->title, own->command) != 0 ||
           (strcmp(own->path, parent->path) == 0 && strcmp(own->title, parent->title) != 0);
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

const char *sample_point_reason(const struct sample_point *point)
{
    static const char *const reasons[] = {
        [SAMPLE_START] = "start",   [SAMPLE_END] = "end",       [SAMPLE_PERIODIC] = "periodic",
        [SAMPLE_STOP] = "stop",     [SAMPLE_MANUAL] = "manual", [SAMPLE_PAUSE] = "pause",
        [SAMPLE_RESUME] = "resume",
    };
    return point->reason < COUNT_OF(reasons) ? reasons[point->reason] : "other";
}

char *sample_point_describe(const struct sample_point *point)
{
    return string_format("%u%s%s", point->number, *point->label ? ": " : "", point->label);
}

const char *sample_point_label(const struct sample_point *point)
{
    return *point->label ? point->label : sample_point_reason(point);
}

bool catalog_has_data(const struct catalog *catalog, enum data_kind kind)
{
    ARRAY_FOREACH(experiment, &catalog->experiments)
        if (experiment->contents & kind)
            return true;
    return false;
}

uint64_t catalog_recorded_ns(const struct catalog_experiment *experiment,
                             struct time_interval interval)
{
    static const struct selection everything;
    return catalog_selected_ns(experiment, &everything, ANY_PROCESS, ANY_THREAD, interval);
}

uint64_t catalog_selected_ns(const struct catalog_experiment *experiment,
                             const struct selection *selection, uint32_t process, uint32_t thread,
                             struct time_interval interval)
{
    size_t first = PARTITION_POINT(i, experiment->gaps.count,
                                   experiment->gaps.items[i].to_ns <= interval.from_ns);
    uint64_t total_ns = 0;
    for (size_t i = first; interval.from_ns < interval.to_ns; i++) {
        struct time_interval gap = i < experiment->gaps.count
                                       ? experiment->gaps.items[i]
                                       : (struct time_interval){UINT64_MAX, UINT64_MAX};
        struct time_interval part = {interval.from_ns, MIN(interval.to_ns, gap.from_ns)};
        total_ns += selection_overlap_ns(selection, process, thread, part);
        interval.from_ns = gap.to_ns;
    }
    return total_ns;
}
