/* The Firefox Profiler's Gecko format, at a fixed version that the profiler upgrades itself.
 *
 * Its samples have no weights, so a thread's CPU time is written as one sample for each interval:
 * a thread's total is right to within one interval. An I/O metric is written as one sample for each
 * round amount of it, and each stack's total is right to within that amount. */
#include "analyzer/export/slices.h"
#include "analyzer/export/support.h"
#include "common/clock.h"
#include "common/table.h"
#include "common/units.h"

#include <inttypes.h>
#include <jansson.h>

enum { GECKO_VERSION = 24, INSTANT_MARKER = 0, INTERVAL_MARKER = 1 };
enum { OTHER_CATEGORY, PROGRAM_CATEGORY, SYSTEM_CATEGORY };
enum { MOST_CPU_HOURS = 5, MOST_IO_SAMPLES = 100000 };

#define INTERVAL_NS NS_PER_MS

/* Every table belongs to one thread. The maps hold a row number plus one. */
struct gecko_thread {
    json_t *strings, *frames, *stacks, *markers;
    struct table frame_rows, stack_rows;
    ARRAY(struct gecko_sample) samples;
    double unwritten_ns;
    ARRAY(double) unwritten_io; /* by stack row */
};

struct gecko_sample {
    uint32_t stack_row;
    uint64_t time_ns;
};

struct gecko {
    const struct catalog *catalog;
    const struct stacks *stacks;
    struct gecko_thread *threads;
    unsigned metric;
    double cpu_ns;    /* so far */
    uint64_t io_step; /* how much of an I/O metric a sample stands for */
};

static double milliseconds(const struct gecko *gecko, uint64_t time_ns)
{
    return (double)(int64_t)(time_ns - gecko->catalog->start_ns) / (double)NS_PER_MS;
}

static json_int_t add_row(json_t *table, json_t *row)
{
    json_array_append_new(table, row);
    return (json_int_t)json_array_size(table) - 1;
}

static json_int_t frame_row(const struct gecko *gecko, struct gecko_thread *thread, uint32_t number)
{
    uint64_t *row = table_insert(&thread->frame_rows, number);
    if (!*row) {
        const struct function *function = &gecko->stacks->functions.items[number];
        const struct load_object *object = &gecko->stacks->objects.items[function->object];
        AUTO_FREE char *name = *object->name
                                   ? string_format("%s (in %s)", function->name, object->name)
                                   : string_copy(function->name);
        *row = 1 + add_row(thread->frames,
                           json_pack("[I,b,n,n,n,n,n,i,i]",
                                     add_row(thread->strings, export_json_text(name)), false,
                                     object->is_external ? SYSTEM_CATEGORY : PROGRAM_CATEGORY, 0));
    }
    return (json_int_t)*row - 1;
}

static uint32_t stack_row(const struct gecko *gecko, struct gecko_thread *thread, uint32_t stack)
{
    AUTO_ARRAY number_array path = {0};
    export_stack_path(gecko->stacks, stack, &path);
    uint64_t prefix = 0;
    ARRAY_FOREACH(step, &path) {
        json_int_t frame = frame_row(gecko, thread, stacks_frame(gecko->stacks, *step)->function);
        uint64_t *row = table_insert(&thread->stack_rows, prefix << 32 | (uint64_t)frame);
        if (!*row)
            *row =
                1 + add_row(thread->stacks,
                            json_pack("[o,I]",
                                      prefix ? json_integer((json_int_t)prefix - 1) : json_null(),
                                      frame));
        prefix = *row;
    }
    return (uint32_t)prefix - 1;
}

static void add_sample(struct gecko_thread *thread, uint32_t row, uint64_t time_ns)
{
    if (thread->samples.count)
        time_ns = MAX(time_ns, ARRAY_LAST(&thread->samples)->time_ns);
    ARRAY_PUSH(&thread->samples, (struct gecko_sample){row, time_ns});
}

static void add_samples(struct gecko *gecko, const struct event *event, double cpu_ns)
{
    struct gecko_thread *thread = &gecko->threads[event->thread];
    uint32_t row = stack_row(gecko, thread, event->stack);
    thread->unwritten_ns += cpu_ns;
    while (thread->unwritten_ns >= INTERVAL_NS / 2.0) {
        thread->unwritten_ns -= INTERVAL_NS;
        add_sample(thread, row, event->time_ns - (uint64_t)MAX(thread->unwritten_ns, 0));
    }
}

/* The samples of a call are spread over its time. */
static struct error *add_io_event(void *context, const struct event *event)
{
    struct gecko *gecko = context;
    double amount = event_charge_of(event, gecko->metric), step = (double)gecko->io_step;
    if (amount <= 0 || event->thread == ANY_THREAD)
        return NULL;
    struct gecko_thread *thread = &gecko->threads[event->thread];
    uint32_t row = stack_row(gecko, thread, event->stack);
    double *unwritten = ARRAY_EXTEND_TO(&thread->unwritten_io, row);
    *unwritten += amount;
    uint64_t count = (uint64_t)MIN(*unwritten / step + 0.5, MOST_IO_SAMPLES);
    *unwritten -= (double)count * step;
    for (uint64_t i = 0; i < count; i++)
        add_sample(thread, row, event->start_ns + (event->time_ns - event->start_ns) / count * i);
    return NULL;
}

static struct error *add_event(void *context, const struct event *event)
{
    struct gecko *gecko = context;
    double cpu_ns = event_charge_of(event, METRIC_CPU);
    gecko->cpu_ns += cpu_ns;
    if (gecko->cpu_ns > MOST_CPU_HOURS * 3600.0 * NS_PER_S)
        return error_format("the firefox format has a sample for each millisecond, so it takes %d "
                            "hours of CPU time at most; select less, as with time_select",
                            MOST_CPU_HOURS);
    if (cpu_ns > 0 && event->thread != ANY_THREAD)
        add_samples(gecko, event, cpu_ns);
    return NULL;
}

static void add_marker(void *context, const struct timeline_slice *slice)
{
    struct gecko *gecko = context;
    struct gecko_thread *thread = &gecko->threads[slice->thread];
    add_row(thread->markers,
            json_pack("[I,f,f,i,i,{s:s,s:o}]",
                      add_row(thread->strings, export_json_text(slice->category)),
                      milliseconds(gecko, slice->start_ns), milliseconds(gecko, slice->end_ns),
                      slice->start_ns == slice->end_ns ? INSTANT_MARKER : INTERVAL_MARKER,
                      OTHER_CATEGORY, "type", "Text", "name", export_json_text(slice->name)));
}

static void add_sample_points(struct gecko *gecko, const struct view *view)
{
    ARRAY_FOREACH(point, &gecko->catalog->sample_points) {
        uint32_t pid = gecko->catalog->processes.items[point->process].pid;
        uint32_t thread = analysis_find_thread(view->analysis, point->process, pid);
        AUTO_FREE char *name = sample_point_describe(point);
        if (thread != ANY_THREAD &&
            selection_takes(&view->selection, point->process, thread, point->time_ns))
            add_marker(gecko, &(struct timeline_slice){.thread = thread,
                                                       .start_ns = point->time_ns,
                                                       .end_ns = point->time_ns,
                                                       .category = "sample",
                                                       .name = name});
    }
}

static void put_table(FILE *output, const char *name, const char *schema, const json_t *rows)
{
    fprintf(output, ",\n\"%s\":{\"schema\":{%s},\"data\":", name, schema);
    json_dumpf(rows, output, JSON_COMPACT);
    putc('}', output);
}

static void put_thread(const struct gecko *gecko, FILE *output, uint32_t number)
{
    const struct gecko_thread *thread = &gecko->threads[number];
    const struct catalog_thread *entry = &gecko->catalog->threads.items[number];
    AUTO_FREE char *name = export_thread_name(gecko->catalog, number);
    AUTO_FREE char *process = export_process_name(gecko->catalog, entry->process);
    fputs(number ? ",\n{\"name\":" : "{\"name\":", output);
    export_json_string(output, name);
    fputs(",\"processName\":", output);
    export_json_string(output, process);
    fprintf(output,
            ",\"processType\":\"default\",\"pid\":%u,\"tid\":%u,\"registerTime\":%f,"
            "\"unregisterTime\":%f,\n\"stringTable\":",
            gecko->catalog->processes.items[entry->process].pid, entry->tid,
            milliseconds(gecko, entry->start_ns), milliseconds(gecko, entry->end_ns));
    json_dumpf(thread->strings, output, JSON_COMPACT);
    put_table(output, "frameTable",
              "\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,\"implementation\":3,"
              "\"optimizations\":4,\"line\":5,\"column\":6,\"category\":7,\"subcategory\":8",
              thread->frames);
    put_table(output, "stackTable", "\"prefix\":0,\"frame\":1", thread->stacks);
    put_table(output, "markers",
              "\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5",
              thread->markers);
    fputs(",\n\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2},\"data\":[",
          output);
    ARRAY_FOREACH(sample, &thread->samples)
        fprintf(output, "%s[%u,%.3f,0]", sample == thread->samples.items ? "" : ",",
                sample->stack_row, milliseconds(gecko, sample->time_ns));
    fputs("]}}", output);
}

/* The profiler shows this as the profile's name. */
static char *describe_samples(const struct gecko *gecko)
{
    const struct metric *metric = &gecko->catalog->metrics[gecko->metric];
    if (gecko->metric == METRIC_CPU)
        return string_copy("cdbx");
    if (metric->unit == UNIT_NANOSECONDS)
        return string_format("cdbx: a sample is %s of %s", units_format_time(gecko->io_step).text,
                             metric->name);
    return string_format("cdbx: a sample is %" PRIu64 " of %s", gecko->io_step, metric->name);
}

static void put_profile(const struct gecko *gecko, FILE *output)
{
    AUTO_FREE char *product = describe_samples(gecko);
    fprintf(output,
            "{\"meta\":{\"version\":%d,\"interval\":%f,\"startTime\":%f,\"shutdownTime\":null,"
            "\"processType\":0,\"product\":\"%s\",\"stackwalk\":1,\"presymbolicated\":true,"
            "\"categories\":["
            "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"Program\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"System\",\"color\":\"orange\",\"subcategories\":[\"Other\"]}],"
            "\"markerSchema\":[{\"name\":\"Text\",\"chartLabel\":\"{marker.data.name}\","
            "\"tableLabel\":\"{marker.name}: {marker.data.name}\","
            "\"display\":[\"marker-chart\",\"marker-table\"],"
            "\"data\":[{\"key\":\"name\",\"label\":\"Name\",\"format\":\"string\"}]}]},\n"
            "\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[\n",
            GECKO_VERSION, (double)INTERVAL_NS / NS_PER_MS,
            (double)export_realtime_ns(gecko->catalog) / NS_PER_MS, product);
    for (uint32_t number = 0; number < gecko->catalog->threads.count; number++)
        put_thread(gecko, output, number);
    fputs("]}\n", output);
}

static void gecko_deinit(struct gecko *gecko)
{
    for (size_t i = 0; i < gecko->catalog->threads.count; i++) {
        struct gecko_thread *thread = &gecko->threads[i];
        json_decref(thread->strings);
        json_decref(thread->frames);
        json_decref(thread->stacks);
        json_decref(thread->markers);
        table_deinit(&thread->frame_rows);
        table_deinit(&thread->stack_rows);
        ARRAY_DEINIT(&thread->samples);
        ARRAY_DEINIT(&thread->unwritten_io);
    }
    free(gecko->threads);
}

static struct error *choose_metric(const struct view *view, struct gecko *gecko)
{
    const struct metric *metrics = gecko->catalog->metrics;
    const struct profile *profile;
    int main_metric = view_main_metric(view);
    gecko->metric = METRIC_CPU;
    if (main_metric < 0 || metrics[main_metric].kind != DATA_IO)
        return metrics[METRIC_CPU].is_recorded
                   ? NULL
                   : error_format("the firefox format holds CPU time, and that was not recorded; "
                                  "speedscope, pprof and perfetto hold the other metrics");
    TRY(view_profile(view, &profile));
    gecko->metric = (unsigned)main_metric;
    gecko->io_step = 1;
    while (profile->totals[main_metric] / (double)gecko->io_step > MOST_IO_SAMPLES &&
           gecko->io_step <= UINT64_MAX / 10)
        gecko->io_step *= 10;
    return NULL;
}

static struct error *write_firefox(const struct view *view, FILE *output)
{
    CLEANUP(gecko_deinit)
    struct gecko gecko = {.catalog = analysis_catalog(view->analysis),
                          .stacks = analysis_stacks(view->analysis)};
    gecko.threads = memory_allocate_array(gecko.catalog->threads.count, sizeof *gecko.threads);
    for (size_t i = 0; i < gecko.catalog->threads.count; i++)
        gecko.threads[i] = (struct gecko_thread){.strings = json_array(),
                                                 .frames = json_array(),
                                                 .stacks = json_array(),
                                                 .markers = json_array()};
    TRY(choose_metric(view, &gecko));
    TRY(view_replay(view, 0, gecko.metric == METRIC_CPU ? add_event : add_io_event, &gecko));
    TRY(slices_replay(view, add_marker, &gecko));
    add_sample_points(&gecko, view);
    put_profile(&gecko, output);
    return NULL;
}

static const struct exporter firefox = {
    .name = "firefox",
    .write = write_firefox,
};
REGISTRY_ADD(exporters, firefox);
