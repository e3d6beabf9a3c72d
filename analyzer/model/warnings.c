/* Says why the numbers may be wrong. */
#include "analyzer/model/model.h"

#include "common/units.h"

#include <inttypes.h>

void model_remark(struct model *model, const char *text, bool is_loss, uint64_t count)
{
    struct key key = {(uintptr_t)name_pool_add(&model->builder.names, text), is_loss, 0};
    uint32_t number = numbering_get(&model->remarks, key);
    ARRAY_RESIZE(&model->remark_counts, model->remarks.keys.count);
    model->remark_counts.items[number] += count;
}

#define WARN(model, ...) ARRAY_PUSH(&(model)->catalog.warnings, string_format(__VA_ARGS__))

static void warn_of_halt(struct model *model, const struct catalog_experiment *experiment)
{
    const struct reader_status *status = &experiment->status;
    uint64_t halt_ns = status->halt_ns + experiment->clock_offset_ns;
    struct units_text after =
        units_format_time(halt_ns > experiment->start_ns ? halt_ns - experiment->start_ns : 0);
    AUTO_FREE char *cause =
        status->halt == HALT_LIMIT
            ? string_format("it reached its limit of %s",
                            units_format_size(experiment->limit_bytes).text)
            : string_copy(status->halt == HALT_DISK_FULL ? "the disk was full" : "memory ran out");
    WARN(model, "%s: events stopped after %s because %s, and %" PRIu64 " were dropped%s%s",
         experiment->path, after.text, cause, status->events_dropped,
         experiment->contents & DATA_HEAP ? "; leaks are incomplete" : "",
         status->halt == HALT_LIMIT ? "; `collector limit` or cdbx-collect -L raises it" : "");
}

static void warn_of_experiment(struct model *model, const struct catalog_experiment *experiment)
{
    if (experiment->status.damage)
        WARN(model, "%s is damaged, and only what precedes the damage is shown: %s",
             experiment->path, experiment->status.damage);
    if (experiment->status.halt != HALT_NONE)
        warn_of_halt(model, experiment);
    else if (experiment->status.events_dropped)
        WARN(model, "%s: %" PRIu64 " events were dropped", experiment->path,
             experiment->status.events_dropped);
}

static void warn_of_stacks(struct model *model)
{
    /* The share of CPU time is given too, since clock samples differ in weight and may be few among
     * the events. */
    AUTO_FREE char *cpu_share = model->truncated_cpu_ns > 0
                                    ? string_format("; they have %.2f%% of the CPU time",
                                                    100 * model->truncated_cpu_ns / model->cpu_ns)
                                    : NULL;
    if (model->truncated_events)
        WARN(model,
             "%" PRIu64 " of %" PRIu64 " stacks (%.2f%%) could not be followed to their outermost "
             "frame, and start at <Truncated-stack>%s",
             model->truncated_events, model->stack_events,
             (double)(100 * model->truncated_events) / (double)model->stack_events,
             cpu_share ?: "");
    model_warn_of_runtimes(model);
    if (model->estimated_region_events)
        WARN(model,
             "%" PRIu64 " stacks of OpenMP workers are in regions whose start was not recorded. "
             "Each stands under the caller that was last sampled in the same body, if any was, so "
             "the shares of a region's callers are estimates",
             model->estimated_region_events);
    if (model->missed_releases)
        WARN(model, "%" PRIu64 " blocks were allocated again with no release recorded in between",
             model->missed_releases);
}

void model_list_warnings(struct model *model)
{
    string_array_deinit(&model->catalog.warnings);
    ARRAY_FOREACH(experiment, &model->catalog.experiments)
        warn_of_experiment(model, experiment);
    ARRAY_FOREACH(problem, &model->finder.problems)
        WARN(model, "%s", *problem);
    for (size_t i = 0; i < model->remarks.keys.count; i++) {
        const char *text = (const char *)model->remarks.keys.items[i].first;
        if (!model->remarks.keys.items[i].second)
            WARN(model, "%s", text);
        else if (model->remark_counts.items[i])
            WARN(model, "%" PRIu64 " %s", model->remark_counts.items[i], text);
    }
    warn_of_stacks(model);
}
