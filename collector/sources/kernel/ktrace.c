/* `collector ktrace`: tracepoints for an experiment's timeline. */
#include "collector/sources/kernel/session.h"
#include "collector/sources/kernel/tracepoints.h"
#include "common/clock.h"
#include "common/units.h"

struct ktrace {
    struct kernel_session *session;
    struct tracepoints *tracepoints;
};

static void declare(void *context, const struct tracepoint *tracepoint)
{
    struct ktrace *ktrace = context;
    STREAM_WRITE(kernel_session_stream(ktrace->session), tracepoint, clock_now_ns(),
                 .id = tracepoint->id, .group = tracepoint->group, .name = tracepoint->name,
                 .format = tracepoint->format.bytes, .format_size = tracepoint->format.size);
}

static void write_hit(void *context, const struct tracepoint_hit *hit)
{
    struct kernel_session *session = ((struct ktrace *)context)->session;
    if (session->paused)
        return;
    const struct task_thread *thread = tasks_find_thread(&session->tasks, hit->tid);
    struct stream *stream =
        thread ? tasks_stream(&session->tasks, thread) : kernel_session_stream(session);
    STREAM_WRITE(stream, tracepoint_hit, hit->time_ns, .id = hit->tracepoint->id,
                 .cpu = (uint64_t)hit->cpu, .data = hit->data, .data_size = hit->size);
}

static const char *thread_name(void *context, pid_t tid)
{
    const struct ktrace *ktrace = context;
    const struct task_thread *thread = tasks_find_thread(&ktrace->session->tasks, tid);
    return thread ? thread->name : "";
}

static bool plan(const struct kernel_session_request *request, struct kernel_needs *needs)
{
    if (request->settings->ktrace_count == 0)
        return false;
    kernel_needs_lane(needs, RING_LANE_EVENTS, 8 * MEGABYTE);
    needs->rings_are_essential = true;
    return true;
}

static struct error *start(void *state, struct kernel_session *session)
{
    struct ktrace *ktrace = state;
    const struct settings *settings = session->request.settings;
    ktrace->session = session;
    ktrace->tracepoints =
        tracepoints_create(session->rings, false,
                           (struct tracepoints_consumer){declare, write_hit, thread_name, state});
    CLEANUP(string_array_deinit) string_array names = {0};
    for (size_t i = 0; i < settings->ktrace_count; i++)
        TRY(tracepoints_expand(settings->ktrace[i], false, &names));
    ARRAY_FOREACH(name, &names)
        TRY(tracepoints_add(ktrace->tracepoints, *name));
    return NULL;
}

static void align(void *state, uint64_t time_ns)
{
    (void)time_ns;
    struct ktrace *ktrace = state;
    tracepoints_enable(ktrace->tracepoints,
                       kernel_session_listens(ktrace->session) && !ktrace->session->stopped);
}

static void stop(void *state)
{
    tracepoints_destroy(((struct ktrace *)state)->tracepoints);
}

const struct kernel_part kernel_ktrace_part = {
    .plan = plan,
    .start = start,
    .state_size = sizeof(struct ktrace),
    .align = align,
    .stop = stop,
};
