#include "analyzer/export/perfetto/conversion.h"

#include "analyzer/export/perfetto/ftrace.h"
#include "analyzer/export/perfetto/heap_dumps.h"
#include "analyzer/export/slices.h"
#include "analyzer/model/mpi_matching.h"
#include "analyzer/model/numbering.h"
#include "analyzer/model/whole_number.h"
#include "common/format/records.h"

#include <inttypes.h>

enum {
    USER_MODE = 2, /* Perfetto's CpuMode */
    PID_BITS = 22, /* Linux's PID_MAX_LIMIT; each further host's IDs start at a multiple of it */
    HEAP_POINTS = 5000, /* of the live heap's curve, over the whole time */
};

struct process_tracks {
    uint32_t pid, id_offset;
    uint64_t track;
    double heap_bytes, heap_peak_bytes; /* the latter since the curve's last point */
    uint64_t heap_point_ns;
};

struct thread_tracks {
    uint32_t tid;
    uint64_t track;
    ARRAY(uint64_t) span_lanes; /* when each becomes free */
};

struct sampled_metric {
    struct perfetto_sequence sequence;
    double total;
};

struct perfetto_conversion {
    struct perfetto_writer *writer;
    const struct view *view;
    const struct catalog *catalog;
    const struct perfetto_options *options;
    struct process_tracks *processes;
    struct thread_tracks *threads;
    struct sampled_metric metrics[METRIC_LIMIT];
    struct perfetto_heap heap;
    uint64_t next_dump_ns;
    struct perfetto_ftrace ftrace;
    string_array counter_names; /* of the experiment being read */
};

/* Backwards, so that a process that has called exec has the name of its last image. */
static void describe_tracks(struct perfetto_conversion *out)
{
    const struct catalog *catalog = out->catalog;
    AUTO_NUMBERING struct numbering hosts = {0};
    for (size_t i = 0; i < catalog->processes.count; i++) {
        struct key host = {.first = (uintptr_t)catalog_experiment_of(catalog, i)->host};
        out->processes[i].id_offset = numbering_get(&hosts, host) << PID_BITS;
    }
    for (uint32_t i = catalog->processes.count; i--;) {
        struct process_tracks *process = &out->processes[i];
        AUTO_FREE char *name = export_process_name(catalog, i);
        process->pid = catalog->processes.items[i].pid + process->id_offset;
        process->track = perfetto_process_track(out->writer, process->pid, name);
    }
    for (uint32_t i = catalog->threads.count; i--;) {
        const struct process_tracks *process = &out->processes[catalog->threads.items[i].process];
        AUTO_FREE char *name = export_thread_name(catalog, i);
        out->threads[i].tid = catalog->threads.items[i].tid + process->id_offset;
        out->threads[i].track =
            perfetto_thread_track(out->writer, process->pid, out->threads[i].tid, name);
    }
}

static bool takes_category(const struct perfetto_conversion *out, const char *category)
{
    return !out->options->takes_category ||
           out->options->takes_category(out->options->context, category);
}

static void write_counter(struct perfetto_conversion *out, uint32_t process, uint64_t time_ns,
                          const char *name, bool is_in_bytes, int64_t value)
{
    uint64_t parent = process == ANY_PROCESS ? 0 : out->processes[process].track;
    perfetto_write_counter(out->writer, parent, name, is_in_bytes, time_ns, value);
}

/* Perfetto's samples have no weight, so each carries the metric's running total. */
static void write_stack_sample(struct perfetto_conversion *out, const struct event *event,
                               struct charge charge)
{
    struct sampled_metric *metric = &out->metrics[charge.metric];
    if (!metric->sequence.id)
        perfetto_sequence_init(&metric->sequence, out->writer, analysis_stacks(out->view->analysis),
                               out->catalog->metrics[charge.metric].name);
    metric->total += charge.value;
    Perfetto__PerfSample *sample =
        PERFETTO(PerfSample, perf_sample, .pid = out->processes[event->process].pid,
                 .tid = out->threads[event->thread].tid, .cpu_mode = USER_MODE,
                 .callstack_iid = perfetto_sequence_stack(&metric->sequence, event->stack),
                 .timebase_count = whole_number(metric->total));
    perfetto_sequence_write(
        &metric->sequence,
        PERFETTO(TracePacket, trace_packet, .timestamp = event->time_ns, .perf_sample = sample));
}

static void write_heap_point(struct perfetto_conversion *out, uint32_t process, uint64_t time_ns,
                             double bytes)
{
    write_counter(out, process, time_ns, "live heap", true, (int64_t)whole_number(bytes));
}

/* Each point of the curve is the highest value since the one before, so that no peak is lost. */
static void add_to_heap(struct perfetto_conversion *out, const struct event *event, uint32_t stack,
                        uint64_t size, bool is_release)
{
    struct process_tracks *process = &out->processes[event->process];
    perfetto_heap_add(&out->heap, process->pid, stack, size, event->scale, is_release);
    uint64_t step_ns = (out->catalog->end_ns - out->catalog->start_ns) / HEAP_POINTS;
    if (process->heap_point_ns && event->time_ns > process->heap_point_ns + step_ns) {
        write_heap_point(out, event->process, process->heap_point_ns, process->heap_peak_bytes);
        if (event->time_ns > process->heap_point_ns + 2 * step_ns)
            write_heap_point(out, event->process, process->heap_point_ns + step_ns,
                             process->heap_bytes);
        process->heap_point_ns = 0;
    }
    process->heap_bytes += (is_release ? -1 : 1) * (double)size * event->scale;
    if (!process->heap_point_ns || process->heap_bytes > process->heap_peak_bytes)
        process->heap_peak_bytes = process->heap_bytes;
    if (!process->heap_point_ns)
        process->heap_point_ns = event->time_ns;
}

static void end_heap_curves(struct perfetto_conversion *out)
{
    for (uint32_t i = 0; i < out->catalog->processes.count; i++) {
        const struct process_tracks *process = &out->processes[i];
        if (!process->heap_point_ns)
            continue;
        write_heap_point(out, i, process->heap_point_ns, process->heap_peak_bytes);
        write_heap_point(out, i, out->catalog->processes.items[i].end_ns, process->heap_bytes);
    }
}

static void dump_heap_if_due(struct perfetto_conversion *out, const struct event *event)
{
    uint64_t period_ns = out->options->heap_dump_period_ns;
    if (!period_ns && event->record->kind == RECORD_SAMPLE) {
        perfetto_heap_dump(&out->heap, event->time_ns);
    } else if (period_ns && event->time_ns > out->next_dump_ns) {
        perfetto_heap_dump(&out->heap, out->next_dump_ns);
        out->next_dump_ns += roundup(event->time_ns - out->next_dump_ns, period_ns);
    }
}

static void convert_totals(struct perfetto_conversion *out, const struct event *event)
{
    const struct record *record = event->record;
    string_array *names = &out->counter_names;
    if (record->kind == RECORD_COUNTER && record->counter.counter < METRIC_LIMIT) {
        ARRAY_RESIZE(names, METRIC_LIMIT);
        free(names->items[record->counter.counter]);
        names->items[record->counter.counter] = string_copy(record->counter.name);
    } else if (record->kind == RECORD_COUNTER_TOTAL &&
               record->counter_total.counter < names->count &&
               names->items[record->counter_total.counter]) {
        write_counter(out, event->process, event->time_ns,
                      names->items[record->counter_total.counter], false,
                      (int64_t)record->counter_total.total);
    } else if (record->kind == RECORD_ENERGY) {
        write_counter(out, event->process, event->time_ns, "package energy (uJ)", false,
                      (int64_t)record->energy.microjoules);
    } else if (record->kind == RECORD_RESIDENT || record->kind == RECORD_SAMPLE) {
        uint64_t bytes =
            record->kind == RECORD_SAMPLE ? record->sample.resident_bytes : record->resident.bytes;
        write_counter(out, event->process, event->time_ns, "resident size", true, (int64_t)bytes);
    }
}

static struct error *convert_tracepoint(struct perfetto_conversion *out, const struct event *event)
{
    const struct record *record = event->record;
    if (record->kind == RECORD_TRACEPOINT)
        return perfetto_ftrace_define(&out->ftrace, record->tracepoint.id, record->tracepoint.group,
                                      record->tracepoint.format, record->tracepoint.format_size);
    if (record->kind == RECORD_TRACEPOINT_HIT) {
        const struct record_tracepoint_hit *hit = &record->tracepoint_hit;
        perfetto_ftrace_write(&out->ftrace,
                              &(struct perfetto_hit){hit->id, event->time_ns, (uint32_t)hit->cpu,
                                                     record->tid, hit->data, hit->data_size});
    }
    return NULL;
}

static struct error *convert_event(void *context, const struct event *event)
{
    struct perfetto_conversion *out = context;
    const struct record *record = event->record;
    dump_heap_if_due(out, event);
    if (!out->options->omits_samples)
        convert_totals(out, event);
    if (event->thread == ANY_THREAD)
        return convert_tracepoint(out, event);

    for (unsigned i = 0; i < event->charge_count; i++)
        if (event->charges[i].metric == METRIC_CPU ||
            event->charges[i].metric >= METRIC_FIRST_COUNTER)
            write_stack_sample(out, event, event->charges[i]);
    if (record->kind == RECORD_ALLOCATION)
        add_to_heap(out, event, event->stack, record->allocation.size, false);
    else if (record->kind == RECORD_RELEASE && event->released)
        add_to_heap(out, event, event->released->stack, event->released->size, true);
    else if (record->kind == RECORD_MARKER_COUNTER &&
             takes_category(out, record->marker_counter.category))
        write_counter(out, event->process, event->time_ns, record->marker_counter.name, false,
                      record->marker_counter.value);
    return convert_tracepoint(out, event);
}

/* Spans may overlap without nesting, so each takes the first lane that is free. */
static uint32_t span_lane(struct thread_tracks *thread, const struct timeline_slice *slice)
{
    uint32_t lane = 0;
    while (lane < thread->span_lanes.count && thread->span_lanes.items[lane] > slice->start_ns)
        lane++;
    if (lane == thread->span_lanes.count)
        ARRAY_PUSH(&thread->span_lanes, 0);
    thread->span_lanes.items[lane] = slice->end_ns;
    return lane;
}

static void convert_slice(void *context, const struct timeline_slice *slice)
{
    struct perfetto_conversion *out = context;
    struct thread_tracks *thread = &out->threads[slice->thread];
    uint64_t track = thread->track;
    if (slice->kind == SLICE_MARKER && !takes_category(out, slice->category))
        return;
    if (slice->kind == SLICE_SPAN)
        track = perfetto_child_track(out->writer, track, slice->category, span_lane(thread, slice));
    else if (slice->kind == SLICE_THREAD_STATE)
        track = perfetto_child_track(out->writer, track, slice->track, 0);
    AUTO_FREE char *place =
        slice->stack == ROOT_STACK ? NULL : view_describe_frame(out->view, slice->stack);
    perfetto_write_slice(out->writer, track, slice->start_ns, slice->end_ns, slice->category,
                         slice->name, place);
}

static void write_sample_points(struct perfetto_conversion *out)
{
    ARRAY_FOREACH(point, &out->catalog->sample_points) {
        if (!selection_takes(&out->view->selection, point->process, ANY_THREAD, point->time_ns))
            continue;
        AUTO_FREE char *name = sample_point_describe(point);
        uint64_t track =
            perfetto_child_track(out->writer, out->processes[point->process].track, "samples", 0);
        perfetto_write_slice(out->writer, track, point->time_ns, point->time_ns, "sample", name,
                             NULL);
    }
}

static void write_message(void *context, const struct mpi_side *send,
                          const struct mpi_side *receive)
{
    const struct perfetto_conversion *out = context;
    if (!send->is_selected || !receive->is_selected || send->thread == ANY_THREAD ||
        receive->thread == ANY_THREAD)
        return;
    AUTO_FREE char *name = string_format("%" PRIu64 " bytes from rank %u to %u, tag %" PRIu64,
                                         send->bytes, send->from, send->to, send->tag_or_sequence);
    perfetto_write_arrow(
        out->writer, (struct perfetto_moment){out->threads[send->thread].track, send->start_ns},
        (struct perfetto_moment){out->threads[receive->thread].track, receive->end_ns}, name);
}

static struct error *write_messages(struct perfetto_conversion *out)
{
    if (!out->catalog->metrics[METRIC_MPI_TIME].is_recorded)
        return NULL;
    CLEANUP(mpi_matching_deinit) struct mpi_matching matching;
    mpi_matching_init(&matching);
    TRY(mpi_matching_read(&matching, out->view->analysis, &out->view->selection));
    return mpi_matching_run(&matching,
                            &(struct mpi_match_visitor){.message = write_message, .context = out});
}

static void conversion_deinit(struct perfetto_conversion *out)
{
    for (size_t i = 0; i < out->catalog->threads.count; i++)
        ARRAY_DEINIT(&out->threads[i].span_lanes);
    for (size_t i = 0; i < METRIC_LIMIT; i++)
        perfetto_sequence_deinit(&out->metrics[i].sequence);
    perfetto_heap_deinit(&out->heap);
    perfetto_ftrace_deinit(&out->ftrace);
    string_array_deinit(&out->counter_names);
    free(out->processes);
    free(out->threads);
}

struct error *perfetto_write_view(struct perfetto_writer *writer, const struct view *view,
                                  const struct perfetto_options *options)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    CLEANUP(conversion_deinit)
    struct perfetto_conversion out = {
        .writer = writer,
        .view = view,
        .catalog = catalog,
        .options = options,
        .processes = memory_allocate_array(catalog->processes.count, sizeof *out.processes),
        .threads = memory_allocate_array(catalog->threads.count, sizeof *out.threads),
        .next_dump_ns = catalog->start_ns + options->heap_dump_phase_ns,
        .ftrace = {.writer = writer},
    };
    perfetto_sequence_init(&out.heap.sequence, writer, analysis_stacks(view->analysis), NULL);
    describe_tracks(&out);
    TRY(view_replay(view, REPLAY_BLOCKS, convert_event, &out));
    perfetto_heap_dump(&out.heap, catalog->end_ns);
    end_heap_curves(&out);
    if (!options->omits_samples)
        write_sample_points(&out);
    TRY(slices_replay(view, convert_slice, &out));
    return write_messages(&out);
}

static void write_to_file(void *file, const void *packet, size_t size)
{
    fwrite(packet, 1, size, file);
}

static struct error *write_perfetto(const struct view *view, FILE *output)
{
    const struct catalog *catalog = analysis_catalog(view->analysis);
    CLEANUP(perfetto_writer_deinit)
    struct perfetto_writer writer = {.sink = write_to_file, .context = output};
    perfetto_write_clocks(&writer, catalog->start_ns, export_realtime_ns(catalog));
    return perfetto_write_view(&writer, view, &(struct perfetto_options){0});
}

static const struct exporter perfetto = {
    .name = "perfetto",
    .write = write_perfetto,
};
REGISTRY_ADD(exporters, perfetto);
