#include "libcollector/wrapper_extension.h"

#include "common/clock.h"
#include "libcollector/stacks/stack_capture.h"

LIBRARY_EXPORT uint32_t cdbx_collector_features(void)
{
    library_mode();
    return connection_is_open() ? library.control.settings.features : 0;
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
    bool is_written = stream_write(&thread->stream, kind, time_ns, fields);
    thread_leave(thread);
    return is_written ? time_ns : 0;
}
