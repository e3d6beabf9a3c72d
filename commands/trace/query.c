#include "commands/trace/query.h"

#include "collector/sources/kernel/counter_event.h"
#include "collector/sources/kernel/tracefs.h"
#include "collector/trace/state.h"
#include "collector/trace/trace.h"
#include "commands/shell/terminal.h"
#include "common/clock.h"
#include "common/units.h"

#include <unistd.h>

enum { PRODUCER_ID = 1 };

static void print_trace(const Perfetto__Config__TracingSession *trace)
{
    uint64_t buffer_bytes = 0;
    for (size_t i = 0; i < trace->n_buffer_size_kb; i++)
        buffer_bytes += trace->buffer_size_kb[i] * KILOBYTE;
    time_t start = (time_t)(trace->start_realtime_ns / (int64_t)NS_PER_S);
    char started[32];
    strftime(started, sizeof started, "%T", localtime(&start));
    terminal_print(stdout, "  %-8lu %-9s %-9s %-9s %-8u %s\n", trace->id, started,
                   trace->duration_ms ? units_format_time(trace->duration_ms * NS_PER_MS).text
                                      : "no end",
                   units_format_size(buffer_bytes).text, trace->num_data_sources,
                   trace->unique_session_name ?: "");
}

void trace_print_query(void)
{
    CLEANUP(running_trace_array_deinit) running_trace_array traces = {0};
    trace_state_list(&traces);
    printf("Running traces:%s\n", traces.count ? "" : " none");
    if (traces.count)
        printf("  %-8s %-9s %-9s %-9s %-8s %s\n", "PID", "Started", "Duration", "Buffers",
               "Sources", "Name");
    ARRAY_FOREACH(trace, &traces)
        print_trace(*trace);
    printf("Data sources:\n");
    for (size_t i = 0; trace_source_name(i); i++)
        printf("  %s\n", trace_source_name(i));
    printf("Kernel categories:\n ");
    for (size_t i = 0; tracefs_category(i); i++)
        printf(" %s", tracefs_category(i));
    putchar('\n');
    CLEANUP(string_array_deinit) string_array names = {0};
    AUTO_ERROR struct error *error = kernel_event_list(KERNEL_EVENT_TRACEPOINT, &names);
    if (error)
        terminal_print(stdout, "Tracepoints: none: %s\n", error->message);
    else
        printf("Tracepoints: %zu\n", names.count);
}

void trace_print_raw_query(void)
{
    CLEANUP(running_trace_array_deinit) running_trace_array traces = {0};
    trace_state_list(&traces);
    Perfetto__Config__Producer *producer =
        TRACE_CONFIG(Producer, producer, .has_id = true, .id = PRODUCER_ID, .name = "cdbx-trace",
                     .has_uid = true, .uid = (int32_t)getuid());
    AUTO_BUFFER struct buffer bytes = {0};
    trace_message_pack(
        TRACE_CONFIG(TracingServiceState, tracing_service_state, .n_producers = 1,
                     .producers = &producer, .has_num_sessions = true,
                     .num_sessions = (int32_t)traces.count, .has_num_sessions_started = true,
                     .num_sessions_started = (int32_t)traces.count,
                     .tracing_service_version = "cdbx " PACKAGE_VERSION,
                     .n_tracing_sessions = traces.count, .tracing_sessions = traces.items,
                     .has_supports_tracing_sessions = true, .supports_tracing_sessions = true),
        &bytes);
    /* Messages that follow one another are read as one. */
    for (size_t i = 0; trace_source_name(i); i++) {
        Perfetto__Config__OfferedSource *source = TRACE_CONFIG(
            OfferedSource, offered_source, .has_producer_id = true, .producer_id = PRODUCER_ID,
            .ds_descriptor = TRACE_CONFIG(DataSourceDescriptor, data_source_descriptor,
                                          .name = (char *)trace_source_name(i)));
        trace_message_pack(TRACE_CONFIG(TracingServiceState, tracing_service_state,
                                        .n_data_sources = 1, .data_sources = &source),
                           &bytes);
    }
    fwrite(bytes.bytes, 1, bytes.size, stdout);
}
