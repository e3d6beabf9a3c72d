/* Serves the calls of collectorAPI. */
#include "common/clock.h"
#include "libcollector/api/request.h"
#include "libcollector/core/library_thread.h"
#include "libcollector/core/proc_self.h"
#include "libcollector/stacks/loaded_objects.h"

#include <errno.h>
#include <sys/resource.h>

static uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static void record_sample_point(struct library_thread *thread, enum record_sample_reason reason,
                                const char *label)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    HOOKS_CALL(flush, thread);
    STREAM_WRITE(&thread->stream, sample, clock_now_ns(), .reason = reason,
                 .user_ns = timeval_ns(usage.ru_utime), .system_ns = timeval_ns(usage.ru_stime),
                 .resident_bytes = proc_self_read_size(PROC_SELF_RESIDENT),
                 .minor_faults = (uint64_t)usage.ru_minflt,
                 .major_faults = (uint64_t)usage.ru_majflt,
                 .voluntary_switches = (uint64_t)usage.ru_nvcsw,
                 .involuntary_switches = (uint64_t)usage.ru_nivcsw, .label = label);
}

static void record_state(struct library_thread *thread, enum record_state_change state)
{
    STREAM_WRITE(&thread->stream, state, clock_now_ns(), .state = state);
}

/* Tells the collector when the program paused or resumed. It comes after the change of `state`, so
 * that a collector that sees this entry also sees the new state. */
static void publish_pause_change(bool pauses)
{
    uint64_t entry = (clock_now_ns() & ~UINT64_C(1)) | pauses;
    library.control.state_changes[library.control.state_change_count++ % CONTROL_STATE_CHANGES] =
        entry;
}

static void pause_recording(struct library_thread *thread)
{
    if (library.control.state & CONTROL_PAUSED)
        return;
    record_sample_point(thread, SAMPLE_PAUSE, NULL);
    library.control.paused_ns = clock_now_ns();
    atomic_fetch_or(&library.control.state, CONTROL_PAUSED);
    publish_pause_change(true);
    record_state(thread, STATE_PAUSED);
}

static void resume_recording(struct library_thread *thread)
{
    if (!(library.control.state & CONTROL_PAUSED))
        return;
    record_state(thread, STATE_RESUMED);
    record_sample_point(thread, SAMPLE_RESUME, NULL);
    library.control.resumed_ns = clock_now_ns();
    atomic_fetch_and(&library.control.state, ~(uint32_t)CONTROL_PAUSED);
    publish_pause_change(false);
}

static void terminate(struct library_thread *thread)
{
    record_sample_point(thread, SAMPLE_END, NULL);
    atomic_fetch_or(&library.control.state, CONTROL_CLOSED);
    publish_pause_change(true);
    record_state(thread, STATE_CLOSED);
}

/* Stacks that were recorded before may hold these addresses with another meaning. */
static void change_code(struct stream *stream, const struct api_request *request)
{
    uint64_t start = (uintptr_t)request->address, time_ns = clock_now_ns();
    if (request->kind == API_UNLOAD_FUNCTION) {
        STREAM_WRITE(stream, code_unload, time_ns, .start = start);
    } else if (request->number > 0) {
        STREAM_WRITE(stream, code_load, time_ns, .start = start, .size = (uint64_t)request->number,
                     .name = request->name, .file = request->file);
        for (int i = 0; request->lines && i < request->line_count; i++)
            STREAM_WRITE(stream, code_line, time_ns, .start = start,
                         .offset = request->lines[i].offset, .line = request->lines[i].lineno);
    }
    objects.epoch++;
}

static void record_marker(struct stream *stream, const struct api_request *request)
{
    const char *category = request->category, *name = request->name;
    if (!library_is_recording())
        return;
    if (request->kind == API_BEGIN_SPAN)
        STREAM_WRITE(stream, marker_begin, clock_now_ns(), .category = category, .name = name);
    else if (request->kind == API_END_SPAN)
        STREAM_WRITE(stream, marker_end, clock_now_ns(), .category = category);
    else if (request->kind == API_COUNTER)
        STREAM_WRITE(stream, marker_counter, clock_now_ns(), .value = request->number,
                     .category = category, .name = name);
}

static void serve(struct library_thread *thread, const struct api_request *request)
{
    switch (request->kind) {
    case API_SAMPLE:
        if (!(library.control.state & CONTROL_PAUSED))
            record_sample_point(thread, SAMPLE_MANUAL, request->name);
        break;
    case API_PAUSE:
        pause_recording(thread);
        break;
    case API_RESUME:
        resume_recording(thread);
        break;
    case API_TERMINATE:
        terminate(thread);
        break;
    case API_LOAD_FUNCTION:
    case API_UNLOAD_FUNCTION:
        change_code(&thread->stream, request);
        break;
    default:
        record_marker(&thread->stream, request);
    }
}

void api_serve(const struct api_request *request)
{
    struct library_thread *thread = thread_enter();
    if (!thread)
        return;
    int saved_errno = errno;
    serve(thread, request);
    errno = saved_errno;
    thread_leave(thread);
}

LIBRARY_EXPORT void cdbx_collector_api(const struct api_request *request)
    __attribute__((alias("api_serve")));
