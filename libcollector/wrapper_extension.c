#include "libcollector/wrapper_extension.h"

#include "common/clock.h"
#include "libcollector/stacks/stack_capture.h"

LIBRARY_EXPORT uint32_t cdbx_collector_features(void)
{
    library_mode();
    return connection_is_open() ? library.control.settings.features : 0;
}

/* The caller's times are those of its own time namespace. */
static void shift_times(enum record_kind kind, union record_field *fields, int64_t shift_ns)
{
    const char *codings = record_layouts[kind].codings;
    for (size_t i = 0; shift_ns && codings[i]; i++)
        if (codings[i] == FIELD_TIME)
            fields[i].number += (uint64_t)shift_ns;
}

LIBRARY_EXPORT uint64_t cdbx_collector_record(enum record_kind kind, void *fields,
                                              const void *frame)
{
    bool is_wanted = library_is_recording() || record_layouts[kind].is_essential;
    struct library_thread *thread = is_wanted ? thread_enter() : NULL;
    if (!thread)
        return 0;
    if (frame)
        *(uint64_t *)fields = stack_capture(thread, frame);
    uint64_t time_ns = clock_now_ns();
    shift_times(kind, fields, -clock_ahead_ns);
    bool is_written = stream_write(&thread->stream, kind, time_ns, fields);
    shift_times(kind, fields, clock_ahead_ns);
    thread_leave(thread);
    return is_written ? time_ns + (uint64_t)clock_ahead_ns : 0;
}
