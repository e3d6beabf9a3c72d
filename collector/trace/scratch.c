#include "collector/trace/scratch.h"

#include "common/file.h"

#include <errno.h>

struct error *trace_scratch_create(char **folder)
{
    const char *base = path_temporary_folder();
    AUTO_FREE char *path = path_join(base, "cdbx-trace.XXXXXX");
    if (!mkdtemp(path))
        return error_system(errno, "cannot make a folder in %s (set TMPDIR to another)", base);
    *folder = TAKE(path);
    return NULL;
}

void trace_scratch_destroy(char *folder)
{
    if (folder)
        error_destroy(folder_remove(folder));
    free(folder);
}

struct sorter {
    struct trace_output *output;
    struct packet_buffer *buffer;
    struct buffer held; /* the start of a slice, which goes with its end */
};

/* A track's name would override the one that the trace has followed from the kernel. */
static void drop_known_name(const struct trace_names *names, Perfetto__TrackDescriptor *track)
{
    if (track && track->thread && *trace_names_thread(names, track->thread->tid))
        free(TAKE(track->thread->thread_name));
}

/* Definitions and heap dumps bypass the buffer, since later packets depend on them. */
static void sort_packet(void *context, const void *bytes, size_t size)
{
    struct sorter *sorter = context;
    Perfetto__Trace *trace = perfetto__trace__unpack(NULL, size, bytes);
    Perfetto__TracePacket *packet = trace->packet[0];
    bool is_event = packet->track_event || packet->perf_sample;
    drop_known_name(&sorter->output->names, packet->track_descriptor);
    if (is_event)
        buffer_append(&sorter->held, bytes, size);
    else
        perfetto_write(&sorter->output->writer, packet);
    if (is_event && !(packet->track_event &&
                      packet->track_event->type == PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN)) {
        trace_output_add(sorter->output, sorter->buffer, sorter->held.bytes, sorter->held.size,
                         packet->timestamp);
        buffer_truncate(&sorter->held, 0);
    }
    perfetto__trace__free_unpacked(trace, NULL);
}

static struct error *convert_view(struct view *view, const char *experiment,
                                  const struct perfetto_options *options, struct sorter *sorter)
{
    TRY(analysis_add(view->analysis, experiment));
    TRY(view_refresh(view));
    uint32_t *sequence_count = &sorter->output->writer.sequence_count;
    CLEANUP(perfetto_writer_deinit)
    struct perfetto_writer writer = {
        .sink = sort_packet, .context = sorter, .sequence_count = *sequence_count};
    packet_buffer_seal(sorter->buffer);
    TRY(perfetto_write_view(&writer, view, options));
    *sequence_count = writer.sequence_count;
    return NULL;
}

struct error *trace_scratch_convert(const char *experiment, const struct perfetto_options *options,
                                    struct trace_output *output, struct packet_buffer *buffer,
                                    const struct notifier *notifier)
{
    struct sorter sorter = {.output = output, .buffer = buffer};
    struct analysis *analysis = analysis_create(&(struct analysis_options){0});
    struct view view = {.analysis = analysis};
    struct error *error = convert_view(&view, experiment, options, &sorter);
    ARRAY_FOREACH(warning, &analysis_catalog(analysis)->warnings)
        notifier_send(notifier, NOTICE_WARNING, "%s", *warning);
    view_deinit(&view);
    buffer_deinit(&sorter.held);
    return error;
}
