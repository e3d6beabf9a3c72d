#include "collector/trace/output.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/units.h"

#include <sys/utsname.h>

enum {
    DEFAULT_BUFFER_BYTES = 32 * MEGABYTE,
    MOST_BUFFERS = 64,
    CHUNKS_PER_BUFFER = 256,
    STATISTICS_BYTES = 64, /* kept free under the limit for each buffer's closing statistics */
};

static void keep_lasting(void *context, const void *packet, size_t size)
{
    buffer_append(&((struct trace_output *)context)->lasting, packet, size);
}

static void write_preamble(struct trace_output *output, const trace_config *config)
{
    perfetto_write_clocks(&output->writer, clock_now_ns(), clock_read_ns(CLOCK_REALTIME));
    AUTO_BUFFER struct buffer binary = {0};
    trace_message_pack(config, &binary);
    PERFETTO_WRITE(&output->writer, .has_trace_config = true,
                   .trace_config = {binary.size, (uint8_t *)binary.bytes});
    /* The meaning of thread states and of system call numbers depends on this. */
    struct utsname system = {0};
    uname(&system);
    PERFETTO_WRITE(&output->writer,
                   .system_info = PERFETTO(
                       SystemInfo, system_info,
                       .utsname = PERFETTO(SystemInfo__Utsname, system_info__utsname,
                                           .sysname = system.sysname, .version = system.version,
                                           .release = system.release, .machine = system.machine)));
}

static void add_buffer(struct trace_output *output, uint64_t bytes, bool keeps_oldest)
{
    size_t chunk = MIN(bytes, output->limit) / CHUNKS_PER_BUFFER;
    ARRAY_PUSH(&output->buffers,
               (struct packet_buffer){.capacity = bytes,
                                      .chunk_capacity = MAX(MIN(chunk, MEGABYTE), KILOBYTE / 2),
                                      .keeps_oldest = keeps_oldest});
}

struct error *trace_output_init(struct trace_output *output, const trace_config *config,
                                int descriptor, const char *path, uint64_t limit)
{
    *output = (struct trace_output){
        .descriptor = descriptor,
        .path = path,
        .limit = MIN(limit, config->max_file_size_bytes ?: UINT64_MAX),
        .streams = config->write_into_file,
        .writer = {.sink = keep_lasting, .context = output},
    };
    if (config->n_buffers > MOST_BUFFERS)
        return error_format("a configuration may have at most %d buffers", MOST_BUFFERS);
    for (size_t i = 0; i < config->n_buffers; i++) {
        const Perfetto__Config__BufferConfig *buffer = config->buffers[i];
        if (buffer->size_kb == 0)
            return error_format("buffer %zu needs a size_kb above zero", i);
        add_buffer(output, buffer->size_kb * KILOBYTE,
                   buffer->fill_policy == PERFETTO__CONFIG__BUFFER_CONFIG__FILL_POLICY__DISCARD);
    }
    if (config->n_buffers == 0)
        add_buffer(output, DEFAULT_BUFFER_BYTES, false);
    write_preamble(output, config);
    uint64_t least = output->lasting.size + KILOBYTE + STATISTICS_BYTES * output->buffers.count;
    if (output->limit < least)
        return error_format("a trace cannot fit in %s; allow at least %s",
                            units_format_size(output->limit).text,
                            units_format_size(roundup(least, KILOBYTE)).text);
    return NULL;
}

void trace_output_deinit(struct trace_output *output)
{
    ARRAY_FOREACH(buffer, &output->buffers)
        packet_buffer_clear(buffer);
    ARRAY_DEINIT(&output->buffers);
    trace_names_deinit(&output->names);
    buffer_deinit(&output->lasting);
    perfetto_writer_deinit(&output->writer);
    error_destroy(output->error);
}

/* Once something has not fitted, nothing more is written: later data might depend on it. */
static bool write_bytes(struct trace_output *output, const void *bytes, size_t size)
{
    uint64_t reserve = STATISTICS_BYTES * output->buffers.count;
    output->is_full |= output->size + size + reserve > output->limit;
    if (output->is_full || output->error)
        return false;
    output->error = file_write_all(output->descriptor, bytes, size, output->path);
    output->size += size;
    return true;
}

void trace_output_flush(struct trace_output *output)
{
    uint64_t now_ns = output->end_ns ?: clock_now_ns();
    trace_output_trim(output);
    trace_names_write(&output->names, &output->writer, now_ns);
    write_bytes(output, output->lasting.bytes, output->lasting.size);
    buffer_truncate(&output->lasting, 0);
    ARRAY_FOREACH(buffer, &output->buffers) {
        ARRAY_FOREACH(chunk, &buffer->chunks) {
            if (!write_bytes(output, chunk->bytes, chunk->size)) {
                buffer->chunks_dropped++;
                buffer->bytes_dropped += chunk->size;
            }
        }
        packet_buffer_clear(buffer);
    }
    /* A thread's last switch follows the record of its exit. */
    trace_names_forget(&output->names, now_ns - NS_PER_S);
}

void trace_output_trim(struct trace_output *output)
{
    uint64_t horizon_ns = UINT64_MAX;
    ARRAY_FOREACH(buffer, &output->buffers)
        if (buffer->chunks_written > 0)
            horizon_ns = MIN(horizon_ns, buffer->horizon_ns);
    if (horizon_ns != 0 && horizon_ns != UINT64_MAX)
        trace_names_forget(&output->names, horizon_ns);
}

void trace_output_add(struct trace_output *output, struct packet_buffer *buffer, const void *bytes,
                      size_t size, uint64_t time_ns)
{
    uint64_t room = MIN(buffer->capacity / 2, output->limit - output->size);
    if (output->streams && buffer->allocated > room)
        trace_output_flush(output);
    packet_buffer_add(buffer, bytes, size, time_ns);
}

struct error *trace_output_finish(struct trace_output *output)
{
    trace_output_flush(output);
    Perfetto__BufferStats all[MOST_BUFFERS], *pointers[MOST_BUFFERS];
    for (size_t i = 0; i < output->buffers.count; i++) {
        const struct packet_buffer *buffer = &output->buffers.items[i];
        bool discards = buffer->keeps_oldest || output->is_full;
        pointers[i] = &all[i];
        all[i] = *PERFETTO(BufferStats, buffer_stats, .buffer_size = buffer->capacity,
                           .bytes_written = buffer->bytes_written,
                           .chunks_written = buffer->chunks_written,
                           .bytes_overwritten = discards ? 0 : buffer->bytes_dropped,
                           .chunks_overwritten = discards ? 0 : buffer->chunks_dropped,
                           .chunks_discarded = discards ? buffer->chunks_dropped : 0);
    }
    PERFETTO_WRITE(&output->writer, .trace_stats = PERFETTO(TraceStats, trace_stats,
                                                            .n_buffer_stats = output->buffers.count,
                                                            .buffer_stats = pointers));
    return TAKE(output->error)
               ?: file_write_all(output->descriptor, output->lasting.bytes, output->lasting.size,
                                 output->path);
}
