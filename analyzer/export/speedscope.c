/* speedscope's format: a profile for each metric and, in time order, for each thread's CPU time. */
#include "analyzer/export/support.h"

#include <math.h>

struct weighted_stack {
    uint32_t stack;
    double weight;
};

typedef ARRAY(struct weighted_stack) weighted_stack_array;

static void put_profile(FILE *output, const struct stacks *stacks, const char *name,
                        enum metric_unit unit, const weighted_stack_array *samples)
{
    static const char *const units[] = {
        [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_COUNT] = "none", [UNIT_BYTES] = "bytes"};
    AUTO_ARRAY number_array path = {0};
    fputs("{\"type\":\"sampled\",\"name\":", output);
    export_json_string(output, name);
    fprintf(output, ",\"unit\":\"%s\",\"samples\":[", units[unit]);
    ARRAY_FOREACH(sample, samples) {
        export_stack_path(stacks, sample->stack, &path);
        fputs(sample == samples->items ? "[" : ",[", output);
        for (size_t i = 0; i < path.count; i++)
            fprintf(output, "%s%u", i ? "," : "", stacks_frame(stacks, path.items[i])->function);
        putc(']', output);
    }
    long long total = 0;
    fputs("],\"weights\":[", output);
    ARRAY_FOREACH(sample, samples) {
        fprintf(output, "%s%lld", sample == samples->items ? "" : ",", llround(sample->weight));
        total += llround(sample->weight);
    }
    fprintf(output, "],\"startValue\":0,\"endValue\":%lld}", total);
}

static void put_metric(FILE *output, const struct view *view, const struct profile *profile,
                       unsigned metric)
{
    const struct stacks *stacks = analysis_stacks(view->analysis);
    const struct metric *entry = &analysis_catalog(view->analysis)->metrics[metric];
    AUTO_ARRAY weighted_stack_array samples = {0};
    for (uint32_t stack = 0; stack < stacks->stacks.count; stack++) {
        double weight = sums_get(&profile->by_stack, metric, stack);
        if (weight > 0)
            ARRAY_PUSH(&samples, (struct weighted_stack){stack, weight});
    }
    put_profile(output, stacks, entry->title, entry->unit, &samples);
}

static struct error *add_to_thread(void *context, const struct event *event)
{
    double weight = event_charge_of(event, METRIC_CPU);
    if (weight <= 0 || event->thread == ANY_THREAD)
        return NULL;
    weighted_stack_array *samples = (weighted_stack_array *)context + event->thread;
    if (samples->count && ARRAY_LAST(samples)->stack == event->stack)
        ARRAY_LAST(samples)->weight += weight;
    else
        ARRAY_PUSH(samples, (struct weighted_stack){event->stack, weight});
    return NULL;
}

static struct error *put_threads(FILE *output, const struct view *view)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    AUTO_FREE weighted_stack_array *threads =
        memory_allocate_array(catalog->threads.count, sizeof *threads);
    struct error *error = view_replay(view, 0, add_to_thread, threads);
    for (uint32_t thread = 0; thread < catalog->threads.count; thread++) {
        if (!threads[thread].count)
            continue;
        AUTO_FREE char *own = export_thread_name(catalog, thread);
        const struct catalog_thread *entry = &catalog->threads.items[thread];
        const struct catalog_process *process = &catalog->processes.items[entry->process];
        bool has_title = catalog_has_own_title(catalog, entry->process);
        AUTO_FREE char *name =
            string_format("CPU of %s (%u)%s%s", own, entry->tid, has_title ? " in " : "",
                          has_title ? process->title : "");
        fputs(",\n", output);
        put_profile(output, analysis_stacks(view->analysis), name, UNIT_NANOSECONDS,
                    &threads[thread]);
        ARRAY_DEINIT(&threads[thread]);
    }
    return error;
}

static void put_functions(FILE *output, const struct stacks *stacks)
{
    ARRAY_FOREACH(function, &stacks->functions) {
        fputs(function == stacks->functions.items ? "{\"name\":" : ",\n{\"name\":", output);
        export_json_string(output, function->name);
        if (function->file) {
            fprintf(output, ",\"line\":%u,\"file\":", function->line);
            export_json_string(output, function->file);
        }
        putc('}', output);
    }
}

static struct error *write_speedscope(const struct view *view, FILE *output)
{
    AUTO_ARRAY number_array metrics = {0};
    const struct profile *profile;
    TRY(export_metrics(view, &metrics));
    TRY(view_profile(view, &profile));
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
          "\"exporter\":\"" PACKAGE_STRING "\",\"profiles\":[\n",
          output);
    bool has_cpu = false;
    ARRAY_FOREACH(metric, &metrics) {
        fputs(metric == metrics.items ? "" : ",\n", output);
        put_metric(output, view, profile, *metric);
        has_cpu |= *metric == METRIC_CPU;
    }
    if (has_cpu)
        TRY(put_threads(output, view));
    fputs("],\n\"shared\":{\"frames\":[\n", output);
    put_functions(output, analysis_stacks(view->analysis));
    fputs("]}}\n", output);
    return NULL;
}

static const struct exporter speedscope = {
    .name = "speedscope",
    .write = write_speedscope,
};
REGISTRY_ADD(exporters, speedscope);
